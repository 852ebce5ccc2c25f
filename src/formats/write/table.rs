//! CSV, with the JSON fields as columns. A list is one cell of JSON.

use std::io::{self, Write};

use serde_json::Value;

use super::TextWriter;
use super::json::fields;
use crate::data::{Kind, Message};

pub struct CsvTable<W: Write> {
    writer: csv::Writer<W>,
    stream: String,
    columns: Vec<&'static str>,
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
            Kind::Captions => {
                columns.extend(["start", "end", "text", "words", "gaze_coverage", "model", "class"])
            }
        }
        let mut writer = csv::Writer::from_writer(file);
        writer.write_record(&columns)?;
        writer.flush()?;
        Ok(Self { writer, stream: stream.to_owned(), columns })
    }
}

impl<W: Write + Send> TextWriter for CsvTable<W> {
    fn write(&mut self, seq: u64, message: &Message) -> io::Result<()> {
        let fields = fields(&self.stream, seq, message);
        self.writer.write_record(self.columns.iter().map(|&column| match fields.get(column) {
            None | Some(Value::Null) => String::new(),
            // A spreadsheet would run this as a formula.
            Some(Value::String(text)) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{text}")
            }
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        }))?;
        self.writer.flush()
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
