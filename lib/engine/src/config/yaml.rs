//! Reads YAML into a tree, within limits.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use super::{Data, Entry, Place, Problem, Problems, Value};
use crate::error::{Error, Result};

const MAX_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 32;
/// The largest size of a document with its aliases expanded. Each value and each byte of text counts as one.
pub const MAX_WEIGHT: usize = 2 << 20;

/// The text of a YAML file.
pub fn read_text(path: &Path) -> Result<String> {
    let file = File::open(path).map_err(|cause| Error::in_file(path, cause))?;
    let mut bytes = Vec::new();
    let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    decoded.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|cause| Error::in_file(path, cause))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::in_file(path, "too large for a YAML file: the limit is 1 MiB"));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| Error::in_file(path, "not UTF-8 text; if it is YAML, save it as UTF-8"))
}

impl Value {
    /// Parses `text`, which is called `name` in messages. It gives `None` after a fault of syntax.
    pub fn parse(name: &str, text: &str, problems: &mut Problems) -> Option<Self> {
        Self::parse_placed(problems.add_text(name, text), problems)
    }

    /// Like [`Self::parse`], for a text that has already been added to `problems`.
    pub fn parse_placed(whole: Place, problems: &mut Problems) -> Option<Self> {
        let text = &problems.text_at(&whole).to_owned();
        let mut reader = Reader {
            parser: Parser::new_from_str(text),
            text: whole.text,
            offsets: text.char_indices().map(|(offset, _)| offset).chain([text.len()]).collect(),
            anchors: HashMap::new(),
            weight: 0,
            problems,
        };
        reader.document().map_err(|problem| problems.add(problem)).ok()
    }
}

struct Reader<'a, 'p> {
    parser: Parser<'a, StrInput<'a>>,
    text: usize,
    /// The parser counts characters; places count bytes.
    offsets: Vec<usize>,
    anchors: HashMap<usize, (Value, usize)>,
    weight: usize,
    problems: &'p mut Problems,
}

impl<'a> Reader<'a, '_> {
    fn document(&mut self) -> Result<Value, Problem> {
        let mut root = None;
        loop {
            match self.event()? {
                (Event::StreamEnd, place) => return Ok(root.unwrap_or(Value::new(Data::Null, place))),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, place) => match self.value(event, place, 0)? {
                    Value { data: Data::Null, .. } => {}
                    value if root.is_none() => root = Some(value),
                    value => {
                        return Err(value
                            .place
                            .problem("a second YAML document")
                            .help("keep one in each file"));
                    }
                },
            }
        }
    }

    fn place(&self, start: &Marker, end: &Marker) -> Place {
        let offset = |marker: &Marker| self.offsets[marker.index().min(self.offsets.len() - 1)];
        Place { text: self.text, bytes: offset(start)..offset(end).max(offset(start)), used: None }
    }

    fn event(&mut self) -> Result<(Event<'a>, Place), Problem> {
        match self.parser.next_event().expect("reading stops at the end of the stream") {
            Ok((event, span)) => Ok((event, self.place(&span.start, &span.end))),
            Err(error) => Err(self
                .place(error.marker(), error.marker())
                .problem(format!("not valid YAML: {}", error.info()))),
        }
    }

    fn value(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Value, Problem> {
        let too_deep = || place.problem(format!("nested too deeply: the limit is {MAX_DEPTH} levels"));
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let before = self.weight;
        self.weight += 1;
        let mut is_quoted = false;
        let (data, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                is_quoted = style != ScalarStyle::Plain;
                self.weight += text.len();
                let null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null");
                (if null { Data::Null } else { Data::Text(text.into_owned()) }, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.map(depth)?, anchor),
            Event::Alias(anchor) => {
                let (value, weight) = self
                    .anchors
                    .get(&anchor)
                    .ok_or_else(|| place.problem("an alias inside its own anchor"))?;
                self.weight += weight;
                if self.weight > MAX_WEIGHT {
                    return Err(place.problem("aliases expand to more than the limit of 2 MiB"));
                }
                if depth + value.depth() > MAX_DEPTH {
                    return Err(too_deep());
                }
                is_quoted = value.is_quoted;
                (value.data.clone(), 0)
            }
            _ => return Err(place.problem("not valid YAML: expected a value")),
        };
        let value = Value { is_quoted, ..Value::new(data, place) };
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.weight - before));
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Data, Problem> {
        let mut items = Vec::new();
        loop {
            match self.event()? {
                (Event::SequenceEnd, _) => return Ok(Data::List(items)),
                (event, place) => items.push(self.value(event, place, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Data, Problem> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        let mut seen = HashSet::new();
        loop {
            let key = match self.event()? {
                (Event::MappingEnd, _) => break,
                (event, place) => self.value(event, place, depth + 1)?,
            };
            let (event, place) = self.event()?;
            let value = self.value(event, place, depth + 1)?;
            match (key.data, value) {
                (Data::Text(name), Value { data: Data::Map(more), .. }) if name == "<<" => {
                    merged.extend(more)
                }
                (Data::Text(name), value) if seen.insert(name.clone()) => {
                    entries.push(Entry { key: name, place: key.place, value });
                }
                (Data::Text(name), _) => {
                    self.problems.add(
                        key.place.problem(format!("`{name}` is given twice")).help("remove or rename one"),
                    );
                }
                _ => self.problems.add(key.place.problem("a key must be a name")),
            }
        }
        entries.extend(merged.into_iter().filter(|entry| seen.insert(entry.key.clone())));
        Ok(Data::Map(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Value> {
        let mut problems = Problems::default();
        let value = Value::parse("t.yaml", text, &mut problems);
        problems.into_result(value)
    }

    #[test]
    fn columns_count_characters_after_text_that_is_not_ascii() {
        let error = parse("# größe 眼\n{ é: 1, é: 2 }").unwrap_err().to_string();
        assert!(error.contains("`é` is given twice"), "{error}");
        assert!(error.contains("t.yaml:2:9"), "{error}");
    }

    #[test]
    fn a_merged_key_yields_to_one_written_out() {
        let Data::Map(entries) = parse("a: &a { x: 1, y: 2 }\nb: { <<: *a, x: 3 }").unwrap().data else {
            panic!()
        };
        let Data::Map(b) = &entries[1].value.data else { panic!() };
        let pairs: Vec<_> = b.iter().map(|entry| (entry.key.as_str(), entry.value.text().unwrap())).collect();
        assert_eq!(pairs, [("x", "3"), ("y", "2")]);
    }

    #[test]
    fn alias_bombs_and_deep_nesting_are_refused() {
        let mut bomb = "a0: &a0 [x, x]\n".to_owned();
        for level in 1..12 {
            bomb += &format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
        }
        assert!(parse(&bomb).unwrap_err().to_string().contains("aliases expand"));
        assert!(parse(&"- ".repeat(5000)).unwrap_err().to_string().contains("nested too deeply"));
    }
}
