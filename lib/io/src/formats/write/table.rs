//! CSV, with the JSON fields as columns. A list is one cell of JSON, and each channel of a signal is a
//! column.

use std::io;
use std::sync::Arc;

use scanpath_engine::data::{Kind, Message, Signal};
use serde_json::Value;

use super::TextFormat;

pub struct CsvTable {
    stream: String,
    columns: Vec<String>,
    /// Whether the header waits for the first message: records and signals bring their own columns, and
    /// events and gaze may bring labels.
    has_own_columns: bool,
    has_header: bool,
    channels: Option<Arc<[String]>>,
}

fn looks_like_a_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn with_formula_guard(text: &str) -> String {
    format!("{}{text}", if looks_like_a_formula(text) { "'" } else { "" })
}

/// The reverse of [`with_formula_guard`].
pub fn without_formula_guard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| looks_like_a_formula(text)).unwrap_or(cell)
}

/// The columns that the message `first` needs and the table lacks. The graph cannot know of a tracker's pupils,
/// nor of labels that come from a log or a user's node.
pub(super) fn missing_columns(first: &Message, has: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let fields = first.numbered("", 0).fields();
    let is_missing = |name: &&str| fields.contains_key(*name) && !has(name);
    match first {
        Message::Event(event) => {
            let of_label = ["by", "label", "probability"].into_iter().filter(|_| is_missing(&"label"));
            of_label.chain(event.measured().into_iter().map(|(name, _)| name)).collect()
        }
        Message::Gaze(_) => ["kind", "label"].into_iter().filter(is_missing).collect(),
        _ => Vec::new(),
    }
}

fn write_row(cells: impl Iterator<Item = String>, text: &mut Vec<u8>) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(text);
    writer.write_record(cells)?;
    writer.flush()
}

impl CsvTable {
    /// `added` names the fields that earlier nodes have added.
    pub fn new(stream: &str, kind: Kind, added: &[&str]) -> Self {
        let columns = ["stream", "seq"].iter().chain(kind.columns()).chain(added);
        Self {
            stream: stream.to_owned(),
            columns: columns.map(|&name| name.to_owned()).collect(),
            has_own_columns: matches!(kind, Kind::Records | Kind::Signal | Kind::Events | Kind::Gaze),
            has_header: false,
            channels: None,
        }
    }

    /// It writes numbers straight into the text, since a signal can have millions of them a second.
    fn signal(&mut self, seq: u64, sample: &Signal, text: &mut Vec<u8>) -> io::Result<()> {
        let channels = self.channels.get_or_insert_with(|| sample.channels.clone());
        if !Arc::ptr_eq(channels, &sample.channels) && *channels != sample.channels {
            return Err(io::Error::other(
                "the first sample set the columns, and a later one has other channels",
            ));
        }
        if !self.has_header {
            let is_taken = |name: &String| self.columns.contains(name);
            let name = |name: &String| if is_taken(name) { format!("values.{name}") } else { name.clone() };
            self.columns.extend(Vec::from_iter(sample.channels.iter().map(name)));
            self.header(true, text)?;
        }
        // The name of a stream has no comma or quote in it.
        text.extend(format!("{},{seq}", with_formula_guard(&self.stream)).bytes());
        for value in [sample.time.seconds()].iter().chain(&*sample.values) {
            text.push(b',');
            if value.is_finite() {
                serde_json::to_writer(&mut *text, value)?;
            }
        }
        text.push(b'\n');
        Ok(())
    }
}

impl TextFormat for CsvTable {
    fn header(&mut self, is_last: bool, text: &mut Vec<u8>) -> io::Result<()> {
        if (self.has_own_columns && !is_last) || std::mem::replace(&mut self.has_header, true) {
            return Ok(());
        }
        write_row(self.columns.iter().map(|name| with_formula_guard(name)), text)
    }

    fn message(&mut self, seq: u64, message: &Message, text: &mut Vec<u8>) -> io::Result<()> {
        match message {
            Message::Signal(sample) => return self.signal(seq, sample, text),
            Message::Record(record) if !self.has_header => {
                self.columns.extend(record.fields.keys().cloned());
                self.header(true, text)?;
            }
            Message::Record(record)
                if let Some(name) = record.fields.keys().find(|name| !self.columns.contains(name)) =>
            {
                return Err(io::Error::other(format!(
                    "the first record set the columns, and had no `{name}`; give every record the same \
                     fields, or write .jsonl"
                )));
            }
            _ if !self.has_header => {
                let missing = missing_columns(message, |name| self.columns.iter().any(|known| known == name));
                self.columns.extend(missing.into_iter().map(str::to_owned));
                self.header(true, text)?;
            }
            _ => {}
        }
        let fields = message.numbered(&self.stream, seq).fields();
        let cell = |column| match fields.get(column) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => with_formula_guard(text),
            Some(other) => other.to_string(),
        };
        write_row(self.columns.iter().map(cell), text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use scanpath_engine::data::{Caption, Time};

    fn written(message: Message) -> String {
        let mut table = CsvTable::new("it", message.kind(), &[]);
        let mut text = Vec::new();
        table.header(false, &mut text).and_then(|()| table.message(1, &message, &mut text)).unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn a_caption_is_never_a_formula() {
        assert!(
            written(Caption::sample(0, "=1+1, \"so\"").into()).contains(r#"it,1,0.0,1.0,"'=1+1, ""so""","#)
        );
    }

    #[test]
    fn each_channel_is_a_column_of_its_own() {
        let channels = ["a, b", "time", "=c"].map(str::to_owned).into();
        let text = written(Signal::new(Time::from_millis(500), channels, [-1.5, f64::NAN, 3.0]).into());
        assert_eq!(text, "stream,seq,time,\"a, b\",values.time,'=c\nit,1,0.5,-1.5,,3.0\n");
    }
}
