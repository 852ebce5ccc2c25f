use std::collections::HashSet;
use std::sync::Arc;
use std::time::SystemTime;

use super::{Configured, Context, Node, Op};
use crate::config::{Keys, Prose};
use crate::data::{Caption, Kind, Message};
use crate::engine::{Behaviour, Operator, Output, SHED};
use crate::error::Result;
use crate::graph::{InputPort, OpKind, Ports};
use crate::models::captioner::{self, Answer, Captioner, Settings};
use crate::models::package::ModelName;

pub const OP: super::Kind = OpKind {
    name: "caption",
    about: "Says in one sentence what a window shows. Where its frames have attention maps, the sentence is about what the \
            attention rests on. A model that has classes says nothing about a picture that is of none of them.",
    configure,
};

const MAX_PROMPT_BYTES: usize = 2000;

struct Config {
    model: ModelName,
    settings: Settings,
}

fn configure(keys: &mut Keys) -> Configured {
    let model = keys.or(
        "model",
        "smolvlm-256m",
        "A name from `scanpath models list`, or the folder of a model package.",
    );
    let prompt = keys.optional(
        "prompt",
        "What to ask a vision-language model, in up to 2000 bytes. Without it, the package's own question.",
    ).map(|Prose(prompt)| prompt);
    if prompt.as_ref().is_some_and(|prompt| prompt.len() > MAX_PROMPT_BYTES) {
        keys.reject("prompt", &format!("the limit is {MAX_PROMPT_BYTES} bytes"));
    }
    let beam = keys.or("beam", "3", "How many captions a clip captioner weighs at once, from 1 to 100.");
    if !(1..=100).contains(&beam) {
        keys.reject("beam", "it must be from 1 to 100");
    }
    let settings = Settings { prompt, beam };
    captioner::check(&model, &settings).unwrap_or_else(|fault| keys.reject("model", &fault));
    (
        Ports::new([InputPort::new("windows", &[Kind::Windows])], Kind::Captions),
        Box::new(Config { model, settings }),
    )
}

impl Op for Config {
    fn runs_a_model(&self) -> bool {
        true
    }

    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let drops = context.log.as_ref().map(|log| log.drops()).transpose()?.unwrap_or_default();
        let shed = drops
            .iter()
            .filter(|drop| drop.node == node.name && drop.what == SHED)
            .map(|drop| drop.time)
            .collect();
        let model = captioner::open(&self.model, &self.settings, &context.device()?)?;
        Ok(Behaviour::operator(Captioning { model, shed }))
    }

    fn sheds_when_live(&self) -> bool {
        true
    }
}

struct Captioning {
    model: Arc<dyn Captioner>,
    /// The starts of the windows that the run being replayed was too slow for.
    shed: HashSet<i64>,
}

impl Operator for Captioning {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Window(window) = message else { unreachable!("the graph check lets only windows in") };
        if self.shed.contains(&window.start.nanos()) {
            out.count_dropped(1, "windows that the logged run was too slow for");
            return Ok(());
        }
        let Answer::Said { class, words } = self.model.caption(&window)? else {
            out.count_dropped(1, "windows that show none of the model's classes");
            return Ok(());
        };
        if words.is_empty() {
            out.count_dropped(1, "windows that the model said nothing about");
            return Ok(());
        }
        let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        out.emit(Caption {
            start: window.start,
            end: window.end,
            text,
            words,
            class,
            gaze_coverage: window.gaze_coverage,
            model: self.model.name().to_owned(),
            made_at: SystemTime::now(),
        });
        Ok(())
    }

    fn blocks(&self) -> bool {
        true
    }
}
