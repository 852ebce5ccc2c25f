use std::time::Duration;

use crate::operator::declaration::PixelUse;
use crate::operator::typed::*;
use crate::operator::waiting::Waiting;
use sampling::Sampling;

mod centred;
mod memory;
mod sampling;
mod sliding;
#[cfg(test)]
mod tests;

const MAX_PIXELS: usize = 2_000_000_000;
const MAX_OVERLAP: u32 = 1000;

pub struct Windows {
    sampling: Sampling,
    pause: Duration,
    spans: bool,
}

fn read_sampling(keys: &mut Keys) -> Sampling {
    let about = "How long a window lasts, from 1ms to 1h. An utterance's is no longer than the utterance.";
    let length = keys.or("length", "7s", about);
    let about = "From the start of one sliding window to the start of the next. Without it, the length.";
    let step = keys.optional("step", about).unwrap_or(length);
    let frames = keys.or("frames", "12", "How many frames are sampled, from 1 to 1000.");
    let about = "The size of the frames in an .npy file, and of the copies that a window on events or words \
                 keeps. A vision-language model gets the frames' own pixels instead.";
    let size: Size = keys.or("size", "[224, 224]", about);
    if !(Duration::from_millis(1)..=Duration::from_secs(3600)).contains(&length) {
        keys.reject("length", "it must be from 1ms to 1h");
    } else if step < (length / MAX_OVERLAP).max(Duration::from_millis(1)) {
        keys.reject("step", &format!("it must be at least 1ms, and at least 1/{MAX_OVERLAP} of the length"));
    }
    if !(1..=1000).contains(&frames) {
        keys.reject("frames", "it must be from 1 to 1000");
    } else if frames as usize * size.area() > MAX_PIXELS {
        keys.reject(
            "size",
            &format!("all the pictures of a window are over the limit of {MAX_PIXELS} pixels"),
        );
    }
    Sampling { length, step, frames, size }
}

impl Operator for Windows {
    const NAME: &str = "window";
    const ABOUT: &str = "Cuts the video into windows: sliding ones, or one for each of the `events`, or one \
                         for each utterance in the `words`. Sample k of n is the frame shown at start + (k + \
                         ½) × length / n.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let sampling = read_sampling(keys);
        let pause = keys.or(
            "pause",
            "1s",
            "A silence this long ends an utterance, as the end of a sentence or a cue does.",
        );
        let about = "Whether an event's window spans it, instead of having the `length` and being centred on \
                     its start.";
        let spans: bool = keys.or("span", "false", about);
        if spans && !keys.has_input("events") {
            keys.reject("span", "it is for windows on events; add `in: { frames: NODE, events: NODE }`");
        } else if keys.has_input("events") && keys.has_input("words") {
            keys.reject("in", "it can be centred on `events` or on `words`, not on both; use two nodes");
        }
        let declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]))
            .input(InputPort {
                prefers: (!spans).then_some("onsets"),
                ..InputPort::new("events", &[Kind::Events]).optional()
            })
            .input(InputPort::new("words", &[Kind::Words]).optional())
            .output(Kind::Windows)
            .pixels(PixelUse::OnDemand);
        (Self { sampling, pause, spans }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let Self { sampling, pause, spans } = *self;
        memory::check(sampling.frames as usize, 0, 3 * sampling.size.area())?;
        if setup.inputs.streams().count() == 1 {
            let shrinker =
                setup.outputs.is_read_at_window_size.then(|| setup.inputs.imaging()).transpose()?;
            return Ok(Behaviour::thread(sliding::Sliding::new(sampling, shrinker)));
        }
        let is_whole = setup.outputs.is_read_in_detail;
        let waiting = match is_whole {
            true => Waiting::whole()?,
            false => Waiting::scaled(move |_| sampling.size, setup.inputs.imaging()?.0)?,
        };
        let centred = centred::Centred::new(sampling, pause, spans, is_whole);
        Ok(Behaviour::thread(centred).with_stage(0, Behaviour::thread(waiting)))
    }
}
