use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::config::{Degrees, FromValue, Shape, Value, quantity};
use scanpath_engine::data::Movement;
use scanpath_engine::graph::Carries;

use crate::operator::declaration::PixelUse;
use crate::operator::typed::*;
use gate::FrameGate;
use motion::PictureMotion;
use noise::{Noise, viewing_of};
use velocity::{Measured, Velocity};

mod gate;
mod motion;
mod noise;
mod rate;
mod shift;
#[cfg(test)]
mod tests;
mod velocity;

const FRAMES: usize = 1;
const TABLE: usize = 1;
/// Pupil Labs' values, for gaze that is noisier than a screen tracker's and moves with the head.
const HEAD_WORN: Limits = Limits { threshold: 68.0, merge_angle: 1.5 };

#[derive(Clone, Copy)]
struct Limits {
    threshold: f64,
    merge_angle: f64,
}

#[derive(Clone, Copy)]
pub struct Fixations {
    on_screen: Limits,
    head_worn: Limits,
    follows_noise: bool,
    window: Duration,
    fill: Duration,
    merge_within: Duration,
    shortest: Duration,
    keeps_all: bool,
}

struct Speed(f64);

impl FromValue for Speed {
    fn shape() -> Shape {
        Shape::Quantity(vec!["deg/s", "°/s"])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        quantity(value, &[("deg/s", ()), ("°/s", ())], "30deg/s").map(|(number, ())| Self(number))
    }
}

impl Operator for Fixations {
    const NAME: &str = "fixations";
    const ABOUT: &str = "Labels each sample `fixation`, `saccade` or `lost` by Tobii's I-VT filter, with its \
                         defaults. Positions are not changed. `NODE.table` has one event for each fixation, \
                         with its centre. Given the `frames` of a head-worn camera, gaze that moves with the \
                         picture under it fixates too. Without the geometry of a screen or a camera it \
                         takes the picture's diagonal for 45°.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "The eye fixates while it moves slower than this. For a head-worn camera the default is \
                     68deg/s. Either default rises with the gaze's noise.";
        let Speed(threshold) = keys.or("threshold", "30deg/s", about);
        let mut length = |name, default, about| keys.duration_up_to(5, name, default, about);
        let window = length("window", "20ms", "The time over which speed is measured.");
        let fill = length("fill", "75ms", "Gaps up to this long are bridged before speed is measured.");
        let about = "Fixations this close in time are one, if they are close in place too.";
        let merge_within = length("merge_within", "75ms", about);
        let shortest = length("shortest", "60ms", "Shorter fixations are discarded.");
        let about = "How close in place that is. For a head-worn camera the default is 1.5deg.";
        let Degrees(merge_angle) = keys.or("merge_angle", "0.5deg", about);
        let about = "`all`, or `fixations` to filter out every other sample.";
        let keeps_all = keys.choice("keep", &[("all", true), ("fixations", false)], about);
        let head_worn = Limits {
            threshold: if keys.has("threshold") { threshold } else { HEAD_WORN.threshold },
            merge_angle: if keys.has("merge_angle") { merge_angle } else { HEAD_WORN.merge_angle },
        };
        let on_screen = Limits { threshold, merge_angle };
        let follows_noise = !keys.has("threshold");
        let config =
            Self { on_screen, head_worn, follows_noise, window, fill, merge_within, shortest, keeps_all };
        let input = InputPort::new("gaze", &[Kind::Gaze]).gives(Carries::Movement);
        let declaration =
            Declaration::new().input(input).input(InputPort::new("frames", &[Kind::Frames]).optional());
        (
            config,
            declaration.output(Kind::Gaze).named_output("table", Kind::Events).pixels(PixelUse::OnDemand),
        )
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let imaging = setup.inputs.stream(FRAMES).map(|_| setup.inputs.imaging()).transpose()?;
        let has_frames = imaging.is_some();
        // A head-worn camera's frames are all read, to follow the head's movement. A screen's are not read.
        if let Some(camera) = setup.inputs.camera.as_ref().filter(|camera| camera.is_head_worn()) {
            camera.decode_ahead();
        }
        let filter = Filter::new(*self, setup.name, imaging);
        let gate = filter.gate.clone();
        Ok(match (has_frames, setup.clock.is_live) {
            (true, true) => Behaviour::thread(filter).with_stage(FRAMES, Behaviour::task(gate)),
            (true, false) => Behaviour::thread(filter),
            (false, _) => Behaviour::task(filter),
        })
    }
}

/// A fixation that may still grow.
struct Fixation {
    start: Time,
    /// The fixation's latest slow sample, and that sample's smoothed position.
    last: Gaze,
    at: Point,
    sum: [f64; 2],
    count: u32,
}

struct Filter {
    config: Fixations,
    /// The node's name. It is taken for the notice about missing frames or geometry, so that is given once.
    name: Option<String>,
    velocity: Velocity,
    noise: Noise,
    /// This is `None` if the node has no `frames` input.
    imaging: Option<Imaging>,
    gate: FrameGate,
    motion: PictureMotion,
    current: Option<Fixation>,
    /// Samples whose label depends on what becomes of the current fixation.
    undecided: VecDeque<Gaze>,
}

impl Filter {
    fn new(config: Fixations, name: &str, imaging: Option<Imaging>) -> Self {
        let velocity = Velocity::new(config.window, config.fill);
        let motion = PictureMotion::new(velocity.spare_time(), imaging.is_some());
        Self {
            config,
            name: Some(name.to_owned()),
            velocity,
            noise: Noise::default(),
            imaging,
            gate: FrameGate::default(),
            motion,
            current: None,
            undecided: VecDeque::new(),
        }
    }

    fn decide(&mut self, movement: Movement, out: &mut Output) {
        for sample in self.undecided.drain(..) {
            let movement = sample.position.map_or(Movement::Lost, |_| movement);
            if self.config.keeps_all || movement == Movement::Fixation {
                out.emit(Gaze { movement: Some(movement), ..sample });
            } else {
                out.count_filtered(1, "gaze samples outside fixations");
            }
        }
    }

    fn is_long_enough(&self, fixation: &Fixation) -> bool {
        fixation.last.time.since(fixation.start) >= self.config.shortest
    }

    fn end_fixation(&mut self, out: &mut Output) {
        if let Some(Fixation { start, last, sum, count, .. }) =
            self.current.take().filter(|fixation| self.is_long_enough(fixation))
        {
            let centre = [sum[0] / f64::from(last.surface.width), sum[1] / f64::from(last.surface.height)]
                .map(|sum| sum / f64::from(count));
            out.emit_on(TABLE, Event { centre: Some(centre), ..Event::new(start..last.time, "fixation") });
        }
        self.decide(Movement::Saccade, out);
    }

    /// Ends the fixation if nothing from `time` on could join it.
    fn expire(&mut self, time: Time, out: &mut Output) {
        let reach = self.config.merge_within.max(self.config.fill).max(self.velocity.rate.step() * 2);
        if self.current.as_ref().is_some_and(|fixation| time > fixation.last.time + reach) {
            self.end_fixation(out);
        }
    }

    fn label(&mut self, Measured { sample, smooth, speed }: Measured, out: &mut Output) {
        self.expire(sample.time, out);
        let limits = if sample.is_head_worn() { self.config.head_worn } else { self.config.on_screen };
        if let Some((_, jitter)) = speed.filter(|_| self.config.follows_noise) {
            self.noise.see(jitter);
        }
        let limits = self.noise.raised(limits);
        let viewing = viewing_of(&sample);
        let Some(at) = smooth.filter(|_| speed.is_some_and(|(speed, _)| speed < limits.threshold)) else {
            self.undecided.push_back(sample);
            if self.current.is_none() {
                self.decide(Movement::Saccade, out);
            }
            return;
        };
        let is_apart = |fixation: &Fixation| {
            let was_broken = self.undecided.back().is_some_and(|before| before.time > fixation.last.time);
            was_broken
                && (sample.time > fixation.last.time + self.config.merge_within
                    || self.motion.degrees(viewing, (fixation.last.time, fixation.at), (sample.time, at))
                        > limits.merge_angle)
        };
        if self.current.as_ref().is_some_and(is_apart) {
            self.end_fixation(out);
        }
        let (start, sum, count) = self
            .current
            .take()
            .map_or((sample.time, [0.0; 2], 0), |fixation| (fixation.start, fixation.sum, fixation.count));
        let fixation =
            Fixation { start, last: sample, at, sum: [sum[0] + at.x, sum[1] + at.y], count: count + 1 };
        self.undecided.push_back(sample);
        if self.is_long_enough(&fixation) {
            self.decide(Movement::Fixation, out);
        }
        self.current = Some(fixation);
    }
}

impl Processor for Filter {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        let sample = match (message, &self.imaging) {
            (Message::Gaze(sample), _) => sample,
            (Message::Frame(frame), Some(imaging)) => return self.motion.show(&frame, imaging),
            _ => return Ok(()),
        };
        if sample.moves_with_head() {
            self.motion.look(sample);
            if let Some(name) = self.name.take_if(|_| self.imaging.is_none()) {
                let text = format!(
                    "`{name}` takes no movement of the head out of the gaze; for that, give it the camera's \
                     `frames` too"
                );
                note("head-movement", text);
            }
        } else {
            self.gate.close();
        }
        if let Some(name) = self.name.take_if(|_| sample.viewing.is_none()) {
            let text = format!(
                "`{name}` knows no geometry, so its threshold follows the gaze's noise; for one in degrees, give \
                 the gaze key `screen` with `width`, `height` and `distance`, or `camera` for a head-worn one"
            );
            note("no-geometry", text);
        }
        self.velocity.push(sample);
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        while let Some(measured) = self.velocity.pop(bound, &self.motion) {
            self.label(measured, out);
        }
        let next = self.velocity.next_time().unwrap_or(bound);
        self.expire(next, out);
        out.advance_on(0, self.undecided.front().map_or(next, |sample| sample.time));
        out.advance_on(TABLE, self.current.as_ref().map_or(next, |fixation| fixation.start));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)
    }
}
