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

mod inbox;
mod lines;
mod live;
mod placement;
mod stored;

pub use inbox::{Batch, Inbox};
pub use live::SenderClock;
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
    push: bool,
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
    let push = keys.or("push", "false", "Whether the samples come from a server's clients, by `PushGaze`. Recorded video is then replayed in real time, unless the run has a speed.");
    if push && source.input.is_some() {
        keys.reject("push", "it replaces `path` and `pipeline`; keep one of them");
    }
    (Ports::new([], Kind::Gaze), Box::new(Config { source, settings, clock, wait: read_wait(keys), push }))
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

impl Config {
    fn pushed(&self, context: &mut Context) -> Result<Behaviour> {
        let inbox = context
            .inbox
            .as_ref()
            .ok_or_else(|| Error::input("`push: true` needs `run --listen` or `serve`"))?
            .open()?;
        // All else that recording.yaml says is about the recorded gaze.
        let settings = self
            .settings
            .clone()
            .or(&Settings { screen: context.manifest().gaze.screen, ..Settings::default() });
        let (scene, mut start) = (context.scene()?, context.start.clone());
        if !context.is_live() {
            context.pace.speed.get_or_insert(1.0);
            start.replay = Some(context.pace.clone());
        }
        let placement = Placement::new(&settings, Space::FRAME_FRACTIONS, None, scene.as_ref(), &start)?;
        Ok(Behaviour::source(live::Live::new(
            live::Arrivals::Pushed(inbox),
            placement,
            start,
            self.wait,
            &settings.timing,
        )))
    }
}

impl Op for Config {
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        if self.push && context.log.as_ref().is_none_or(|_| context.inbox.is_some()) {
            return self.pushed(context);
        }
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
                        live::Arrivals::Text(subscription, parser, self.clock),
                        placement,
                        context.start.clone(),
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
