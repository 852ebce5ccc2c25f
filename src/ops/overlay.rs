use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use super::window::Spool;
use super::{Configured, Context, Node, Op};
use crate::compute::Compute;
use crate::config::Keys;
use crate::data::{Caption, Frame, Kind, Message, Size, Time};
use crate::engine::{Behaviour, Operator, Output};
use crate::error::{Error, Result};
use crate::formats::write;
use crate::graph::{Carries, InputPort, OpKind, Ports};
use crate::media::Film;
use crate::paint::{Canvas, Trail};
use crate::report;
use sound::Soundtrack;

mod sound;

pub const OP: super::Kind = OpKind {
    name: "overlay",
    about: "Writes an MP4 of the frames with their heat map, the last second of gaze, the `captions`, and the `audio` or else the sound \
            that the frames carry. It starts with the first frame, and plays in a browser even if the run is killed.",
    configure,
};

const CAPTIONS: usize = 1;
const AUDIO: usize = 2;

struct Config {
    path: PathBuf,
    size: Size,
}

fn configure(keys: &mut Keys) -> Configured {
    let path: PathBuf =
        keys.or("path", "overlay.mp4", "The file to write. A relative path is inside `--out`.");
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mp4")) {
        keys.reject("path", "it must end in `.mp4`");
    }
    let size = keys.or("size", "[1280, 720]", "Larger frames are shrunk to fit in this.");
    let inputs = vec![
        InputPort::new("frames", &[Kind::Frames]),
        InputPort::new("captions", &[Kind::Captions]).optional(),
        InputPort::new("audio", &[Kind::Audio]).optional(),
    ];
    (Ports { inputs, writes: Some(path.clone()), ..Ports::default() }, Box::new(Config { path, size }))
}

/// As large as fits in `most` but no larger than `frame`, with sides that an encoder takes.
fn fitted(frame: Size, most: Size) -> Size {
    let Size { width, height } = frame.shrunk_to_fit(most);
    Size::new((width / 4 * 4).max(16), (height / 2 * 2).max(16))
}

impl Op for Config {
    fn open(&self, node: &Node, context: &mut Context) -> Result<Behaviour> {
        let path = context.output_path(&self.path);
        context.outputs.push(path.clone());
        write::create(&path).map_err(|cause| Error::writing(&path, cause))?;
        let has_own_sound = node.inputs[AUDIO].is_some();
        let carries_sound =
            node.inputs[0].iter().any(|frames| frames.stream_type.carries.contains(&Carries::Audio));
        Ok(Behaviour::operator(Overlay {
            path,
            most: self.size,
            compute: context.device()?.compute,
            film: None,
            sound: (has_own_sound || carries_sound).then(Soundtrack::default),
            has_own_sound,
            trail: Trail::default(),
            captions: VecDeque::new(),
            held: None,
        }))
    }

    /// A frame waits for its caption until the window has ended and the model has spoken.
    fn stage(&self, node: &Node, input: usize, context: &mut Context) -> Result<Option<Behaviour>> {
        let most = self.size;
        let spool = |compute| Behaviour::operator(Spool::new(move |frame| fitted(frame, most), compute));
        (input == 0 && node.inputs[CAPTIONS].is_some())
            .then(|| Ok(spool(context.device()?.compute)))
            .transpose()
    }
}

struct Overlay {
    path: PathBuf,
    most: Size,
    compute: Arc<dyn Compute>,
    /// From the first frame on, with that frame's time and the size that it set.
    film: Option<(Film, Time, Size)>,
    sound: Option<Soundtrack>,
    has_own_sound: bool,
    trail: Trail,
    captions: VecDeque<Arc<Caption>>,
    /// A frame is drawn when the next comes, by when its sound and any caption that starts with it are known.
    held: Option<Arc<Frame>>,
}

impl Overlay {
    fn draw(&mut self, frame: &Frame, until: Time) -> Result<()> {
        let (film, origin, size) = match &mut self.film {
            Some(film) => film,
            None => {
                let size = fitted(frame.picture.size(), self.most);
                self.film.insert((Film::create(&self.path, size, self.sound.is_some())?, frame.time, size))
            }
        };
        let mut canvas = Canvas::heated(frame, *size, &*self.compute)?;
        self.trail.follow(frame);
        canvas.draw_trail(&self.trail);
        self.captions.retain(|caption| caption.end > frame.time);
        if let Some(caption) = self.captions.iter().rfind(|caption| caption.start <= frame.time) {
            canvas.draw_caption(&caption.text);
        }
        if let Some(sound) = &mut self.sound {
            sound.write(film, *origin, until)?;
        }
        film.add_picture(canvas.rgb, frame.time.since(*origin), until.since(frame.time))
    }
}

impl Operator for Overlay {
    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        match message {
            Message::Caption(caption) => self.captions.push_back(caption),
            Message::Audio(chunk) => {
                self.sound.iter_mut().for_each(|sound| sound.hear(chunk.clone(), self.held.is_some()))
            }
            Message::Frame(frame) => {
                if let Some(before) = self.held.replace(frame.clone()) {
                    self.draw(&before, frame.time)?;
                }
                if let Some(sound) = self.sound.as_mut().filter(|_| !self.has_own_sound) {
                    frame
                        .audio
                        .iter()
                        .flat_map(|chunks| &**chunks)
                        .for_each(|chunk| sound.hear(chunk.clone(), true));
                }
            }
            _ => unreachable!("the graph check lets nothing else in"),
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        if let Some(last) = self.held.take() {
            self.draw(&last, last.end)?;
        }
        let Some((film, ..)) = self.film.take() else {
            report::warn(format_args!("there were no frames, so {} is not written", self.path.display()));
            return std::fs::remove_file(&self.path).map_err(|cause| Error::writing(&self.path, cause));
        };
        film.finish()
    }

    fn blocks(&self) -> bool {
        true
    }
}
