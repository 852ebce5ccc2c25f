use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Configured, Context, Node, Op, PixelUse};
use crate::config::{Keys, nearest};
use crate::data::{Kind, Message};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::{Error, Result};
use crate::formats::log::LogWriter;
use crate::formats::write::{self, CsvTable, JsonLines, Subtitles, TextWriter};
use crate::graph::{Carries, InputPort, OpKind, Ports, Stream};

mod array;
mod heat_map;
mod log;

pub use log::Logs;

pub const OP: super::Kind = OpKind {
    name: "write",
    about: "Writes a stream to a file, in the format of its extension: `.jsonl` and `.csv` for any stream, `.vtt` and `.srt` for \
            captions or words, `.npy` for attention maps, windows or audio, `.png` for a heat map of all the attention maps, and `.mcap` for a run log of any streams, as in `in: [video, gaze]`.",
    configure,
};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    JsonLines,
    Csv,
    Vtt,
    Srt,
    Npy,
    Png,
    Mcap,
}

const FORMATS: &[(&str, Format)] = &[
    ("jsonl", Format::JsonLines),
    ("csv", Format::Csv),
    ("vtt", Format::Vtt),
    ("srt", Format::Srt),
    ("npy", Format::Npy),
    ("png", Format::Png),
    ("mcap", Format::Mcap),
];

struct Config {
    path: PathBuf,
    format: Format,
    maps: bool,
}

fn configure(keys: &mut Keys) -> Configured {
    let path: Option<PathBuf> =
        keys.required("path", "The file to write. A relative path is inside `--out`.");
    let extension =
        path.as_ref().map(|path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase());
    let format =
        FORMATS.iter().find(|(name, _)| Some(*name) == extension.as_deref()).map(|(_, format)| *format);
    if let (None, Some(extension)) = (format, extension) {
        keys.reject(
            "path",
            &format!(
                "no format has the extension `{extension}`; {}",
                nearest(&extension, FORMATS.iter().map(|(name, _)| *name))
            ),
        );
    }
    let format = format.unwrap_or(Format::JsonLines);
    let maps = keys.or("maps", "false", "For windows in an `.npy` file: whether to write their maps, real or predicted, instead of their frames.");
    if maps && format != Format::Npy {
        keys.reject("maps", "it is only for an `.npy` file");
    }
    let input = match format {
        Format::Npy if maps => InputPort::new("stream", &[Kind::Windows]),
        Format::JsonLines | Format::Csv | Format::Mcap => InputPort::new("stream", Kind::ALL),
        Format::Vtt | Format::Srt => InputPort::new("stream", &[Kind::Captions, Kind::Words]),
        Format::Npy => {
            InputPort::new("stream", &[Kind::Frames, Kind::Windows, Kind::Audio]).needs(Carries::Map)
        }
        Format::Png => InputPort::new("stream", &[Kind::Frames]).needs(Carries::Map),
    };
    let ports = Ports {
        inputs: vec![input],
        repeats: format == Format::Mcap,
        outputs: Vec::new(),
        writes: path.clone(),
    };
    (ports, Box::new(Config { path: path.unwrap_or_default(), format, maps }))
}

impl Op for Config {
    fn pixel_use(&self, _: &Node) -> PixelUse {
        if matches!(self.format, Format::Png | Format::Mcap) { PixelUse::Any } else { PixelUse::Nothing }
    }

    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let stream = node.inputs[0].as_ref().expect("the input is not optional");
        let path = context.output_path(&self.path);
        if self.is_a_log() {
            let streams: Vec<_> = node
                .inputs
                .iter()
                .flatten()
                .map(|stream| (stream.name.as_str(), stream.stream_type.kind))
                .collect();
            if let Some((name, _)) = streams
                .iter()
                .enumerate()
                .find(|(index, stream)| streams[..*index].contains(stream))
                .map(|(_, stream)| stream)
            {
                return Err(Error::input(format!("it is given `{name}` twice")));
            }
            let log = LogWriter::create(&path, &streams)?;
            context.outputs.push(log.path.clone());
            context.logs.0.push(Arc::new(Mutex::new(log)));
            return Ok(Behaviour::operator(log::Counter));
        }
        context.outputs.push(path.clone());
        let file = write::create(&path).map_err(|cause| Error::writing(&path, cause))?;
        Ok(match self.format {
            Format::Npy => Behaviour::operator(array::Array::new(
                file,
                path,
                stream.stream_type.kind,
                self.maps,
                context.device()?.compute,
            )?),
            Format::Png => Behaviour::operator(heat_map::HeatMap::new(file, path, context.device()?.compute)),
            text => {
                let writer = text_writer(text, file, stream).map_err(|cause| Error::writing(&path, cause))?;
                Behaviour::operator(Text { path, writer, seq: 0 })
            }
        })
    }

    fn stage(&self, _: &Node, stream: usize, context: &mut Context) -> Result<Option<Behaviour>> {
        let log = context.logs.0.last().filter(|_| self.is_a_log()).cloned();
        Ok(log.map(|log| Behaviour::operator(log::Recorder { log, stream, encoder: Default::default() })))
    }

    fn is_a_log(&self) -> bool {
        self.format == Format::Mcap
    }
}

fn text_writer(format: Format, file: File, stream: &Stream) -> io::Result<Box<dyn TextWriter>> {
    Ok(match format {
        Format::Csv => {
            let lists = [
                (Carries::Gaze, "gaze"),
                (Carries::Audio, "audio"),
                (Carries::Words, "words"),
                (Carries::Movement, "kind"),
            ]
            .into_iter();
            let joined: Vec<_> = lists
                .filter(|(carried, _)| stream.stream_type.carries.contains(carried))
                .map(|(_, name)| name)
                .collect();
            Box::new(CsvTable::new(file, &stream.name, stream.stream_type.kind, &joined)?)
        }
        Format::Vtt => Box::new(Subtitles::vtt(file)?),
        Format::Srt => Box::new(Subtitles::Srt(file)),
        _ => Box::new(JsonLines { file, stream: stream.name.clone() }),
    })
}

struct Text {
    path: PathBuf,
    writer: Box<dyn TextWriter>,
    seq: u64,
}

impl Operator for Text {
    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        self.seq += 1;
        self.writer.write(self.seq, &message).map_err(|cause| Error::writing(&self.path, cause))
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        self.writer.finish().map_err(|cause| Error::writing(&self.path, cause))
    }

    fn blocks(&self) -> bool {
        true
    }
}
