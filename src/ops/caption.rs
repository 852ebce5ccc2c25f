use std::collections::HashSet;
use std::time::SystemTime;

use super::{Configured, Context, Node, Op};
use crate::config::{Keys, Prose};
use crate::data::{Caption, Kind, Message};
use crate::engine::{Behaviour, Operator, Output, SHED};
use crate::error::{Error, Result};
use crate::graph::{InputPort, OpKind, Ports};
use crate::models::VisionLanguage;
use crate::models::clip::{self, ClipCaptioner};
use crate::models::package::ModelName;
use crate::models::shared::Shared;

pub const OP: super::Kind = OpKind {
    name: "caption",
    about: "Says in one sentence what a window shows. Where its frames have attention maps, the sentence is about what the \
            attention rests on. A model that has classes says nothing about a picture that is of none of them.",
    configure,
};

const MAX_PROMPT_BYTES: usize = 2000;

struct Config {
    model: ModelName,
    prompt: Option<String>,
    beam: u32,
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
    (
        Ports::new([InputPort::new("windows", &[Kind::Windows])], Kind::Captions),
        Box::new(Config { model, prompt, beam }),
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
        let (device, package) = (context.device()?, self.model.package()?);
        let model = match (package.kind()? == clip::KIND, self.prompt.as_deref()) {
            (true, None) => {
                let load = || ClipCaptioner::load(&package, self.beam as usize, &device);
                Model::Clip(Shared::get(&package, self.beam, &device, load)?)
            }
            (true, Some(_)) => {
                return Err(Error::input("its model is a clip captioner, which takes no `prompt`"));
            }
            (false, prompt) => {
                let load = || VisionLanguage::load(&self.model.folder()?, prompt, &device);
                Model::Picture(Shared::get(&package, prompt, &device, load)?)
            }
        };
        let name = match &model {
            Model::Clip(model) => model.lock().name.clone(),
            Model::Picture(model) => model.lock().name.clone(),
        };
        Ok(Behaviour::operator(Captioner { model, name, shed }))
    }

    fn sheds_when_live(&self) -> bool {
        true
    }
}

enum Model {
    Clip(Shared<ClipCaptioner>),
    Picture(Shared<VisionLanguage>),
}

struct Captioner {
    model: Model,
    name: String,
    /// The starts of the windows that the run being replayed was too slow for.
    shed: HashSet<i64>,
}

impl Operator for Captioner {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Window(window) = message else { unreachable!("the graph check lets only windows in") };
        if self.shed.contains(&window.start.nanos()) {
            out.count_dropped(1, "windows that the logged run was too slow for");
            return Ok(());
        }
        let (class, words) = match &self.model {
            Model::Picture(model) => (None, model.lock().caption(&window)?),
            Model::Clip(model) => {
                let Some((class, words)) = model.together(window.clone(), ClipCaptioner::captions)? else {
                    out.count_dropped(1, "windows that show none of the model's classes");
                    return Ok(());
                };
                (Some(class), words)
            }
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
            model: self.name.clone(),
            made_at: SystemTime::now(),
        });
        Ok(())
    }

    fn blocks(&self) -> bool {
        true
    }
}
