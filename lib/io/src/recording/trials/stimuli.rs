//! Finds the files of the trials' pictures, and works out where each stood on the screen.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use scanpath_engine::data::{Point, Size};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;

use super::Shown;
use crate::formats::files::files_in;
use crate::formats::pictures::still;
use crate::formats::trials::{FileTrial, Position, is_a_film, is_a_stimulus};
use crate::media::{Input, VideoReader};
use crate::recording::folder::{DEPTH, is_hidden};

/// The last part of a path as any system writes it.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// The files in `folder`, and in those up to `depth` below it.
pub fn files_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = files_in(folder).unwrap_or_default();
    let entries = folder.read_dir().into_iter().flatten().flatten().filter(|_| depth > 0);
    let below = entries.filter(|entry| !is_hidden(&entry.file_name())).map(|entry| entry.path());
    files.extend(below.filter(|path| path.is_dir()).flat_map(|path| files_under(&path, depth - 1)));
    files.sort();
    files
}

/// Those of `files` that a trial most likely means by `name`. That may be a path on the experiment's computer,
/// in any letter case, and may lack its extension.
pub fn meant<'a>(files: &'a [PathBuf], name: &str) -> Vec<&'a PathBuf> {
    let parts = Vec::from_iter(name.rsplit(['/', '\\']).map(str::to_lowercase));
    let likeness = |file: &PathBuf| {
        let own =
            |path: &Path| Vec::from_iter(path.iter().rev().map(|part| part.to_string_lossy().to_lowercase()));
        let shared =
            |own: Vec<String>| own.iter().zip(&parts).take_while(|(own, wanted)| own == wanted).count();
        shared(own(file)).max(shared(own(&file.with_extension(""))))
    };
    let is_named = |file: &&PathBuf| {
        [file.file_name(), file.file_stem()]
            .iter()
            .flatten()
            .any(|own| own.to_string_lossy().to_lowercase() == parts[0])
    };
    let mut named = Vec::from_iter(files.iter().filter(is_named));
    let best = named.iter().map(|file| likeness(file)).max();
    named.retain(|file| Some(likeness(file)) == best);
    named
}

/// `size` as large as fits in the middle of the part `at`, `room`.
fn fitted(size: Size, (at, room): (Point, Size)) -> (Point, Size) {
    let zoom =
        (f64::from(room.width) / f64::from(size.width)).min(f64::from(room.height) / f64::from(size.height));
    let side = |pixels: u32| ((f64::from(pixels) * zoom).round() as u32).max(1);
    let middle = Point { x: at.x + f64::from(room.width) / 2.0, y: at.y + f64::from(room.height) / 2.0 };
    centred(middle, Size::new(side(size.width), side(size.height)))
}

fn centred(middle: Point, size: Size) -> (Point, Size) {
    (Point { x: middle.x - f64::from(size.width) / 2.0, y: middle.y - f64::from(size.height) / 2.0 }, size)
}

pub struct Stimuli {
    folder: PathBuf,
    on_screen: Option<(Point, Size)>,
    files: Vec<PathBuf>,
    /// Each name so far, with its file and that picture's size.
    known: HashMap<String, (PathBuf, Size)>,
}

impl Stimuli {
    pub fn new(folder: PathBuf, on_screen: Option<(Point, Size)>) -> Self {
        let mut files = files_under(&folder, DEPTH);
        files.retain(|file| is_a_stimulus(&file.to_string_lossy()));
        Self { folder, on_screen, files, known: HashMap::new() }
    }

    /// The file of the picture `name` in the trial at `index` of `source`, and its size.
    fn find(&mut self, source: &Path, index: usize, name: &str) -> Result<(PathBuf, Size)> {
        if let Some(known) = self.known.get(name) {
            return Ok(known.clone());
        }
        let fault =
            |what: String| Error::in_file(source, format!("trial {} shows `{name}`, {what}", index + 1));
        let file = match meant(&self.files, name)[..] {
            [only] => only.clone(),
            [] => {
                return Err(fault(format!(
                    "and {} has no such JPEG, PNG or BMP picture or film",
                    self.folder.display()
                )));
            }
            [first, second, ..] => {
                return Err(fault(format!(
                    "which may be {} or {}; rename one",
                    first.display(),
                    second.display()
                )));
            }
        };
        let size = match is_a_film(&file.to_string_lossy()) {
            true => VideoReader::open(&Input::File(file.clone()), false)?.size,
            false => still::size(&file)?,
        };
        Ok(self.known.entry(name.to_owned()).or_insert((file, size)).clone())
    }

    /// The size that all pictures have, if nothing says that they stood on a larger screen.
    pub fn common_size(&mut self, source: &Path, trials: &[FileTrial]) -> Result<Option<Size>> {
        let mut sizes = Vec::new();
        for (index, trial) in trials.iter().enumerate() {
            for (name, position) in &trial.pictures {
                sizes.push(
                    matches!(position, Position::Unstated).then_some(self.find(source, index, name)?.1),
                );
            }
        }
        sizes.dedup();
        let size = if let ([only], None) = (&sizes[..], self.on_screen) { *only } else { None };
        if let Some(size) = size {
            let text = format!(
                "taking it that the gaze is in the pixels of the pictures, which are {size}; the gaze key `screen` says otherwise"
            );
            notices::note("placement-assumed", text);
        }
        Ok(size)
    }

    fn place(&self, position: Position, own: Size, screen: Size) -> (Point, Size) {
        let corner = Point { x: 0.0, y: 0.0 };
        match (self.on_screen, position) {
            (Some(part), _) => fitted(own, part),
            (_, Position::Fill) => (corner, screen),
            (_, Position::Corner(at, size)) => (at, size.unwrap_or(own)),
            (_, Position::Centre(at, size)) => centred(at, size.unwrap_or(own)),
            (_, Position::Unstated) => {
                if own != screen {
                    let text = format!(
                        "taking it that the pictures stood in the middle of the screen of {screen}, and were not \
                         enlarged; `on_screen` under `stimuli` says otherwise"
                    );
                    notices::note("placement-assumed", text);
                }
                let middle = Point { x: f64::from(screen.width) / 2.0, y: f64::from(screen.height) / 2.0 };
                centred(middle, own.shrunk_to_fit(screen))
            }
        }
    }

    /// What each of the `trials` in the file `source` showed.
    pub fn place_all(
        &mut self,
        source: &Path,
        trials: &[FileTrial],
        screen: Size,
    ) -> Result<Vec<Vec<Shown>>> {
        if trials.iter().all(|trial| trial.pictures.is_empty()) {
            let fault = "no trial names its picture; say which column or variable does, with `picture` under `trials`";
            return Err(Error::in_file(source, fault));
        }
        let mut all = Vec::new();
        for (index, trial) in trials.iter().enumerate() {
            let shown = |(name, position): &(String, Position)| {
                let (file, own_size) = self.find(source, index, name)?;
                let (at, size) = self.place(*position, own_size, screen);
                Ok(Shown { file, own_size, at, size: size.checked()? })
            };
            all.push(trial.pictures.iter().map(shown).collect::<Result<_>>()?);
        }
        Ok(all)
    }
}
