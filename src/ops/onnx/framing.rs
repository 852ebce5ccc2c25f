//! Which part of a picture a model sees.

use scanpath_engine::data::Rect;
use scanpath_models::imported::View;

use crate::operator::typed::*;

const AROUND_A_FIXATION: f64 = 0.25;

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Stretch,
    Crop,
    Pad,
}

#[derive(Clone, Copy)]
pub struct Framing {
    fit: Fit,
    /// The crop's size, as a share of the largest that fits in the picture.
    share: f64,
}

fn scaled(size: Size, zoom: f64, most: Size) -> Size {
    let side = |side: u32, most: u32| ((f64::from(side) * zoom).round() as u32).clamp(1, most);
    Size::new(side(size.width, most.width), side(size.height, most.height))
}

/// How much `inner` can be enlarged and still fit in `outer`.
fn zoom_into(inner: Size, outer: Size) -> f64 {
    (f64::from(outer.width) / f64::from(inner.width)).min(f64::from(outer.height) / f64::from(inner.height))
}

impl Framing {
    pub fn read(keys: &mut Keys, has_fixations: bool) -> Self {
        let about = "For a frame of another shape than the model's: `stretch` it, `crop` its middle, or `pad` it \
                     with grey, as YOLO expects.";
        let fit =
            keys.choice("fit", &[("stretch", Fit::Stretch), ("crop", Fit::Crop), ("pad", Fit::Pad)], about);
        if has_fixations && keys.has("fit") && fit != Fit::Crop {
            keys.reject("fit", "the model gets a crop around each fixation; leave it out");
        }
        let fit = if has_fixations { Fit::Crop } else { fit };
        let about = "The size of a crop, where 1 is the largest that fits in the frame. It is 1 for `fit: crop`, \
                     and 0.25 around a fixation.";
        let share: Option<f64> = keys.optional("share", about);
        if share.is_some_and(|share| share <= 0.0 || share > 1.0) {
            keys.reject("share", "it must be above 0, and at most 1");
        } else if share.is_some() && fit != Fit::Crop {
            keys.reject("share", "it needs `fit: crop`, or the input `fixations`");
        }
        Self { fit, share: share.unwrap_or(if has_fixations { AROUND_A_FIXATION } else { 1.0 }) }
    }

    /// Whether the picture and the model's input cover each other.
    pub fn is_whole(self) -> bool {
        self.fit == Fit::Stretch
    }

    /// The view of a picture of the size `picture`, looked `at` here, for a model that takes `input`.
    pub fn view(self, picture: Size, at: Option<Point>, input: Size) -> View {
        let whole = View { part: picture.into(), place: input.into() };
        match self.fit {
            Fit::Stretch => whole,
            Fit::Crop => {
                let size = scaled(input, self.share * zoom_into(input, picture), picture);
                View { part: Rect::placed(size, picture, at), ..whole }
            }
            Fit::Pad => View {
                place: Rect::placed(scaled(picture, zoom_into(picture, input), input), input, None),
                ..whole
            },
        }
    }
}
