use std::sync::Arc;

use scanpath_engine::config::{FromValue, Shape, Value, quantity};
use scanpath_engine::data::Attention;
use scanpath_engine::graph::Carries;

use crate::operator::typed::*;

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
pub struct AttentionMaps {
    sigma: Sigma,
    size: Size,
}

impl Operator for AttentionMaps {
    const NAME: &str = "attention";
    const ABOUT: &str = "Adds a map of where the viewer looked: the frame's gaze pixels, blurred by a \
                         Gaussian, scaled so that the peak is 1 at full size, and resized by averaging over \
                         areas. A frame with no gaze on the picture has no map. Several viewers are \
                         pooled, each with the same weight.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about =
            "The Gaussian's standard deviation, in the frame's pixels or as a visual angle such as `1.5deg`.";
        let config = Self {
            sigma: keys.or("sigma", "40px", about),
            size: keys.or("size", "[224, 224]", "The size of the map."),
        };
        let frames = InputPort::new("frames", &[Kind::Frames]).needs(Carries::GAZE).gives(Carries::Map);
        let replaces: bool = keys.or("replace", "false", "Whether it may replace maps that the frames have.");
        let frames = InputPort { must_be_first: !replaces, ..frames };
        (config, Declaration::new().input(frames).output(Kind::Frames).reads_no_pixels())
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        // Maps are drawn by the nodes that read them. Opening the device here tells the user which it is.
        setup.inputs.imaging()?;
        let changes = setup.changing(&["sigma"], |new: &Self| Ok(new.sigma));
        Ok(Behaviour::task(Mapping { keys: *self, changes }))
    }
}

struct Mapping {
    keys: AttentionMaps,
    changes: Changing<Sigma>,
}

impl Processor for Mapping {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        if let Some(sigma) = self.changes.due(frame.time) {
            self.keys.sigma = sigma;
        }
        let sigma = match (self.keys.sigma, frame.gaze().next()) {
            (Sigma::Pixels(pixels), _) => pixels,
            (Sigma::Degrees(degrees), Some(sample)) => {
                let fault = "a `sigma` in degrees needs the gaze key `screen` with `width`, `height` and \
                             `distance`, or `camera`";
                let viewing = sample.viewing.ok_or_else(|| Error::input(fault))?;
                viewing.pixels(degrees).clamp(*PIXELS.start(), *PIXELS.end())
            }
            // With no gaze there is no map to draw.
            (Sigma::Degrees(_), None) => 1.0,
        };
        let map = Attention::of(&frame, sigma, self.keys.size);
        out.emit(Frame { attention: Some(map), ..Arc::unwrap_or_clone(frame) });
        Ok(())
    }
}

#[test]
fn a_map_marks_each_pixel_once_and_none_off_the_picture() {
    let frame = Frame::sample(0, 0, 40).with_gaze(&[[10.2, 5.0], [10.8, 5.5], [3.0, 4.0], [100.0, 1.0]]);
    let out =
        crate::operator::testing::run::<AttentionMaps>("{ sigma: 9px, size: [8, 4] }", [(0, frame.into())]);
    let expected = Attention::new(vec![[3, 4], [10, 5]], Size::new(100, 50), 9.0, Size::new(8, 4));
    assert_eq!(out.emitted::<Arc<Frame>>(0)[0].attention, Some(expected));
}
