//! What recording.yaml says of an experiment's trials, and of the pictures that they showed.

use std::path::{Path, PathBuf};

use scanpath_engine::config::{Keys, Prose};
use scanpath_engine::data::{Point, Size};

use crate::formats::text::times::TimeUnit;
use crate::formats::trials::messages::Marks;

/// What stands for the recording's name in the `path` of `trials`.
const OWN_NAME: &str = "{recording}";

/// A path that is looked for in the recording's folder, and then beside the recording.yaml that names it.
#[derive(Debug, Clone)]
pub struct NamedPath([PathBuf; 2]);

impl NamedPath {
    fn new(path: &Path, manifest: &Path, folder: &Path) -> Self {
        Self([folder, manifest.parent().unwrap_or(folder)].map(|folder| folder.join(path)))
    }

    pub fn found(&self, recording: &str) -> PathBuf {
        let named = |path: &PathBuf| {
            path.to_str().map_or_else(|| path.clone(), |text| text.replace(OWN_NAME, recording).into())
        };
        let [own, shared] = self.0.each_ref().map(named);
        if own.exists() { own } else { shared }
    }

    /// Whether it names another file for each recording.
    pub fn is_a_pattern(&self) -> bool {
        self.0[0].to_string_lossy().contains(OWN_NAME)
    }
}

#[derive(Debug, Clone, Default)]
pub struct TrialSettings {
    pub table: Option<NamedPath>,
    /// The length of the table's time unit, in nanoseconds.
    pub time_unit: Option<i64>,
    pub marks: Marks,
}

#[derive(Debug, Clone)]
pub struct StimulusSettings {
    pub folder: NamedPath,
    /// The part of the screen that each picture was fitted into.
    pub on_screen: Option<(Point, Size)>,
}

impl TrialSettings {
    pub fn read(keys: &mut Keys, manifest: &Path, folder: &Path) -> Self {
        let table = keys.optional::<PathBuf>("path", "a table with a row for each trial");
        let time_unit = keys.section("units", "{ time: ms }", |units| {
            units.optional("time", "").map(|TimeUnit(nanos)| nanos)
        });
        let [start, end, onset, picture] = ["match", "until", "onset", "picture"]
            .map(|name| keys.optional(name, "").map(|Prose(text)| text));
        let unused: &[&str] = if table.is_some() { &["match", "until", "onset"] } else { &["units"] };
        for name in unused {
            if keys.has(name) {
                keys.reject(
                    name,
                    "trials come from a table's `path` with its `units`, or from messages; keep one of them",
                );
            }
        }
        let table = table.map(|path| NamedPath::new(&path, manifest, folder));
        Self { table, time_unit, marks: Marks { start, end, onset, picture } }
    }
}

impl StimulusSettings {
    pub fn read(keys: &mut Keys, manifest: &Path, folder: &Path) -> Option<Self> {
        let path = keys.required::<PathBuf>("path", "write the folder of the pictures, as `path: pictures`");
        let on_screen = keys.section("on_screen", "{ at: [112, 84], size: [800, 600] }", |place| {
            let at = place.required("at", "write where their top left corner stood, as `[x, y]`");
            let size =
                place.required("size", "write the size at which they were shown, as `[width, height]`");
            at.map(|[x, y]: [f64; 2]| Point { x, y }).zip(size)
        });
        Some(Self { folder: NamedPath::new(&path?, manifest, folder), on_screen })
    }
}
