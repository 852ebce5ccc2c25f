use std::sync::Arc;

use super::{Configured, Context, Node, Op};
use crate::config::{Keys, Pixels};
use crate::data::{Attention, Kind, Message, Size};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::Result;
use crate::graph::{Carries, InputPort, OpKind, Ports};

pub const OP: super::Kind = OpKind {
    name: "attention",
    about: "Adds a map of where the viewer looked: the frame's gaze pixels, blurred by a Gaussian, scaled so that the peak is 1 \
            at full size, and resized by averaging over areas. A frame with no gaze on the picture has no map.",
    configure,
};

#[derive(Clone, Copy)]
struct Config {
    sigma: Pixels,
    size: Size,
}

fn configure(keys: &mut Keys) -> Configured {
    let sigma: Pixels = keys.or(
        "sigma",
        "40px",
        "The Gaussian's standard deviation in the frame's pixels, from 0.1px to 4000px.",
    );
    if !(0.1..=4000.0).contains(&sigma.0) {
        keys.reject("sigma", "it must be from 0.1px to 4000px");
    }
    let size = keys.or("size", "[224, 224]", "The size of the map.");
    let frames = InputPort::new("frames", &[Kind::Frames]).needs(Carries::Gaze).gives(Carries::Map);
    (Ports::new([frames], Kind::Frames), Box::new(Config { sigma, size }))
}

impl Op for Config {
    fn open(&self, _: &Node, context: &mut Context) -> Result<Behaviour> {
        // Maps are drawn by the nodes that read them, but this is where users look to hear on what.
        context.device()?;
        Ok(Behaviour::operator(*self))
    }
}

impl Operator for Config {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let Message::Frame(frame) = message else { unreachable!("the graph check lets only frames in") };
        let mut frame = Arc::unwrap_or_clone(frame);
        frame.attention = Some(Attention::new(
            frame.gazed_pixels().collect(),
            frame.picture.size(),
            self.sigma.0,
            self.size,
        ));
        out.emit(frame);
        Ok(())
    }
}
