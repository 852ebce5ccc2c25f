use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::graph::Carries;
use scanpath_io::media::Film;
use scanpath_models::compute::Compute;

use crate::operator::areas::{AreaSource, NodeAreas};
use crate::operator::typed::*;
use crate::operator::waiting::Waiting;
use crate::paint::{Canvas, Trail};
use captions::Captions;
use sound::Soundtrack;

mod captions;
mod privacy;
mod sound;

const CAPTIONS: usize = 1;
const AUDIO: usize = 2;
const LABELS: usize = 3;
/// A label stays this long after its fixation, unless another begins.
const LABEL_LINGERS: Duration = Duration::from_millis(500);

pub struct Overlay {
    size: Size,
    areas: AreaSource,
}

impl Operator for Overlay {
    const NAME: &str = "overlay";
    const ABOUT: &str = "Writes an MP4 of the frames with their heat map, the last second of each viewer's gaze, each \
                         fixation's label from `labels`, the `captions`, and the `audio` or else the sound \
                         that the frames carry. It starts with the first frame, and plays in a browser even \
                         if the run is killed.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let path: PathBuf =
            keys.or("path", "overlay.mp4", "The file to write. A relative path is inside `--out`.");
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mp4")) {
            keys.reject("path", "it must end in `.mp4`");
        }
        let declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]))
            .input(InputPort::new("captions", &[Kind::Captions]).optional())
            .input(InputPort::new("audio", &[Kind::Audio]).optional())
            .input(InputPort::new("labels", &[Kind::Events]).optional());
        let size = keys.or("size", "[1280, 720]", "Larger frames are shrunk to fit in this.");
        let areas: Option<PathBuf> =
            keys.optional("areas", "A file of [areas](areas.md), which are drawn with their names.");
        let declaration = Declaration { areas: areas.clone(), ..declaration.writes(path) };
        (Self { size, areas: areas.into() }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let areas = NodeAreas::open(setup, self, &["areas"], |node| &node.areas)?;
        let inputs = &setup.inputs;
        let most = self.size;
        let has_own_sound = inputs.stream(AUDIO).is_some();
        let carries_sound =
            inputs.stream(0).is_some_and(|frames| frames.carries.contains(&Carries::Attached("audio")));
        let is_redacted = inputs.stream(0).is_some_and(|frames| frames.carries.contains(&Carries::Redacted));
        let has_privacy_settings = inputs.camera.as_ref().is_some_and(|camera| {
            let hiding = &camera.hiding;
            hiding.is_scan
                || hiding.crop.is_some()
                || !hiding.regions.is_empty()
                || camera.logged_crop.is_some()
        });
        let painter = Behaviour::thread(Painter {
            path: setup.outputs.create()?.1,
            most,
            pixel_aspect: inputs.pixel_aspect(),
            compute: inputs.imaging()?.0,
            film: None,
            sound: (has_own_sound || carries_sound).then(Soundtrack::default),
            has_own_sound,
            trail: Trail::default(),
            captions: Captions::default(),
            areas,
            look: None,
            held: None,
            next_check: if is_redacted || has_privacy_settings { Time::MAX } else { Time::MIN },
        });
        if inputs.stream(CAPTIONS).or(inputs.stream(LABELS)).is_none() {
            return Ok(painter);
        }
        // A frame waits for its caption or label until its span has ended and the model has answered.
        let waiting = Waiting::scaled(move |frame| frame.shrunk_for_encoding(most), inputs.imaging()?.0)?;
        Ok(painter.with_stage(0, Behaviour::thread(waiting)))
    }
}

struct Painter {
    path: PathBuf,
    most: Size,
    compute: Arc<dyn Compute>,
    /// The output file, opened at the first frame, with that frame's time and the video's size.
    film: Option<(Film, Time, Size)>,
    sound: Option<Soundtrack>,
    has_own_sound: bool,
    pixel_aspect: f64,
    trail: Trail,
    captions: Captions,
    areas: NodeAreas,
    /// The latest fixation.
    look: Option<Event>,
    /// A frame is drawn when the next comes, by when its sound and any caption that starts with it are known.
    held: Option<Arc<Frame>>,
    /// When to check again whether the video shows a scanner's whole screen.
    next_check: Time,
}

impl Painter {
    fn draw(&mut self, frame: &Frame, until: Time) -> Result<()> {
        if frame.time >= self.next_check {
            self.next_check = frame.time + Duration::from_secs(1);
            if privacy::is_a_whole_scan(frame, &*self.compute)? {
                self.next_check = Time::MAX;
                warn(
                    "unredacted",
                    "the video seems to be a scanner's screen, and any patient's name on it can be read; give its \
                     `video` node or recording.yaml `scan: true` to have its text covered",
                );
            }
        }
        let (film, origin, size) = match &mut self.film {
            Some(film) => film,
            None => {
                // The film's pixels are square.
                let Size { width, height } = frame.picture.size();
                let width = (f64::from(width) * self.pixel_aspect).round().max(1.0) as u32;
                let size = Size::new(width, height).shrunk_for_encoding(self.most);
                self.film.insert((Film::create(&self.path, size, self.sound.is_some())?, frame.time, size))
            }
        };
        let mut canvas = Canvas::heated(frame, *size, &*self.compute)?;
        // Areas and fixations are in fractions of the frame before any crop.
        let shown = frame.picture.size();
        let size = *size;
        let place = |fractions| {
            let Point { x, y } = frame.picture.point_at(fractions);
            [
                x as f32 * size.width as f32 / shown.width as f32,
                y as f32 * size.height as f32 / shown.height as f32,
            ]
        };
        for (name, corners) in
            self.areas.at(frame.time).into_iter().flat_map(|areas| areas.outlines_at(frame.time))
        {
            canvas.draw_area(name, &Vec::from_iter(corners.into_iter().map(place)));
        }
        self.trail.follow(frame);
        canvas.draw_trail(&self.trail);
        if let Some(Event { end, centre, label: Some(Label { text: Some(text), .. }), .. }) = &self.look
            && frame.time < *end + LABEL_LINGERS
        {
            canvas.draw_label(text, centre.map_or([0.0; 2], place));
        }
        canvas.draw_captions(&self.captions.at(frame.time));
        if let Some(sound) = &mut self.sound {
            sound.write(film, *origin, until)?;
        }
        film.add_picture(canvas.rgb, frame.time.since(*origin), until.since(frame.time))
    }
}

impl Processor for Painter {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        match message {
            Message::Caption(caption) => self.captions.push(caption),
            Message::Event(look) => self.look = Some(look),
            Message::Audio(chunk) => {
                if let Some(sound) = &mut self.sound {
                    sound.hear(chunk, self.held.is_some());
                }
            }
            Message::Frame(frame) => {
                if let Some(before) = self.held.replace(frame.clone()) {
                    self.draw(&before, frame.time)?;
                }
                if let Some(sound) = self.sound.as_mut().filter(|_| !self.has_own_sound) {
                    let chunks =
                        frame.attached("audio").flat_map(|(_, chunk)| Audio::try_from(chunk.clone()));
                    chunks.for_each(|chunk| sound.hear(chunk, true));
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
            warn("empty-output", "there were no frames, so no video is written");
            return std::fs::remove_file(&self.path).map_err(|cause| Error::writing(&self.path, cause));
        };
        film.finish()
    }
}

#[test]
fn each_frame_is_in_the_film_at_a_size_that_fits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("overlay.mp4");
    let frames = (0..5).map(|number| (0, Frame::sample(number as u64, number * 40, number * 40 + 40).into()));
    crate::operator::testing::run_to::<Overlay>(
        "size: [64, 64]",
        frames,
        Outputs { path: Some(path.clone()), ..Outputs::default() },
    );
    let film = scanpath_io::media::VideoReader::open(&scanpath_io::media::Input::File(path), false).unwrap();
    assert_eq!((film.size, film.index(|_, _| false).map(|times| times.len())), (Size::new(64, 32), Some(5)));
}
