use std::sync::Arc;

use super::{Configured, Context, Node, Op};
use crate::config::Keys;
use crate::data::{Kind, Message, Window};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::Result;
use crate::graph::{Carries, InputPort, OpKind, Ports};
use crate::models::clip::Saliency;
use crate::models::package::ModelName;
use crate::models::shared::Shared;

pub const OP: super::Kind = OpKind {
    name: "saliency",
    about: "Predicts where a viewer would look, for windows in which no sampled frame has an attention map. Later nodes use the \
            predicted maps as they would use real ones.",
    configure,
};

struct Config {
    model: ModelName,
    always: bool,
}

fn configure(keys: &mut Keys) -> Configured {
    let model =
        keys.or("model", "ultrasound", "`ultrasound`, or the folder of a package with a saliency model.");
    Saliency::check(&model).unwrap_or_else(|fault| keys.reject("model", &fault));
    let always = keys.or("always", "false", "Whether predicted maps replace real ones too.");
    let windows = InputPort::new("windows", &[Kind::Windows]).gives(Carries::Map);
    (Ports::new([windows], Kind::Windows), Box::new(Config { model, always }))
}

impl Op for Config {
    fn runs_a_model(&self) -> bool {
        true
    }

    fn open(&self, _: &Node, context: &mut Context) -> Result<Behaviour> {
        let (package, device) = (self.model.package()?, context.device()?);
        let model = Shared::get(&package, (), &device, || Saliency::load(&package, &device))?;
        Ok(Behaviour::operator(Predictor { model, always: self.always }))
    }

    fn sheds_when_live(&self) -> bool {
        true
    }
}

struct Predictor {
    model: Shared<Saliency>,
    always: bool,
}

impl Operator for Predictor {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Window(window) = message else { unreachable!("the graph check lets only windows in") };
        let has_map =
            window.frames.iter().flat_map(|frame| &frame.attention).any(|map| !map.marks.is_empty());
        if has_map && !self.always {
            out.emit(Message::Window(window));
        } else {
            let predicted = Some(self.model.lock().predict(&window)?);
            out.emit(Window { predicted, ..Arc::unwrap_or_clone(window) });
        }
        Ok(())
    }

    fn blocks(&self) -> bool {
        true
    }
}
