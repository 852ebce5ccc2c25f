use std::sync::Arc;

use super::{Configured, Context, Node, Op, PixelUse, replay};
use crate::config::Keys;
use crate::data::{Attention, Kind, Message, Rect};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::{Error, Result};
use crate::graph::{InputPort, OpKind, Ports};
use crate::report;

pub const OP: super::Kind = OpKind {
    name: "crop",
    about: "Cuts away a scanner's interface, and moves the frames' gaze with the picture. Without its keys it takes `video.crop` from \
            recording.yaml, and without that it passes frames through and says so.",
    configure,
};

struct Crop(Option<Rect>);

fn configure(keys: &mut Keys) -> Configured {
    let at = keys
        .optional::<[u32; 2]>("at", "The top left corner of what is kept, `[x, y]` in the frame's pixels.");
    let size = keys.optional("size", "The size of what is kept.");
    if keys.has("at") != keys.has("size") {
        keys.reject(if keys.has("at") { "at" } else { "size" }, "give `at` and `size` together");
    }
    (
        Ports::new([InputPort::new("frames", &[Kind::Frames])], Kind::Frames),
        Box::new(Crop(at.zip(size).map(|([x, y], size)| Rect { x, y, size }))),
    )
}

impl Op for Crop {
    fn pixel_use(&self, _: &Node) -> PixelUse {
        PixelUse::Nothing
    }

    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let is_done = context.log.as_deref().map_or(Ok(false), replay::is_cropped)?;
        let region = self.0.or(context.manifest().crop).filter(|_| !is_done);
        if region.is_none() {
            let why = if is_done {
                "the log's frames are cropped already"
            } else {
                "neither its keys nor recording.yaml give a region"
            };
            report::note(format_args!("`{}` passes frames through: {why}", node.name));
        }
        Ok(Behaviour::operator(Self(region)))
    }
}

impl Operator for Crop {
    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let (Some(region), Message::Frame(frame)) = (self.0, &message) else {
            out.emit(message);
            return Ok(());
        };
        if !region.fits_in(frame.picture.size()) {
            return Err(Error::input(format!(
                "the region of {} at [{}, {}] does not fit in the frame of {}",
                region.size,
                region.x,
                region.y,
                frame.picture.size()
            )));
        }
        let mut frame = (**frame).clone();
        // The packets hold what has been cut away.
        (frame.picture, frame.coded) = (frame.picture.cropped(region), None);
        frame.gaze =
            frame.gaze.map(|samples| samples.iter().map(|sample| sample.within(region)).collect::<Arc<_>>());
        frame.attention = frame
            .attention
            .as_ref()
            .map(|map| Attention::new(frame.gazed_pixels().collect(), region.size, map.sigma, map.size));
        out.emit(frame);
        Ok(())
    }
}
