use std::collections::VecDeque;
use std::time::Duration;

use crate::config::{FromValue, Shape, Value, quantity};
use crate::data::Movement;
use crate::graph::Carries;
use crate::operator::typed::*;
use velocity::{Measured, Velocity};

#[cfg(test)]
mod tests;
mod velocity;

const TABLE: usize = 1;

#[derive(Clone, Copy)]
pub struct Fixations {
    threshold: f64,
    window: Duration,
    fill: Duration,
    merge_within: Duration,
    merge_angle: f64,
    shortest: Duration,
    keeps_all: bool,
}

struct Speed(f64);
struct Angle(f64);

impl FromValue for Speed {
    fn shape() -> Shape {
        Shape::Quantity(vec!["deg/s", "°/s"])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        quantity(value, &[("deg/s", ()), ("°/s", ())], "30deg/s").map(|(number, ())| Self(number))
    }
}

impl FromValue for Angle {
    fn shape() -> Shape {
        Shape::Quantity(vec!["deg", "°"])
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        quantity(value, &[("deg", ()), ("°", ())], "0.5deg").map(|(number, ())| Self(number))
    }
}

impl Operator for Fixations {
    const NAME: &str = "fixations";
    const ABOUT: &str = "Labels each sample `fixation`, `saccade` or `lost` by Tobii's I-VT filter, with its \
                         defaults. Positions are not changed. `NODE.table` has one event for each fixation, \
                         with its centre. Without the screen's geometry it passes gaze through and warns.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let Speed(threshold) =
            keys.or("threshold", "30deg/s", "The eye fixates while it moves slower than this.");
        let mut length = |name, default, about| keys.duration_up_to(5, name, default, about);
        let config = Self {
            threshold,
            window: length("window", "20ms", "The time over which speed is measured."),
            fill: length("fill", "75ms", "Gaps up to this long are bridged before speed is measured."),
            merge_within: length(
                "merge_within",
                "75ms",
                "Fixations this close in time are one, if they are close in place too.",
            ),
            shortest: length("shortest", "60ms", "Shorter fixations are discarded."),
            merge_angle: keys.or::<Angle>("merge_angle", "0.5deg", "How close in place that is.").0,
            keeps_all: keys.choice(
                "keep",
                &[("all", true), ("fixations", false)],
                "`all`, or `fixations` to filter out every other sample.",
            ),
        };
        let input = InputPort::new("gaze", &[Kind::Gaze]).gives(Carries::Movement);
        (config, Declaration::new().input(input).output(Kind::Gaze).named_output("table", Kind::Events))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        Ok(Behaviour::task(Filter {
            config: *self,
            name: Some(setup.name.to_owned()),
            velocity: Velocity::new(self.window, self.fill),
            current: None,
            undecided: VecDeque::new(),
        }))
    }
}

/// A fixation that may still grow.
struct Fixation {
    start: Time,
    /// Its latest slow sample, and where that was once smoothed.
    last: Gaze,
    at: Point,
    sum: [f64; 2],
    count: u32,
}

struct Filter {
    config: Fixations,
    /// Taken when the user is told that there is no geometry.
    name: Option<String>,
    velocity: Velocity,
    current: Option<Fixation>,
    /// Samples whose label depends on what becomes of the current fixation.
    undecided: VecDeque<Gaze>,
}

impl Filter {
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
        let reach = self.config.merge_within.max(self.config.fill);
        if self.current.as_ref().is_some_and(|fixation| time > fixation.last.time + reach) {
            self.end_fixation(out);
        }
    }

    fn label(&mut self, Measured { sample, smooth, speed }: Measured, out: &mut Output) {
        self.expire(sample.time, out);
        let Some((at, viewing)) =
            smooth.zip(sample.viewing).filter(|_| speed.is_some_and(|speed| speed < self.config.threshold))
        else {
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
                    || viewing.degrees(fixation.at, at) > self.config.merge_angle)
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
    type Input = Gaze;

    fn message(&mut self, _: usize, sample: Gaze, out: &mut Output) -> Result<()> {
        if sample.viewing.is_some() {
            self.velocity.push(sample);
            return Ok(());
        }
        if let Some(name) = self.name.take() {
            let text = format!(
                "`{name}` finds no fixations, and passes gaze through: it needs the gaze key `screen` with \
                 `width`, `height` and `distance`"
            );
            warn("no-geometry", text);
        }
        out.emit(sample);
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        while let Some(measured) = self.velocity.pop(bound) {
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
