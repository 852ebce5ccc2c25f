//! Finds fixations ahead of a run, by a second reading of the gaze file, to tell which frames they are on.

use std::sync::{Arc, Mutex};

use scanpath_engine::data::{Event, Frame, Gaze};
use scanpath_engine::locks::lock;
use scanpath_engine::notices::quietly;
use scanpath_io::formats::Tally;
use scanpath_io::media::{Demand, Input};
use scanpath_io::recording::{Origin, StoredGaze};

use super::sources::Found;
use crate::operator::declaration::Iter;

/// The samples that the source will give, unless they move with the head or cannot be read twice.
/// Any fault is left to that source to report.
pub fn gaze_on_a_screen(Found { stream, span, .. }: &Found) -> Option<Iter<Gaze>> {
    let is_a_file = matches!(&stream.origin, Origin::Stored(Input::File(path)) if path.is_file());
    (is_a_file && stream.camera.is_some()).then_some(())?;
    let mut file = quietly(|| StoredGaze::open(stream)).ok()??;
    let placement = quietly(|| file.placement(stream)).ok()?;
    let next = move || Some(placement.place(file.next_sample(&mut Tally::default()).ok()??));
    let (mut samples, span) = (std::iter::from_fn(next).peekable(), span.clone());
    let is_on_a_screen = !quietly(|| samples.peek())?.moves_with_head();
    is_on_a_screen.then(|| Box::new(samples.filter(move |sample| span.contains(&sample.time))) as _)
}

/// Asks for the frames that are shown in the middles of `fixations`. The last stands in for any later.
pub fn middles(fixations: Iter<Event>) -> Demand {
    let middles = Mutex::new(fixations.map(|fixation| fixation.start.midpoint(fixation.end)).peekable());
    Arc::new(move |frame| {
        let mut middles = lock(&middles);
        quietly(
            || while middles.next_if(|&middle| middle + Frame::ROUNDING < frame.shown.start).is_some() {},
        );
        middles.peek().is_some_and(|&middle| frame.is_last || middle < frame.shown.end + Frame::ROUNDING)
    })
}
