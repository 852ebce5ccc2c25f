use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::{Lens, Viewing};
use scanpath_engine::graph::Carries;
use scanpath_io::formats::pictures::still;

use crate::operator::typed::*;
use finder::{Finder, Sighting};
use scanpath_engine::notices::doubt;

mod detect;
mod finder;
mod fit;
mod grey;
mod refine;
#[cfg(test)]
mod tests;
mod warp;

const FRAMES: usize = 1;
/// The picture is taken to move evenly from one frame to the next, if they are this close.
const LONGEST_STEP: Duration = Duration::from_millis(250);

pub struct Surface(PathBuf);

impl Operator for Surface {
    const NAME: &str = "surface";
    const ABOUT: &str = "Finds a flat reference `picture` in each frame, with no markers, and moves the frames' \
                         gaze into it. Gaze is lost where the picture is not in view. `NODE.frames` shows the \
                         reference picture with that gaze, for heat maps. See [Areas and surfaces](areas.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "A PNG or JPEG of the poster, page or screen, seen from straight ahead.";
        let declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]).needs(Carries::GAZE).for_one_viewer())
            .output(Kind::Gaze)
            .named_output("frames", Kind::Frames);
        (Self(keys.required("picture", about).unwrap_or_default()), declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let mut picture = still::read(&self.0)?;
        picture.place.is_reference = true;
        let finder = Finder::new(&picture, setup.inputs.imaging()?);
        let finder = finder.map_err(|error| error.within(self.0.display()))?;
        let name = setup.name.to_owned();
        Ok(Behaviour::thread(Mover { name, picture, finder, held: None, frames: 0, found: 0 }))
    }
}

struct Mover {
    name: String,
    picture: Picture,
    finder: Finder,
    /// A frame's gaze is moved when the next frame has shown where the picture went.
    held: Option<(Arc<Frame>, Option<Sighting>)>,
    frames: u64,
    found: u64,
}

impl Mover {
    fn release(&mut self, next: Option<(Time, &Sighting)>, out: &mut Output) {
        let Some((frame, sighting)) = self.held.take() else { return };
        let next = next.filter(|(time, _)| {
            (frame.time + Duration::from_nanos(1)..=frame.time + LONGEST_STEP).contains(time)
        });
        let moved = |sample: Gaze| {
            let position = sighting.as_ref().zip(sample.position).and_then(|(sighting, at)| {
                let here = sighting.in_reference(at)?;
                let later = next.and_then(|(time, next)| Some((time, next.in_reference(at)?)));
                let Some((time, there)) = later else { return Some(here) };
                let share =
                    (sample.time.seconds() - frame.time.seconds()) / time.since(frame.time).as_secs_f64();
                Some(Point { x: here.x + share * (there.x - here.x), y: here.y + share * (there.y - here.y) })
            });
            let viewing = sample.viewing.map(|viewing| {
                let in_view = sighting.as_ref().zip(position);
                let near = in_view.and_then(|(sighting, at)| viewing_near(viewing, sighting, at));
                Viewing { lens: viewing.lens.and(Some(Lens::Removed)), ..near.unwrap_or(viewing) }
            });
            // A label from an area of the frame says nothing about the reference picture.
            Gaze { position, surface: self.picture.size(), viewing, label: None, ..sample }
        };
        let shown = frame.showing(self.picture.clone(), moved, 1.0);
        shown.gaze().for_each(|&sample| out.emit(sample));
        out.emit_on(FRAMES, shown);
    }
}

/// How large the reference picture's pixels look around `at`, so that speeds and angles stay those of the
/// eye.
fn viewing_near(camera: Viewing, sighting: &Sighting, at: Point) -> Option<Viewing> {
    let here = sighting.in_frame(at)?;
    let angle = |x, y| Some(camera.degrees(here, sighting.in_frame(Point { x, y })?).to_radians());
    Some(Viewing { middle: at, pixel: [angle(at.x + 1.0, at.y)?, angle(at.x, at.y + 1.0)?], ..camera })
}

impl Processor for Mover {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        let sighting = self.finder.find(&frame)?;
        self.frames += 1;
        self.found += u64::from(sighting.is_some());
        self.release(sighting.as_ref().map(|sighting| (frame.time, sighting)), out);
        self.held = Some((frame, sighting));
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        // A frame can carry gaze from before its own time, so nothing is promised until there is one.
        if let Some((frame, _)) = &self.held {
            let first = frame.gaze().next().map_or(frame.time, |sample| sample.time);
            out.advance_on(0, first.min(frame.time));
        }
        out.advance_on(FRAMES, self.held.as_ref().map_or(bound, |(frame, _)| frame.time));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.release(None, out);
        let Self { name, frames, found, .. } = self;
        if *found == 0 {
            let text = format!(
                "its picture is in none of {frames} frames, so all gaze is lost; give a `picture` of what was \
                 looked at, seen from straight ahead"
            );
            return doubt("surface-unseen", text);
        }
        note("surface", format_args!("`{name}` found its picture in {found} of {frames} frames"));
        Ok(())
    }
}
