//! Reads Praat's TextGrid. Its long and short forms have the same texts and numbers in the same order, and
//! the long one has names between them.

use std::path::Path;

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::cue::Cue;
use super::tiers::Tier;
use crate::formats::text::lines::Text;

struct Values<'a> {
    path: &'a Path,
    all: &'a str,
    rest: &'a str,
}

impl<'a> Values<'a> {
    fn fault(&self, expected: &str) -> Error {
        let line = 1 + self.all[..self.all.len() - self.rest.len()].matches('\n').count();
        let fault =
            format!("a TextGrid has {expected} here; it may be cut short, so save it again from Praat");
        Error::input(format!("{}:{line}: {fault}", self.path.display()))
    }

    /// Passes over names and comments, and gives the word that the next value begins with.
    fn next_word(&mut self) -> &'a str {
        loop {
            self.rest = self.rest.trim_start();
            let word = self.rest.split(char::is_whitespace).next().unwrap_or_default();
            if word.is_empty()
                || word.starts_with(|first: char| first.is_ascii_digit() || "\"-.".contains(first))
            {
                return word;
            }
            let is_a_comment = word.starts_with('!');
            let length =
                if is_a_comment { self.rest.find('\n').unwrap_or(self.rest.len()) } else { word.len() };
            self.rest = &self.rest[length..];
        }
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let word = self.next_word();
        let number = word.replace(',', ".").parse().map_err(|_| self.fault("a number"))?;
        self.rest = &self.rest[word.len()..];
        Ok(number)
    }

    fn time(&mut self) -> Result<Time> {
        Time::from_seconds(self.number()?).ok_or_else(|| self.fault("a time"))
    }

    /// A quotation mark inside a text is doubled.
    fn text(&mut self) -> Result<String> {
        self.next_word();
        let mut parts = Vec::new();
        while let Some((part, rest)) = self.rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            parts.push(part);
            self.rest = rest;
        }
        if parts.is_empty() { Err(self.fault("a text in quotation marks")) } else { Ok(parts.join("\"")) }
    }

    fn tier(&mut self) -> Result<Tier> {
        let has_intervals = self.text()? == "IntervalTier";
        let name = self.text()?;
        let _start = self.time()?;
        let _end = self.time()?;
        let mut cues = Vec::new();
        for _ in 0..self.number::<usize>()? {
            let start = self.time()?;
            let end = if has_intervals { self.time()? } else { start };
            if end < start {
                return Err(self.fault("an end that is not before its start"));
            }
            // Praat fills the time between annotations with empty intervals.
            let cue = Cue::new(start, end, None).saying(&self.text()?);
            cues.extend((!has_intervals || !cue.text.is_empty()).then_some(cue));
        }
        Ok(Tier { name, cues })
    }
}

pub fn read(text: Text) -> Result<Vec<Tier>> {
    let path = text.path.clone();
    let all = text.into_string()?;
    let mut values = Values { path: &path, all: &all, rest: &all };
    let _file_type = values.text()?;
    let class = values.text()?;
    if class != "TextGrid" {
        return Err(Error::in_file(&path, "it is one of Praat's files, but no TextGrid"));
    }
    let _start = values.time()?;
    let _end = values.time()?;
    (0..values.number::<usize>()?).map(|_| values.tier()).collect()
}
