//! CSV, with the JSON fields as columns. A list is one cell of JSON.

use std::io::{self, Write};

use serde_json::Value;

use super::TextWriter;
use super::json::fields;
use crate::data::{Kind, Message};

pub struct CsvTable<W: Write> {
    writer: csv::Writer<W>,
    stream: String,
    columns: Vec<String>,
    /// Records bring their own columns, so their header waits for the first of them.
    has_header: bool,
}

/// So that a spreadsheet does not run it as a formula.
fn as_text(text: &str) -> String {
    format!("{}{text}", if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" })
}

impl<W: Write> CsvTable<W> {
    /// `joined` names the fields that earlier nodes have added.
    pub fn new(file: W, stream: &str, kind: Kind, joined: &[&'static str]) -> io::Result<Self> {
        let mut columns = vec!["stream", "seq"];
        match kind {
            Kind::Frames => columns.extend(["time", "frame", "width", "height"].iter().chain(joined)),
            Kind::Gaze => columns.extend(["time", "x", "y", "pupil"].iter().chain(joined)),
            Kind::Events => columns.extend(["start", "end", "kind", "x", "y"]),
            Kind::Words => columns.extend(["start", "end", "text", "speaker"]),
            Kind::Audio => columns.extend(["time", "rate", "samples", "rms"]),
            Kind::Windows => columns.extend(["start", "end", "frames"]),
            Kind::Records => columns.extend(["start", "end"]),
            Kind::Captions => {
                columns.extend(["start", "end", "text", "words", "gaze_coverage", "model", "class"])
            }
        }
        let (writer, columns) =
            (csv::Writer::from_writer(file), columns.into_iter().map(str::to_owned).collect());
        let mut table = Self { writer, stream: stream.to_owned(), columns, has_header: false };
        if kind != Kind::Records {
            table.write_header()?;
        }
        Ok(table)
    }

    fn write_header(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            self.writer.write_record(self.columns.iter().map(|name| as_text(name)))?;
        }
        self.writer.flush()
    }
}

impl<W: Write + Send> TextWriter for CsvTable<W> {
    fn write(&mut self, seq: u64, message: &Message) -> io::Result<()> {
        let fields = fields(&self.stream, seq, message);
        if let Message::Record(record) = message {
            if !self.has_header {
                self.columns.extend(record.fields.keys().cloned());
                self.write_header()?;
            } else if let Some(name) = record.fields.keys().find(|name| !self.columns.contains(name)) {
                return Err(io::Error::other(format!(
                    "the first record set the columns, and had no `{name}`; give every record the same fields, or write .jsonl"
                )));
            }
        }
        self.writer.write_record(self.columns.iter().map(|column| match fields.get(column) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => as_text(text),
            Some(other) => other.to_string(),
        }))?;
        self.writer.flush()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.write_header()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Caption;

    #[test]
    fn a_caption_is_never_a_formula() {
        let mut bytes = Vec::new();
        CsvTable::new(&mut bytes, "captions", Kind::Captions, &[])
            .unwrap()
            .write(1, &Caption::sample(0, "=1+1, \"so\"").into())
            .unwrap();
        assert!(String::from_utf8(bytes).unwrap().contains(r#"captions,1,0.0,1.0,"'=1+1, ""so""","#));
    }
}
