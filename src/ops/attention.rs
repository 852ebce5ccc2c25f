use std::sync::Arc;

use super::{Configured, Context, Node, Op, PixelUse};
use crate::config::{FromValue, Keys, Shape, Value, quantity};
use crate::data::{Attention, Kind, Message, Size};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::{Error, Result};
use crate::graph::{Carries, InputPort, OpKind, Ports};

pub const OP: super::Kind = OpKind {
    name: "attention",
    about: "Adds a map of where the viewer looked: the frame's gaze pixels, blurred by a Gaussian, scaled so that the peak is 1 \
            at full size, and resized by averaging over areas. A frame with no gaze on the picture has no map.",
    configure,
};

#[derive(Clone, Copy)]
enum Sigma {
    Pixels(f64),
    Degrees(f64),
}

impl FromValue for Sigma {
    fn shape() -> Shape {
        Shape::Quantity(vec!["px", "deg"])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        match quantity(value, &[("px", false), ("deg", true)], "40px")? {
            (pixels, false) if PIXELS.contains(&pixels) => Ok(Self::Pixels(pixels)),
            (degrees, true) if (0.01..=30.0).contains(&degrees) => Ok(Self::Degrees(degrees)),
            _ => Err("it must be from 0.1px to 4000px, or from 0.01deg to 30deg".to_owned()),
        }
    }
}

const PIXELS: std::ops::RangeInclusive<f64> = 0.1..=4000.0;

#[derive(Clone, Copy)]
struct Config {
    sigma: Sigma,
    size: Size,
}

fn configure(keys: &mut Keys) -> Configured {
    let sigma = keys.or(
        "sigma",
        "40px",
        "The Gaussian's standard deviation, in the frame's pixels or as a visual angle such as `1.5deg`.",
    );
    let size = keys.or("size", "[224, 224]", "The size of the map.");
    let frames = InputPort::new("frames", &[Kind::Frames]).needs(Carries::Gaze).gives(Carries::Map);
    (Ports::new([frames], Kind::Frames), Box::new(Config { sigma, size }))
}

impl Op for Config {
    fn pixel_use(&self, _: &Node) -> PixelUse {
        PixelUse::Nothing
    }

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
        let sigma = match (self.sigma, frame.gaze.as_deref().and_then(<[_]>::first)) {
            (Sigma::Pixels(pixels), _) => pixels,
            (Sigma::Degrees(degrees), Some(sample)) => {
                let viewing = sample.viewing.ok_or_else(|| Error::input("a `sigma` in degrees needs the gaze key `screen` with `width`, `height` and `distance`"))?;
                viewing.pixels(degrees).clamp(*PIXELS.start(), *PIXELS.end())
            }
            // With no gaze there is no map to draw.
            (Sigma::Degrees(_), None) => 1.0,
        };
        frame.attention =
            Some(Attention::new(frame.gazed_pixels().collect(), frame.picture.size(), sigma, self.size));
        out.emit(frame);
        Ok(())
    }
}
