use std::sync::Arc;
use std::time::Duration;

use super::{Configured, Context, Node, Op, PixelUse};
use crate::config::Keys;
use crate::data::{Kind, Size, Time};
use crate::engine::Behaviour;
use crate::error::{Error, Result};
use crate::graph::{InputPort, OpKind, Ports};

mod centred;
mod sliding;
mod spool;

pub use spool::Spool;

pub const OP: super::Kind = OpKind {
    name: "window",
    about: "Cuts the video into windows: sliding ones, or one centred on the start of each of the `events`, or one for each utterance in \
            the `words`. Sample k of n is the frame shown at start + (k + ½) × length / n.",
    configure,
};

const MAX_PIXELS: usize = 2_000_000_000;
const MAX_OVERLAP: u32 = 1000;
/// Frame times are rounded, so a sample this near the next frame falls on it.
const ROUNDING: Duration = Duration::from_micros(1);

#[derive(Clone, Copy)]
struct Config {
    length: Duration,
    step: Duration,
    frames: u32,
    size: Size,
    pause: Duration,
}

impl Config {
    /// When sample `k` is taken in a window of `length` from `start`.
    fn sample_time(&self, start: Time, length: Duration, k: u32) -> Time {
        start + length * (2 * k + 1) / (2 * self.frames) + ROUNDING
    }
}

fn configure(keys: &mut Keys) -> Configured {
    let length = keys.or(
        "length",
        "7s",
        "How long a window lasts, from 1ms to 1h. An utterance's is no longer than the utterance.",
    );
    let step = keys
        .optional(
            "step",
            "From the start of one sliding window to the start of the next. Without it, the length.",
        )
        .unwrap_or(length);
    let frames = keys.or("frames", "12", "How many frames are sampled, from 1 to 1000.");
    let size = keys.or("size", "[224, 224]", "The size of the frames in an .npy file, and of the copies that a centred window keeps and a model then sees.");
    let pause = keys.or(
        "pause",
        "1s",
        "A silence this long ends an utterance, as the end of a sentence or a cue does.",
    );
    if !(Duration::from_millis(1)..=Duration::from_secs(3600)).contains(&length) {
        keys.reject("length", "it must be from 1ms to 1h");
    } else if step < (length / MAX_OVERLAP).max(Duration::from_millis(1)) {
        keys.reject("step", &format!("it must be at least 1ms, and at least 1/{MAX_OVERLAP} of the length"));
    }
    if !(1..=1000).contains(&frames) {
        keys.reject("frames", "it must be from 1 to 1000");
    }
    if (1..=1000).contains(&frames) && frames as usize * Size::area(size) > MAX_PIXELS {
        keys.reject(
            "size",
            &format!("all the pictures of a window are over the limit of {MAX_PIXELS} pixels"),
        );
    }
    let inputs = [
        InputPort::new("frames", &[Kind::Frames]),
        InputPort { prefers: Some("onsets"), ..InputPort::new("events", &[Kind::Events]).optional() },
        InputPort::new("words", &[Kind::Words]).optional(),
    ];
    (Ports::new(inputs, Kind::Windows), Box::new(Config { length, step, frames, size, pause }))
}

impl Op for Config {
    fn pixel_use(&self, node: &Node) -> PixelUse {
        let config = *self;
        match node.inputs[1..] {
            [None, None] => {
                PixelUse::Samples(Arc::new(move |shown, is_last| sliding::samples(&config, shown, is_last)))
            }
            _ => PixelUse::Any,
        }
    }

    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        match (&node.inputs[1], &node.inputs[2]) {
            (None, None) => {
                let shrinker = context.demands.is_exported.then(|| context.device()).transpose()?;
                Ok(Behaviour::operator(sliding::Sliding::new(*self, shrinker.map(|device| device.compute))))
            }
            (Some(_), Some(_)) => {
                Err(Error::input("it can be centred on `events` or on `words`, not on both; use two nodes"))
            }
            _ => Ok(Behaviour::operator(centred::Centred::new(*self))),
        }
    }

    fn stage(&self, node: &Node, input: usize, context: &mut Context) -> Result<Option<Behaviour>> {
        let looks_back = input == 0 && node.inputs[1..].iter().any(Option::is_some);
        let size = self.size;
        looks_back
            .then(|| Ok(Behaviour::operator(Spool::new(move |_| size, context.device()?.compute))))
            .transpose()
    }
}
