use std::path::Path;
use std::time::Duration;

use super::live::read_wait;
use super::source::{Located, SourceKeys};
use super::{Configured, Context, Node, Op, replay};
use crate::config::Keys;
use crate::data::Kind;
use crate::engine::Behaviour;
use crate::error::{Error, Result};
use crate::formats::gaze::settings::Settings;
use crate::formats::gaze::{self, Clock, GazeFile, Space};
use crate::graph::{OpKind, Ports};
use crate::media::{Input, TextReader, Wanted};

mod lines;
mod live;
mod placement;
mod stored;

pub use placement::Placement;
pub use stored::{Stored, link};

pub const OP: super::Kind = OpKind {
    name: "gaze",
    about: "Reads an eye tracker's samples, and puts them in order on the recording clock and in the frame's pixels. What its keys \
            leave open comes from `gaze` in recording.yaml, which has the same keys from `columns` to `shift`.",
    configure,
};

struct Config {
    source: SourceKeys,
    settings: Settings,
    clock: live::SenderClock,
    wait: Duration,
}

fn configure(keys: &mut Keys) -> Configured {
    let source = SourceKeys::read(
        keys,
        Some(
            "Instead of `path`: GStreamer elements that yield lines of `time,x,y`, such as `udpsrc address=127.0.0.1 port=5000`.",
        ),
    );
    let settings = Settings::read(keys);
    let clock = keys.or(
        "clock",
        "own",
        "For a live stream, what its times count from: `own` (any moment; worked out from when samples arrive), `unix` (1970, by this machine's clock) \
         or `recording` (the first frame).",
    );
    (Ports::new([], Kind::Gaze), Box::new(Config { source, settings, clock, wait: read_wait(keys) }))
}

fn is_a_container(path: &Path) -> bool {
    gaze::signature(path)
        .is_ok_and(|bytes| bytes.starts_with(b"\x1a\x45\xdf\xa3") || bytes.get(4..8) == Some(b"ftyp"))
}

/// The gaze that comes as text through GStreamer, unless `input` has none.
fn text(input: &Input, settings: &Settings) -> Result<Option<GazeFile>> {
    let Some((reader, first)) = TextReader::open(input)? else { return Ok(None) };
    let origin = match input {
        Input::Description(_) => Default::default(),
        _ => crate::media::VideoReader::open(input, false)?.origin,
    };
    let parser = lines::Parser::new(input, &settings.layout);
    // Ordinary subtitles are no gaze.
    if !matches!(input, Input::Description(_)) && !parser.clone().understands(&first) {
        return Ok(None);
    }
    Ok(Some(GazeFile::new(
        "timed text",
        Clock::Recording,
        settings.layout.space(Space::FRAME_PIXELS),
        lines::Track::new(reader, parser, origin),
    )))
}

impl Op for Config {
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let settings = self.settings.clone().or(&context.manifest().gaze);
        let located = context.locate("gaze", Kind::Gaze, &node.name, &self.source)?;
        if let Some(replayed) = replay::gaze(&located, &node.name, context)? {
            return Ok(replayed);
        }
        let scene = context.scene()?;
        let (input, file) = match located {
            Located::Input(Input::File(path)) if !is_a_container(&path) => {
                (Input::File(path.clone()), gaze::open(&path, &settings.layout)?)
            }
            Located::Input(input) => match context.subscribe(&input, Wanted::Text)? {
                Some(subscription) => {
                    let placement = Placement::new(
                        &settings,
                        settings.layout.space(Space::FRAME_PIXELS),
                        None,
                        scene.as_ref(),
                        &context.start,
                    )?;
                    let parser = lines::Parser::new(&input, &settings.layout);
                    return Ok(Behaviour::source(live::Live::new(
                        subscription,
                        parser,
                        placement,
                        context.start.clone(),
                        self.clock,
                        self.wait,
                        &settings.timing,
                    )));
                }
                None => (
                    input.clone(),
                    text(&input, &settings)?.ok_or_else(|| input.fault("it has no text track of gaze"))?,
                ),
            },
            Located::Absent(why) => {
                let video = scene
                    .iter()
                    .flat_map(|scene| &scene.parts)
                    .map(|(input, _)| input)
                    .find(|input| matches!(input, Input::File(path) if is_a_container(path)));
                match video
                    .map(|input| Ok::<_, Error>(text(input, &settings)?.map(|file| (input.clone(), file))))
                    .transpose()?
                    .flatten()
                {
                    Some(found) => found,
                    None => return self.source.absent("gaze", &why),
                }
            }
            Located::Log(..) => unreachable!("it is being replayed"),
        };
        let placement = Placement::new(&settings, file.space, file.screen, scene.as_ref(), &context.start)
            .map_err(|error| error.within(&input));
        Ok(Behaviour::source(Stored::open(&input, file, &settings, scene.as_ref(), placement)?))
    }
}
