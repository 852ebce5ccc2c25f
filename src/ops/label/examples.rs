//! Shows a table's examples to the model.

use std::path::Path;

use scanpath_io::formats::pictures::still;
use scanpath_io::formats::study::examples::{Example, Spot};
use scanpath_io::recording::Moments;
use scanpath_models::labels::matching::Lessons;

use crate::operator::typed::*;

/// Examples in one file are taken together, so that it is read once and goes through the model once.
pub fn teach(model: &mut Lessons, mut examples: Vec<Example>) -> Result<()> {
    examples.sort_by(|a, b| a.path.cmp(&b.path));
    for group in examples.chunk_by(|a, b| a.path == b.path) {
        let mut source = Source { path: &group[0].path, group, still: None, recording: None };
        for example in group {
            let (picture, at) = source.shown(example.spot).map_err(|error| error.within(&example.row))?;
            model.learn(&example.label, &picture, at)?;
        }
    }
    Ok(())
}

/// One still or recording, which is opened when it is first needed.
struct Source<'a> {
    path: &'a Path,
    group: &'a [Example],
    still: Option<Picture>,
    recording: Option<Moments>,
}

impl Source<'_> {
    fn shown(&mut self, spot: Spot) -> Result<(Picture, Point)> {
        let (picture, at) = match spot {
            Spot::At(at) => {
                let picture = self.still.take().map_or_else(|| still::read(self.path), Ok)?;
                (self.still.insert(picture).clone(), at)
            }
            Spot::When(time, place) => {
                let times = self.group.iter().filter_map(|example| match example.spot {
                    Spot::When(time, _) => Some(time),
                    Spot::At(_) => None,
                });
                let moments = self.recording.take().map_or_else(|| Moments::open(self.path, times), Ok)?;
                self.recording.insert(moments).at(time, place)?
            }
        };
        let size = picture.size();
        if size.pixel_at(at).is_none() {
            let fault = format!("the place {:.0}, {:.0} is outside its picture of {size}", at.x, at.y);
            return Err(Error::in_file(self.path, fault));
        }
        Ok((picture, at))
    }
}
