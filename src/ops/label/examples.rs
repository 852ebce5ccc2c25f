//! Works out the features of a table's examples.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use scanpath_io::formats::Tally;
use scanpath_io::formats::pictures::still;
use scanpath_io::formats::study::examples::{self, Example, Spot};
use scanpath_io::formats::study::features::{Header, Reader, Taught, Writer};
use scanpath_io::recording::Moments;
use scanpath_models::labels::classifier;
use scanpath_models::labels::describing::Describer;
use scanpath_models::labels::labeller::Glimpse;

use crate::operator::typed::*;

/// Names a folder in which the runs of one batch share their examples' features.
pub const SHARED_FOLDER: &str = "SCANPATH_BATCH_EXAMPLES";
/// The folder in it that has what the models made of the trials' pictures.
pub const VIEWS: &str = "views";

pub fn read(path: &Path) -> Result<Vec<Example>> {
    let mut tally = Tally::default();
    let examples = examples::read(path, &mut tally)?;
    for (reason, count) in tally.dropped {
        warn(reason.code, format_args!("{}: {count} {} are left out", path.display(), reason.what));
    }
    Ok(examples)
}

/// Examples in one file are taken together, so that it is read once.
pub fn describe(describer: &mut Describer, mut examples: Vec<Example>) -> Result<Vec<Taught>> {
    examples.sort_by(|a, b| a.path.cmp(&b.path));
    let mut taught = Vec::new();
    for group in examples.chunk_by(|a, b| a.path == b.path) {
        let mut source = Source { path: &group[0].path, group, still: None, recording: None };
        for example in group {
            let glimpse = source.shown(example.spot).map_err(|error| error.within(&example.row))?;
            taught.push(Taught {
                label: example.label.as_deref().map(str::to_owned),
                time: if let Spot::When(time, _) = example.spot { Some(time.seconds()) } else { None },
                features: describer.describe(&glimpse.into())?,
            });
        }
    }
    Ok(taught)
}

/// In a batch, only the first run that gets here calls `describe` for its `node`, and the others wait for that.
pub fn once_a_batch(node: &str, describe: impl FnOnce() -> Result<Vec<Taught>>) -> Result<Vec<Taught>> {
    let Some(folder) = std::env::var_os(SHARED_FOLDER).map(PathBuf::from) else { return describe() };
    let path = folder.join(hex::encode(node));
    let unwritable = |cause| Error::writing(&path, cause);
    fs::create_dir_all(&folder).map_err(unwritable)?;
    let turn = File::create(path.with_extension("lock")).map_err(unwritable)?;
    turn.lock().map_err(unwritable)?;
    // A file that a killed run left unfinished does not open.
    if let Ok(shared) = Reader::open(&path) {
        return Ok(shared.header.examples);
    }
    let header = Header { examples: describe()?, ..Header::default() };
    Writer::new(File::create(&path).map_err(unwritable)?, path.clone(), &header)?;
    Ok(header.examples)
}

pub fn for_a_classifier(taught: &[Taught]) -> Vec<classifier::Example> {
    let example = |taught: &Taught| classifier::Example {
        label: taught.label.as_deref().map(Into::into),
        features: taught.features.clone(),
    };
    taught.iter().map(example).collect()
}

/// One still or recording, which is opened when it is first needed.
struct Source<'a> {
    path: &'a Path,
    group: &'a [Example],
    still: Option<Picture>,
    recording: Option<Moments>,
}

impl Source<'_> {
    fn shown(&mut self, spot: Spot) -> Result<Glimpse> {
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
        Ok(Glimpse { picture, at })
    }
}
