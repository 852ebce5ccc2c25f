//! Parquet, with the columns that CSV has. A list is one text of JSON.

use std::fs::File;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use scanpath_engine::data::{Fields, Kind, Message};
use serde_json::Value;

use super::table::missing_columns;

/// A group of rows is written when it has about this many bytes in memory.
const GROUP_BYTES: usize = 32 << 20;
/// The types of the built-in fields, so that a stream has them however few its messages are.
const WHOLE: &[&str] = &["seq", "frame", "width", "height", "rate", "samples", "count"];
const FRACTIONAL: &[&str] = &[
    "time",
    "start",
    "end",
    "x",
    "y",
    "pupil",
    "probability",
    "gaze_coverage",
    "rms",
    "amplitude",
    "peak_speed",
];

struct Column {
    name: String,
    /// `None` until the first rows are written.
    physical: Option<Physical>,
    values: Vec<Value>,
}

pub struct ParquetTable {
    stream: String,
    kind: Kind,
    columns: Vec<Column>,
    /// The file, until the first rows have set its columns.
    file: Option<File>,
    writer: Option<SerializedFileWriter<File>>,
    seq: u64,
    /// The estimated size in memory of the rows that have not been written yet.
    bytes: usize,
}

fn write_values<T: DataType>(
    writer: &mut SerializedColumnWriter,
    values: &[Value],
    convert: impl Fn(&Value) -> Option<T::T>,
) -> Result<()> {
    let given = Vec::from_iter(values.iter().map(|value| i16::from(!value.is_null())));
    let present = Vec::from_iter(values.iter().filter(|value| !value.is_null()).filter_map(convert));
    writer.typed::<T>().write_batch(&present, Some(&given), None).map(drop)
}

fn fits_a_float(value: &Value) -> bool {
    value.is_f64() || value.as_i64().is_some_and(|whole| whole.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS)
}

impl Column {
    fn named(name: &str) -> Self {
        Self { name: name.to_owned(), physical: None, values: Vec::new() }
    }

    /// Numbers that neither an integer nor a float could all hold exactly become text.
    fn likely_type(&self, kind: Kind) -> Physical {
        let is_built_in =
            kind != Kind::Records && kind != Kind::Signal || ["seq", "start", "end"].contains(&&*self.name);
        let mut present = self.values.iter().filter(|value| !value.is_null()).peekable();
        match self.name.as_str() {
            "seq" => Physical::INT64,
            name if is_built_in && WHOLE.contains(&name) => Physical::INT64,
            name if (is_built_in && FRACTIONAL.contains(&name))
                || (kind == Kind::Signal && name != "stream") =>
            {
                Physical::DOUBLE
            }
            _ if present.peek().is_none() => Physical::BYTE_ARRAY,
            _ if present.clone().all(Value::is_i64) => Physical::INT64,
            _ if present.clone().all(fits_a_float) => Physical::DOUBLE,
            _ if present.all(Value::is_boolean) => Physical::BOOLEAN,
            _ => Physical::BYTE_ARRAY,
        }
    }

    fn takes(&self, value: &Value) -> bool {
        match self.physical {
            Some(Physical::INT64) => value.is_null() || value.is_i64(),
            Some(Physical::DOUBLE) => value.is_null() || fits_a_float(value),
            Some(Physical::BOOLEAN) => value.is_null() || value.is_boolean(),
            _ => true,
        }
    }

    fn write(&mut self, writer: &mut SerializedColumnWriter) -> Result<()> {
        let values = std::mem::take(&mut self.values);
        let text = |value: &Value| {
            Some(ByteArray::from(
                value.as_str().map_or_else(|| value.to_string(), str::to_owned).into_bytes(),
            ))
        };
        match self.physical {
            Some(Physical::INT64) => write_values::<Int64Type>(writer, &values, Value::as_i64),
            Some(Physical::DOUBLE) => write_values::<DoubleType>(writer, &values, Value::as_f64),
            Some(Physical::BOOLEAN) => write_values::<BoolType>(writer, &values, Value::as_bool),
            _ => write_values::<ByteArrayType>(writer, &values, text),
        }
    }
}

impl ParquetTable {
    /// `added` names the fields that earlier nodes have added.
    pub fn new(file: File, stream: &str, kind: Kind, added: &[&str]) -> Self {
        let columns =
            ["stream", "seq"].iter().chain(kind.columns()).chain(added).copied().map(Column::named).collect();
        Self { stream: stream.to_owned(), kind, columns, file: Some(file), writer: None, seq: 0, bytes: 0 }
    }

    /// Each channel of a signal is a field of its own.
    fn fields(&self, message: &Message) -> Fields {
        let mut fields = message.numbered(&self.stream, self.seq).fields();
        if self.kind == Kind::Signal
            && let Some(Value::Object(channels)) = fields.shift_remove("values")
        {
            for (name, value) in channels {
                fields
                    .insert(if fields.contains_key(&name) { format!("values.{name}") } else { name }, value);
            }
        }
        fields
    }

    /// After a failure the file is closed, with all the rows before it.
    pub fn add(&mut self, message: &Message) -> Result<()> {
        self.seq += 1;
        let mut fields = self.fields(message);
        if self.seq == 1 {
            let missing =
                missing_columns(message, |name| self.columns.iter().any(|column| column.name == name));
            self.columns.extend(missing.into_iter().map(Column::named));
        }
        let fits = |column: &Column| fields.get(&column.name).is_some_and(|value| column.takes(value));
        if self.file.is_none() && self.columns.iter().filter(|column| fits(column)).count() < fields.len() {
            let fault = format!(
                "the first rows set the columns, and row {} has another field or another type; make all alike, or write .jsonl",
                self.seq
            );
            return self.finish().and(Err(ParquetError::External(fault.into())));
        }
        let rows = self.columns[0].values.len();
        self.bytes += size_of::<Value>() * self.columns.len()
            + if self.kind == Kind::Records { message.bytes() } else { 256 };
        for column in &mut self.columns {
            column.values.push(fields.get_mut(&column.name).map(Value::take).unwrap_or_default());
        }
        if self.file.is_some() {
            for column in &self.columns {
                fields.shift_remove(&column.name);
            }
            let column = |(name, value)| Column {
                name,
                physical: None,
                values: [vec![Value::Null; rows], vec![value]].concat(),
            };
            self.columns.extend(fields.into_iter().map(column));
        }
        if self.bytes < GROUP_BYTES { Ok(()) } else { self.write_group() }
    }

    fn begin(&mut self, file: File) -> Result<SerializedFileWriter<File>> {
        let field = |column: &mut Column| {
            let physical = *column.physical.insert(column.likely_type(self.kind));
            let field =
                Type::primitive_type_builder(&column.name, physical).with_repetition(Repetition::OPTIONAL);
            field
                .with_logical_type((physical == Physical::BYTE_ARRAY).then_some(LogicalType::String))
                .build()
                .map(Arc::new)
        };
        let schema = Type::group_type_builder("schema")
            .with_fields(self.columns.iter_mut().map(field).collect::<Result<_>>()?);
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        SerializedFileWriter::new(file, schema.build()?.into(), properties.into())
    }

    fn write_group(&mut self) -> Result<()> {
        if let Some(file) = self.file.take() {
            self.writer = Some(self.begin(file)?);
        }
        let has_rows = std::mem::take(&mut self.bytes) > 0;
        let Some(writer) = self.writer.as_mut().filter(|_| has_rows) else { return Ok(()) };
        let mut group = writer.next_row_group()?;
        for column in &mut self.columns {
            let mut writer = group.next_column()?.expect("the schema has these columns");
            column.write(&mut writer).and_then(|()| writer.close())?;
        }
        group.close().map(drop)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.write_group()?;
        self.writer.take().map_or(Ok(()), |writer| writer.close().map(drop))
    }
}

/// A run that fails elsewhere still leaves a file that opens.
impl Drop for ParquetTable {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
