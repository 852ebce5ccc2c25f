use std::path::PathBuf;
use std::time::Duration;

use scanpath_engine::config::nearest;
use scanpath_engine::graph::{Carries, added_fields};
use scanpath_io::devices::Address;
use scanpath_io::formats::write::{
    CsvTable, JsonLines, Media, ParquetTable, Program, Story, Subtitles, TextFormat, Tiers,
};
use scanpath_io::media::Input;

use crate::operator::declaration::PixelUse;
use crate::operator::typed::*;

mod array;
mod heat_map;
mod log;
mod lsl;
mod text;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    JsonLines,
    Csv,
    Parquet,
    Vtt,
    Srt,
    Tiers(Program),
    Story,
    Npy,
    Png,
    Mcap,
    Lsl,
}

const FORMATS: &[(&str, Format)] = &[
    ("jsonl", Format::JsonLines),
    ("csv", Format::Csv),
    ("parquet", Format::Parquet),
    ("vtt", Format::Vtt),
    ("srt", Format::Srt),
    ("textgrid", Format::Tiers(Program::Praat)),
    ("eaf", Format::Tiers(Program::Elan)),
    ("md", Format::Story),
    ("npy", Format::Npy),
    ("png", Format::Png),
    ("mcap", Format::Mcap),
];

pub struct WriteFile {
    format: Format,
    maps: bool,
    preview: bool,
    /// For LSL: the stream's name, and how long to wait for a listener.
    lsl: Option<(String, Duration)>,
}

impl Operator for WriteFile {
    const NAME: &str = "write";
    const ABOUT: &str = "Writes a stream to a file, in the format of its extension: `.jsonl`, `.csv` and \
                         `.parquet` for any stream, `.vtt` and `.srt` for captions or words, `.TextGrid`, `.eaf` and \
                         `.md` for any number of streams of those or of events, `.npy` for attention maps, windows, audio or a signal, `.png` for \
                         a heat map of all the attention maps, and `.mcap` for a run log of any streams, as \
                         in `in: [video, gaze]`. With `lsl://NAME`, it offers captions, events, words or \
                         records as a [marker stream](live.md#an-lsl-lab).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let path: Option<PathBuf> =
            keys.required("path", "The file to write, or `lsl://NAME`. A relative path is inside `--out`.");
        let about = "For `lsl://`: how long the run waits for a first listener before it starts, up to 1h.";
        let wait = keys.duration_up_to(3600, "wait", "0s", about);
        let lsl = match path.as_deref().map(|path| Address::of(&Input::at(path))) {
            Some(Ok(Some(Address::Lsl(name)))) => Some((name, wait)),
            _ => None,
        };
        if lsl.as_ref().is_some_and(|(name, _)| name.is_empty()) {
            keys.reject("path", "give the stream a name, as in `lsl://captions`");
        } else if lsl.is_none() && keys.has("wait") {
            keys.reject("wait", "it is only for `lsl://`");
        }
        let path = path.filter(|_| lsl.is_none());
        let extension =
            path.as_ref().map(|path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase());
        let format =
            FORMATS.iter().find(|(name, _)| Some(*name) == extension.as_deref()).map(|(_, format)| *format);
        if let (None, Some(extension)) = (format, extension) {
            let help = nearest(&extension, FORMATS.iter().map(|(name, _)| *name));
            keys.reject("path", &format!("no format has the extension `{extension}`; {help}"));
        }
        let format = format.unwrap_or(if lsl.is_some() { Format::Lsl } else { Format::JsonLines });
        let about = "For windows in an `.npy` file: whether to write their maps, real or predicted, instead \
                     of their frames.";
        let maps = keys.or("maps", "false", about);
        if maps && format != Format::Npy {
            keys.reject("maps", "it is only for an `.npy` file");
        }
        let about = "For frames in a run log: whether it also has a small copy of them that Foxglove shows.";
        let preview = keys.or("preview", "true", about);
        if keys.has("preview") && format != Format::Mcap {
            keys.reject("preview", "it is only for an `.mcap` file");
        }
        let (kinds, pixels): (&[Kind], _) = match format {
            Format::JsonLines | Format::Csv | Format::Parquet => (Kind::ALL, PixelUse::Nothing),
            Format::Vtt | Format::Srt => (&[Kind::Captions, Kind::Words], PixelUse::Nothing),
            Format::Tiers(_) | Format::Story => {
                (&[Kind::Words, Kind::Events, Kind::Captions], PixelUse::Nothing)
            }
            Format::Npy if maps => (&[Kind::Windows], PixelUse::AtWindowSize),
            Format::Npy => {
                (&[Kind::Frames, Kind::Windows, Kind::Audio, Kind::Signal], PixelUse::AtWindowSize)
            }
            Format::Png => (&[Kind::Frames], PixelUse::OnDemand),
            Format::Lsl => (&[Kind::Captions, Kind::Events, Kind::Words, Kind::Records], PixelUse::Nothing),
            Format::Mcap => (Kind::ALL, PixelUse::Packets),
        };
        let needs = (matches!(format, Format::Npy | Format::Png) && !maps).then_some(Carries::Map);
        let mut declaration =
            Declaration::new().input(InputPort { needs, ..InputPort::new("stream", kinds) }).pixels(pixels);
        // With no `path`, the node is being described for the schema, which must allow a list.
        declaration.ports.repeats =
            !keys.has("path") || matches!(format, Format::Mcap | Format::Tiers(_) | Format::Story);
        declaration.ports.writes = path;
        declaration.gives_pictures_out = !maps;
        (Self { format, maps, preview, lsl }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        if self.format == Format::Mcap {
            return log::open(setup, self.preview);
        } else if let Some((name, wait)) = &self.lsl {
            return lsl::open(name, *wait, setup.clock.clone());
        }
        let stream = setup.inputs.stream(0).expect("the input is not optional");
        let added = added_fields(stream.kind, &stream.carries);
        setup.outputs.may_be_edited =
            self.format == Format::Csv && stream.kind == Kind::Events && added.contains(&"label");
        let (file, _) = setup.outputs.create()?;
        let path = setup.outputs.path.clone().expect("it declared its file");
        let format: Box<dyn TextFormat> = match self.format {
            Format::Parquet => {
                let table = ParquetTable::new(file, &stream.name, stream.kind, &added);
                return Ok(Behaviour::thread(ParquetFile { table, path }));
            }
            Format::Npy => {
                return array::Array::new(file, path, stream.kind, self.maps, setup.inputs.imaging()?.0)
                    .map(Behaviour::thread);
            }
            Format::Png => {
                let mut map = heat_map::HeatMap::new(file, path, setup.inputs.imaging()?.0);
                // A part of the recording may well be one trial.
                let is_whole = setup.clock.span() == (Time::MIN..Time::MAX);
                map.mixes_pictures =
                    is_whole && setup.inputs.slides().is_some_and(|trials| trials.has_several_displays());
                return Ok(Behaviour::thread(map));
            }
            Format::Csv => Box::new(CsvTable::new(&stream.name, stream.kind, &added)),
            Format::Tiers(program) => Box::new(Tiers::new(program, tier_names(setup), media(setup))),
            Format::Story => Box::<Story>::default(),
            Format::Vtt => Box::new(Subtitles::Vtt),
            Format::Srt => Box::new(Subtitles::Srt),
            _ => Box::new(JsonLines(stream.name.clone())),
        };
        text::TextFile::new(file, path, format).map(Behaviour::thread)
    }
}

/// Each stream's own name. If only one has words, it is called `words`.
fn tier_names(setup: &Setup) -> Vec<String> {
    let streams = || setup.inputs.streams().map(|(_, stream)| stream);
    let has_one_transcript = streams().filter(|it| it.kind == Kind::Words || it.name == "words").count() == 1;
    let name = |kind: Kind, own: &str| {
        if kind == Kind::Words && has_one_transcript { "words" } else { own }.to_owned()
    };
    streams().map(|stream| name(stream.kind, &stream.name)).collect()
}

/// The recording's video. Where anything is hidden, the file must not lead to the original, nor tell its path.
fn media(setup: &Setup) -> Option<Media> {
    let camera = setup.inputs.camera.as_ref()?;
    let is_redacted = setup.inputs.streams().any(|(_, stream)| stream.carries.contains(&Carries::Redacted));
    if is_redacted || !setup.inputs.privacy.names.is_empty() || camera.hiding.hides_anything() {
        return None;
    }
    let (Input::File(path), _) = camera.parts.first()? else { return None };
    let path = std::path::absolute(path).ok().filter(|path| path.is_file())?;
    Some(Media { path, origin: camera.file_origin.counted_from(camera.mapping.apply(Time::ZERO)) })
}

struct ParquetFile {
    table: ParquetTable,
    path: PathBuf,
}

impl Processor for ParquetFile {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        self.table.add(&message).map_err(|cause| Error::writing(&self.path, cause))
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        self.table.finish().map_err(|cause| Error::writing(&self.path, cause))
    }
}

#[test]
fn the_extension_picks_the_format() {
    let folder = tempfile::tempdir().unwrap();
    for (name, expected) in [
        ("a.CSV", "stream,seq,start,end,text,speaker\nlisted,1,1.0,1.5,head,\n"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:01,500\nhead\n\n"),
    ] {
        let path = folder.path().join(name);
        let word = Word::new(Time::from_millis(1000)..Time::from_millis(1500), "head");
        let outputs = Outputs { path: Some(path.clone()), ..Outputs::default() };
        crate::operator::testing::run_to::<WriteFile>(&format!("path: {name}"), [(0, word.into())], outputs);
        assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
    }
}
