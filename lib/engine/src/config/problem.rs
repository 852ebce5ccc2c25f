//! Faults in YAML files, and how they are shown.

use std::ops::Range;
use std::path::{Path, PathBuf};

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term;

use crate::error::{Error, Result};

/// More than this are counted but not shown.
const MOST_SHOWN: usize = 100;

/// A byte range in one of the texts that [`Problems`] holds.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub(super) text: usize,
    pub(super) bytes: Range<usize>,
    /// Where this value was substituted, if it is a parameter's value or an input's stream.
    pub(super) used: Option<Box<Place>>,
}

impl Place {
    pub fn used_at(&mut self, user: &Self) {
        self.used = Some(Self { used: None, ..user.clone() }.into());
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { place: self.clone(), message: message.into(), help: None }
    }
}

#[derive(Debug)]
pub struct Problem {
    place: Place,
    message: String,
    help: Option<String>,
}

impl Problem {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// The texts that have been read and the faults found in them so far.
#[derive(Default)]
pub struct Problems {
    texts: SimpleFiles<String, String>,
    /// For each text: the folder of its file, and where another text includes it.
    origins: Vec<(PathBuf, Option<Place>)>,
    found: Vec<Problem>,
}

impl Problems {
    /// Adds a text, and gives the place of all of it.
    pub fn add_text(&mut self, name: &str, text: &str) -> Place {
        self.add_file(name, text, None, None)
    }

    pub fn add_file(
        &mut self,
        name: &str,
        text: &str,
        path: Option<&Path>,
        included_at: Option<&Place>,
    ) -> Place {
        self.origins.push((
            path.and_then(Path::parent).map(Path::to_owned).unwrap_or_default(),
            included_at.cloned(),
        ));
        Place { text: self.texts.add(name.to_owned(), text.to_owned()), bytes: 0..text.len(), used: None }
    }

    pub(super) fn text_at(&self, place: &Place) -> &str {
        &self.texts.get(place.text).expect("places lie within their texts").source()[place.bytes.clone()]
    }

    /// The folder of the file that `place` is in, or else the current one.
    pub(super) fn folder_of(&self, place: &Place) -> PathBuf {
        self.origins.get(place.text).map(|(folder, _)| folder.clone()).unwrap_or_default()
    }

    /// Labels for where `place` is used, and for each include that leads there.
    fn context(&self, place: &Place) -> Vec<Label<usize>> {
        let label =
            |place: &Place, what| Label::secondary(place.text, place.bytes.clone()).with_message(what);
        let used = place.used.as_deref();
        let includers =
            std::iter::successors(Some(used.unwrap_or(place)), |inner| self.origins[inner.text].1.as_ref());
        let includers = includers.skip(1).map(|place| label(place, "included here"));
        used.map(|place| label(place, "used here")).into_iter().chain(includers).collect()
    }

    pub fn add(&mut self, problem: Problem) {
        self.found.push(problem);
    }

    /// `value` if nothing is wrong, or else one error that shows every fault in reading order.
    pub fn into_result<T>(mut self, value: Option<T>) -> Result<T> {
        if self.found.is_empty() {
            return Ok(value.expect("whatever gives no value reports why"));
        }
        self.found.sort_by_key(|problem| (problem.place.text, problem.place.bytes.start));
        let mut shown = String::new();
        for Problem { place, message, help } in self.found.iter().take(MOST_SHOWN) {
            let diagnostic = Diagnostic::error()
                .with_message(message)
                .with_label(Label::primary(place.text, place.bytes.clone()))
                .with_labels(self.context(place))
                .with_notes(help.iter().map(|help| format!("help: {help}")).collect());
            shown += &term::emit_into_string(&term::Config::default(), &self.texts, &diagnostic)
                .expect("places lie within their texts");
        }
        if let more @ 1.. = self.found.len().saturating_sub(MOST_SHOWN) {
            shown += &format!("and {more} more errors");
        }
        // Whoever prints an error puts the first "error: " back.
        Err(Error::input(shown.trim_start_matches("error: ").trim_end()))
    }
}

/// Help for an unknown `name`: the known one that it most resembles, or else a list of them.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match most_like(name, known.iter().copied()) {
        Some(other) => format!("did you mean `{other}`?"),
        None if known.is_empty() => "there are none to choose from".to_owned(),
        None => format!("expected one of `{}`", known[..known.len().min(30)].join("`, `")),
    }
}

/// The one of `known` that `name` may be a misspelling of.
pub fn most_like<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(100).collect();
    let likeness = |other: &str| {
        let other: String = other.to_lowercase().chars().take(100).collect();
        let shortened =
            name.len().min(other.len()) >= 3 && (other.starts_with(&name) || name.starts_with(&other));
        strsim::normalized_damerau_levenshtein(&name, &other).max(if shortened { 0.5 } else { 0.0 })
    };
    let best = known.into_iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness >= 0.5).map(|(_, other)| other)
}
