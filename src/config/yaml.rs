//! A YAML tree whose values know their place. Scalars stay text until a key says what they are.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use super::{Place, Problem, Problems};
use crate::error::{Error, Result};

const MAX_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 32;
/// Counted with aliases expanded, at one for each value and each byte of text.
pub const MAX_WEIGHT: usize = 2 << 20;

#[derive(Debug, Clone)]
pub struct Value {
    pub data: Data,
    pub place: Place,
    /// Whether it was written in quotes, and so is text whatever it looks like.
    pub is_quoted: bool,
    /// Whether a gRPC client may have chosen it.
    pub is_remote: bool,
}

#[derive(Debug, Clone)]
pub enum Data {
    Null,
    Text(String),
    List(Vec<Value>),
    Map(Vec<Entry>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: String,
    pub place: Place,
    pub value: Value,
}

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
    pub fn new(data: Data, place: Place) -> Self {
        Self { data, place, is_quoted: false, is_remote: false }
    }

    /// Parses `text`, which is called `name` in messages. It gives `None` after a fault of syntax.
    pub fn parse(name: &str, text: &str, problems: &mut Problems) -> Option<Self> {
        Self::parse_placed(problems.add_text(name, text), problems)
    }

    /// The same for a text that `problems` has been given.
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

    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.data {
            Data::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// Calls `visit` on it, and on all that it holds.
    pub fn for_all(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match &mut self.data {
            Data::List(items) => items.iter_mut().for_each(|item| item.for_all(visit)),
            Data::Map(entries) => entries.iter_mut().for_each(|entry| entry.value.for_all(visit)),
            _ => {}
        }
    }

    pub fn holds_remote(&self) -> bool {
        self.is_remote
            || match &self.data {
                Data::List(items) => items.iter().any(Self::holds_remote),
                Data::Map(entries) => entries.iter().any(|entry| entry.value.holds_remote()),
                _ => false,
            }
    }

    /// With bare numbers, `true` and `false` as what they are.
    pub fn json(&self) -> serde_json::Value {
        match &self.data {
            Data::Null => serde_json::Value::Null,
            Data::Text(text) if self.is_quoted => text.as_str().into(),
            Data::Text(text) => {
                let is_numeral = text.bytes().any(|letter| letter.is_ascii_digit());
                let number = text.parse::<f64>().ok().filter(|number| is_numeral && number.is_finite());
                let whole = text.parse::<i64>().ok().map(Into::into);
                let truth = text.to_lowercase().parse::<bool>().ok().map(Into::into);
                whole.or(number.map(Into::into)).or(truth).unwrap_or_else(|| text.as_str().into())
            }
            Data::List(items) => items.iter().map(Self::json).collect(),
            Data::Map(entries) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.json())).collect()
            }
        }
    }

    /// Moves it, with all that it holds, to `place`.
    pub fn placed(self, place: &Place) -> Self {
        let entry =
            |Entry { key, value, .. }| Entry { key, place: place.clone(), value: value.placed(place) };
        let data = match self.data {
            Data::List(items) => Data::List(items.into_iter().map(|item| item.placed(place)).collect()),
            Data::Map(entries) => Data::Map(entries.into_iter().map(entry).collect()),
            other => other,
        };
        Self { data, place: place.clone(), ..self }
    }

    fn depth(&self) -> usize {
        match &self.data {
            Data::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Data::Map(entries) => 1 + entries.iter().map(|entry| entry.value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// As `--set` would take it.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.text() {
            Some(text) => f.write_str(text),
            None => self.json().fmt(f),
        }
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
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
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
        assert!(error.contains("`é` is given twice") && error.contains("t.yaml:2:9"), "{error}");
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
