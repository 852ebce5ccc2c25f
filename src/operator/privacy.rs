//! The names and paths of a run, which must be in no notice that is stored with its results.

use std::collections::HashSet;
use std::path::Path;

use scanpath_io::formats::study::names::{names_in, parts};

/// Files that are called after what they hold say nothing about a person.
const NEUTRAL: [&str; 10] = [
    "video",
    "gaze",
    "audio",
    "transcript",
    "signal",
    "events",
    "recording",
    "corrections",
    "looks",
    "overview",
];

#[derive(Default)]
pub struct Privacy {
    /// As the graph lists them.
    pub names: Vec<String>,
    /// The words of those, in lower case and without accents.
    name_words: HashSet<String>,
    /// Every spelling of each path, the longest first.
    paths: Vec<String>,
}

fn is_in_a_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The length of the start of `text` that could be a path, or the rest of one.
fn path_length(text: &str) -> usize {
    let end = text.find(|letter: char| letter.is_whitespace() || ":;,`'\"()".contains(letter));
    text[..end.unwrap_or(text.len())].trim_end_matches('.').len()
}

/// Whether `text` looks like a path, and not like a unit or a node's name such as `scan/video`.
fn looks_like_a_path(text: &str) -> bool {
    let has_a_root =
        ["/", "./", "../", "~/"].iter().any(|root| text.len() > root.len() && text.starts_with(root));
    let has_extension = Path::new(text)
        .extension()
        .is_some_and(|end| end.to_string_lossy().starts_with(|letter: char| letter.is_ascii_alphabetic()));
    has_a_root || (text.contains('/') && has_extension)
}

/// What stands for `path` in a stored notice.
fn stand_in(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_an_extension =
        |end: &&str| (1..=8).contains(&end.len()) && end.chars().all(|it| it.is_ascii_alphanumeric());
    match name
        .rsplit_once('.')
        .filter(|(_, extension)| is_an_extension(extension) && !Path::new(path).is_dir())
    {
        Some((stem, _)) if NEUTRAL.contains(&stem) => name.to_owned(),
        Some((_, extension)) => format!("[file].{extension}"),
        None => "[path]".to_owned(),
    }
}

impl Privacy {
    /// `paths` are those of the files and folders that the run reads or writes.
    pub fn new<'a>(names: Vec<String>, paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut spellings = HashSet::new();
        for path in paths {
            let forms = [Some(path.to_owned()), std::path::absolute(path).ok(), path.canonicalize().ok()];
            for form in forms.into_iter().flatten() {
                let named = form.ancestors().filter(|folder| folder.file_name().is_some());
                spellings.extend(
                    named.map(|folder| folder.display().to_string().trim_end_matches('/').to_owned()),
                );
                spellings.extend(form.file_name().map(|name| name.display().to_string()));
            }
        }
        // Such a name alone is a word of the text itself.
        spellings.retain(|path| !NEUTRAL.contains(&path.as_str()) && path.chars().count() > 1);
        let mut paths = Vec::from_iter(spellings);
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        let name_words = names.iter().flat_map(|name| names_in(name)).collect();
        Self { names, name_words, paths }
    }

    /// The length of the path that `text` begins with, if it does.
    fn path_at(&self, text: &str) -> Option<usize> {
        let after =
            |path: &String| text.strip_prefix(path.as_str()).filter(|rest| !rest.starts_with(is_in_a_word));
        match self.paths.iter().find_map(after) {
            Some(rest) if rest.starts_with(['/', '.']) => Some(text.len() - rest.len() + path_length(rest)),
            Some(rest) => Some(text.len() - rest.len()),
            None => Some(path_length(text)).filter(|&length| looks_like_a_path(&text[..length])),
        }
    }

    /// `text` with none of the names.
    pub fn nameless(&self, text: &str) -> String {
        let without_name = |piece: &str| {
            let word = piece.trim_end_matches(|letter: char| !letter.is_alphabetic());
            let is_a_name = parts(word).iter().any(|part| self.name_words.contains(part));
            format!("{}{}", if is_a_name { "[name]" } else { word }, &piece[word.len()..])
        };
        text.split_inclusive(|letter: char| !letter.is_alphabetic()).map(without_name).collect()
    }

    /// `text` with no path, and none of the names.
    pub fn anonymous(&self, mut text: &str) -> String {
        let mut result = String::new();
        while let Some(first) = text.chars().next() {
            let may_begin = !result.ends_with(|last: char| is_in_a_word(last) || "/:".contains(last));
            let word = text.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
            let length = if may_begin && let Some(length) = self.path_at(text) {
                result += &stand_in(&text[..length]);
                length
            } else if word.is_empty() {
                result.push(first);
                first.len_utf8()
            } else {
                result += &self.nameless(word);
                word.len()
            };
            text = &text[length..];
        }
        result
    }
}

#[test]
fn paths_and_names_go_and_all_else_stays() {
    let paths = ["study/Anna Okafor/", "study/Anna Okafor/A. Okafor.asc"].map(Path::new);
    let privacy = Privacy::new(vec!["Zoë Vellacott".to_owned()], paths);
    for (text, stored) in [
        ("study/Anna Okafor/gaze.csv: it is cut.", "gaze.csv: it is cut."),
        ("study/Anna Okafor/A. Okafor.asc lasts 2.5 s", "[file].asc lasts 2.5 s"),
        ("Anna Okafor has corrections, as study/Anna Okafor has.", "[path] has corrections, as [path] has."),
        ("in /home/bo/cache and other/Bo.wav, by ZOË_1", "in [path] and [file].wav, by [name]_1"),
        (
            "`scan/video` dropped 3 at 1.5/s; see https://a.example/v1",
            "`scan/video` dropped 3 at 1.5/s; see https://a.example/v1",
        ),
    ] {
        assert_eq!(privacy.anonymous(text), stored);
    }
}
