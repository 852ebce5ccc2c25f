use std::collections::VecDeque;
use std::time::Duration;

use scanpath_engine::config::{Degrees, FromValue, Shape, Value, quantity};
use scanpath_engine::data::{Measures, Movement};
use scanpath_engine::graph::Carries;

use crate::mean::Mean;
use crate::operator::declaration::PixelUse;
use crate::operator::typed::*;
use gate::FrameGate;
use motion::PictureMotion;
use noise::{Noise, viewing_of};
use saccades::{Blinks, Saccades};
use velocity::{Measured, Velocity};

mod gate;
mod motion;
mod noise;
mod rate;
mod saccades;
mod shift;
#[cfg(test)]
mod tests;
mod velocity;

const FRAMES: usize = 1;
const TABLE: usize = 1;
const SACCADES: usize = 2;
const BLINKS: usize = 3;
/// The eye has settled once it has been slower than this share of the threshold for this long.
const CALM: (f64, Duration) = (2.0 / 3.0, Duration::from_millis(6));
/// A node that wants to hear of a fixation while it goes on hears when it has lasted this long, and then at
/// each step.
pub const FIRST_NEWS: Duration = Duration::from_millis(120);
const NEWS_STEP: Duration = Duration::from_millis(10);
const HEAD_WORN_WINDOW: Duration = Duration::from_millis(20);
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
    head_worn_window: Duration,
    settle: Duration,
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
    const ABOUT: &str = "Labels each sample `fixation`, `saccade` or `lost` by [its speed](gaze-formats.md#fixations). \
                         Positions are not changed. `NODE.table` has one event for each fixation, with its centre \
                         and its `pupil`. `NODE.saccades` have their landing point, `amplitude`, `peak_speed` and \
                         `direction`. `NODE.blinks` are losses of 30 to 750 ms. Given the `frames` of a head-worn \
                         camera, gaze that moves with the picture under it fixates too.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "The eye fixates while it moves slower than this. For a head-worn camera the default is \
                     68deg/s. Either default rises with the gaze's noise.";
        let Speed(threshold) = keys.or("threshold", "30deg/s", about);
        let mut length = |name, default, about| keys.duration_up_to(5, name, default, about);
        let about = "The time over which speed is measured. For a head-worn camera the default is 20ms.";
        let window = length("window", "12ms", about);
        let about = "A fixation begins up to this much later, while the eye still oscillates after a saccade. It \
                     does not apply to a head-worn camera.";
        let settle = length("settle", "30ms", about);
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
        let head_worn_window = if keys.has("window") { window } else { HEAD_WORN_WINDOW };
        let follows_noise = !keys.has("threshold");
        let config = Self {
            on_screen,
            head_worn,
            follows_noise,
            window,
            head_worn_window,
            settle,
            fill,
            merge_within,
            shortest,
            keeps_all,
        };
        let input = InputPort::new("gaze", &[Kind::Gaze]).gives(Carries::Movement);
        let declaration =
            Declaration::new().input(input).input(InputPort::new("frames", &[Kind::Frames]).optional());
        let outputs = ["table", "saccades", "blinks"].into_iter();
        let declaration =
            outputs.fold(declaration.output(Kind::Gaze), |all, name| all.named_output(name, Kind::Events));
        (config, declaration.pixels(PixelUse::OnDemand))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let imaging = setup.inputs.stream(FRAMES).map(|_| setup.inputs.imaging()).transpose()?;
        let has_frames = imaging.is_some();
        // A head-worn camera's frames are all read, to follow the head's movement. A screen's are not read.
        if let Some(camera) = setup.inputs.camera.as_ref().filter(|camera| camera.is_head_worn()) {
            camera.decode_ahead();
        }
        let mut filter = Filter::new(*self, setup.name, imaging);
        filter.tells_ongoing = setup.outputs.is_read_ongoing;
        if let Some(trials) = setup.inputs.trials()? {
            filter.cuts = trials.all.iter().flat_map(|trial| [trial.onset, trial.end]).collect();
        }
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
    pupils: Mean,
}

impl Fixation {
    fn event(&self) -> Event {
        let Self { start, last, sum, count, .. } = self;
        let centre = [sum[0] / f64::from(last.surface.width), sum[1] / f64::from(last.surface.height)]
            .map(|sum| sum / f64::from(*count));
        Event { centre: Some(centre), ..Event::new(*start..last.time, "fixation") }
    }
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
    /// When the eye was last too fast to fixate.
    last_fast: Time,
    /// The onsets and ends of the trials that are still to come. No fixation goes on across one.
    cuts: VecDeque<Time>,
    saccades: Saccades,
    blinks: Blinks,
    has_pupils: bool,
    tells_ongoing: bool,
    /// How far the latest news of an ongoing fixation went.
    told_until: Time,
    /// Samples whose label depends on what becomes of the current fixation.
    undecided: VecDeque<Gaze>,
}

impl Filter {
    fn new(config: Fixations, name: &str, imaging: Option<Imaging>) -> Self {
        let velocity = Velocity::new(config.head_worn_window, config.window, config.fill);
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
            last_fast: Time::MIN,
            cuts: VecDeque::new(),
            saccades: Saccades::default(),
            blinks: Blinks::default(),
            has_pupils: false,
            tells_ongoing: false,
            told_until: Time::MIN,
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
        if let Some(fixation) = self.current.take().filter(|fixation| self.is_long_enough(fixation)) {
            let pupil = fixation.pupils.value();
            let measures = self.has_pupils.then(|| Measures { pupil, ..Measures::default() }.into());
            out.emit_on(TABLE, Event { measures, ..fixation.event() });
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

    /// Whether the eye still oscillates at a sample that is slow enough to fixate, so soon after a saccade that
    /// no fixation has begun.
    fn is_unsettled(&self, measured: &Measured, limits: Limits) -> bool {
        let time = measured.sample.time;
        let is_young = |fixation: &Fixation| {
            fixation.start > self.last_fast
                && time <= fixation.start + CALM.1
                && !self.is_long_enough(fixation)
        };
        !measured.sample.is_head_worn()
            && time <= self.last_fast + self.config.settle
            && measured.sharp_speed.is_some_and(|speed| speed >= CALM.0 * limits.threshold)
            && self.current.as_ref().is_none_or(is_young)
    }

    fn label(&mut self, measured: Measured, out: &mut Output) {
        let Measured { sample, smooth, speed, .. } = measured;
        self.has_pupils |= sample.pupil.is_some();
        self.expire(sample.time, out);
        while self.cuts.pop_front_if(|cut| *cut <= sample.time).is_some() {
            self.end_fixation(out);
        }
        let limits = if sample.is_head_worn() { self.config.head_worn } else { self.config.on_screen };
        if let Some((_, jitter)) = speed.filter(|_| self.config.follows_noise) {
            self.noise.see(jitter);
        }
        let limits = self.noise.raised(limits);
        let viewing = viewing_of(&sample);
        if let Some(saccade) = self.saccades.see(&measured, limits) {
            out.emit_on(SACCADES, saccade);
        }
        if let Some(blink) = self.blinks.see(&sample, self.velocity.rate.step()) {
            out.emit_on(BLINKS, blink);
        }
        if speed.is_some_and(|(speed, _)| speed >= limits.threshold) {
            self.last_fast = sample.time;
        }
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
        if self.is_unsettled(&measured, limits) {
            self.undecided.push_back(sample);
            return self.end_fixation(out);
        }
        let begun = Fixation {
            start: sample.time,
            last: sample,
            at,
            sum: [0.0; 2],
            count: 0,
            pupils: Mean::default(),
        };
        let Fixation { start, sum, count, pupils, .. } = self.current.take().unwrap_or(begun);
        let pupils = sample.pupil.map_or(pupils, |size| pupils.with(Mean::of(size, 1.0)));
        let fixation = Fixation {
            start,
            last: sample,
            at,
            sum: [sum[0] + at.x, sum[1] + at.y],
            count: count + 1,
            pupils,
        };
        self.undecided.push_back(sample);
        if self.is_long_enough(&fixation) {
            self.decide(Movement::Fixation, out);
            if self.tells_ongoing && sample.time >= (start + FIRST_NEWS).max(self.told_until + NEWS_STEP) {
                self.told_until = sample.time;
                out.emit_on(TABLE, Event { is_ongoing: true, ..fixation.event() });
            }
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
        out.advance_on(SACCADES, self.saccades.earliest(next).unwrap_or(next));
        out.advance_on(BLINKS, self.blinks.earliest(next).unwrap_or(next));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)
    }
}
