//! Each trial's areas of interest, put together on the screen and on the recording clock.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};

use super::stimuli::{file_name, files_under, meant};
use super::{Shown, Trial, Trials};
use crate::formats::areas::{Areas, ias};
use crate::formats::files::{folder_of, lower_name};
use crate::recording::folder::DEPTH;

/// Each file of areas so far.
#[derive(Default)]
struct Files(HashMap<PathBuf, Areas>);

impl Files {
    fn read(&mut self, path: &Path, screen: Size) -> Result<&Areas> {
        if !self.0.contains_key(path) {
            let areas = if ias::is_named_as_one(path) { ias::read(path, screen) } else { Areas::read(path) };
            self.0.insert(path.to_owned(), areas?);
        }
        Ok(&self.0[path])
    }
}

/// Adds `own`, which is on the screen if it has the screen's size, and else on the picture that was `shown`.
fn add(all: &mut Areas, own: &Areas, trial: &Trial, shown: Option<&Shown>, screen: Size) -> Result<()> {
    let is_on_screen =
        own.size() == screen && shown.is_none_or(|shown| shown.own_size != screen || own.is_on_the_screen());
    let place = shown.filter(|_| !is_on_screen).map(|shown| (shown.at, shown.size));
    match shown.filter(|_| !is_on_screen) {
        Some(shown) => own.check_shape(shown.own_size, shown.size.shape() / shown.own_size.shape())?,
        None => own.check_shape(screen, 1.0)?,
    }
    all.add_during(own, place, trial.onset..trial.end);
    Ok(())
}

/// The files that the tracker's messages give as the areas of `trial`.
fn files_of(trial: &Trial) -> impl Iterator<Item = &str> {
    trial.areas.iter().filter_map(|line| Some(line.strip_prefix("FILE ")?.trim_matches('"')))
}

fn names_one_of(trial: &Trial, files: &[PathBuf]) -> bool {
    files_of(trial).any(|name| !meant(files, name).is_empty())
}

impl Trials {
    /// Whether the tracker's file gives any trial areas.
    pub fn has_own_areas(&self) -> bool {
        self.all.iter().any(|trial| !trial.areas.is_empty())
    }

    fn known_screen(&self) -> Result<Size> {
        self.screen.ok_or_else(|| {
            Error::input("areas for each trial need the screen's size; give the gaze key `screen`")
        })
    }

    /// The areas at `path`: one file for all trials, or a folder with a file named after each picture. With no
    /// `path`, those that the tracker's file gives.
    pub fn areas(&self, path: Option<&Path>) -> Result<Areas> {
        let screen = self.known_screen()?;
        let mut all = Areas::on_screen(path.unwrap_or(&self.gaze_file), screen);
        let mut files = Files::default();
        let mut named =
            path.filter(|path| path.is_dir()).map(|folder| files_under(folder, DEPTH)).unwrap_or_default();
        named.retain(|file| {
            ias::is_named_as_one(file) || [".yaml", ".yml"].iter().any(|end| lower_name(file).ends_with(end))
        });
        for (number, trial) in (1..).zip(&self.all) {
            match path {
                Some(file) if !file.is_dir() => {
                    let own = files.read(file, screen)?;
                    let only = if let [only] = &trial.shown[..] { Some(only) } else { None };
                    if only.is_some() || own.size() == screen || own.size().area() == 1 {
                        add(&mut all, own, trial, only, screen)?;
                    }
                }
                Some(folder) if !names_one_of(trial, &named) => {
                    for (index, picture) in
                        trial.picture.iter().flat_map(|names| names.split(" + ")).enumerate()
                    {
                        let stem = picture.rsplit_once('.').map_or(picture, |(stem, _)| stem);
                        let found = [picture, stem]
                            .into_iter()
                            .map(|name| meant(&named, name))
                            .find(|found| !found.is_empty());
                        let Some([file]) = found.as_deref() else {
                            let fault = format!(
                                "trial {number} shows `{picture}`, so it must hold one file `{stem}.yaml` or \
                                 `{stem}.ias`; an empty .ias file says that a picture has no areas"
                            );
                            return Err(Error::in_file(folder, fault));
                        };
                        add(&mut all, files.read(file, screen)?, trial, trial.shown.get(index), screen)?;
                    }
                }
                _ => self.add_own(&mut all, (number, trial), &named, &mut files)?,
            }
        }
        Ok(all)
    }

    /// Adds the areas in a trial's messages. A file that they name is looked for among the `given` ones first.
    fn add_own(
        &self,
        all: &mut Areas,
        (number, trial): (usize, &Trial),
        given: &[PathBuf],
        files: &mut Files,
    ) -> Result<()> {
        let screen = self.known_screen()?;
        let place = format!("{}: trial {number}", self.gaze_file.display());
        let drawn = trial.areas.iter().filter(|line| !line.starts_with("FILE "));
        let drawn = ias::parse(&self.gaze_file, drawn.map(|line| (place.clone(), line.as_str())), screen)?;
        add(all, &drawn, trial, None, screen)?;
        for name in files_of(trial) {
            let folder = folder_of(&self.gaze_file);
            let beside = [name.replace('\\', "/"), file_name(name).to_owned()].map(|name| folder.join(name));
            let found = meant(given, name)
                .into_iter()
                .chain(&beside)
                .find(|file| ias::is_named_as_one(file) && file.is_file());
            let missing = || {
                Error::input(format!(
                    "{place} has its areas in `{name}`, which is missing; give `areas` the folder that holds it"
                ))
            };
            add(all, files.read(found.ok_or_else(missing)?, screen)?, trial, None, screen)?;
        }
        Ok(())
    }
}
