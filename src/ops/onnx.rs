use std::path::PathBuf;
use std::sync::Arc;

use scanpath_engine::graph::Carries;
use scanpath_models::imported::{ImportedModel, Inputs as ModelInputs, Sample, Scaling, Signature};
use scanpath_models::runtime::models_use_the_gpu;

use super::label::{Pairing, subject_of};
use crate::operator::declaration::PixelUse;
use crate::operator::typed::*;
use crate::operator::waiting::Waiting;
use framing::Framing;
use reading::{Gives, Reading, Seen};

mod framing;
mod reading;

const FIXATIONS: usize = 1;
/// How many frames, fixations or windows a GPU gets at once, unless the run is live.
const GPU_BATCH: usize = 16;

pub struct OwnModel {
    path: PathBuf,
    /// `None` after a fault that has been reported.
    model: Option<(ModelInputs, Scaling)>,
    framing: Framing,
    reading: Reading,
}

impl Operator for OwnModel {
    const NAME: &str = "onnx";
    const ABOUT: &str = "Runs an ONNX model of your own on each frame, on each window, or on the square around \
                         each of the `fixations`. In a live run, only the newest waits for the model, and the \
                         others are counted as dropped. See [Your own model](own-models.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let path: Option<PathBuf> = keys.required("model", "The ONNX file.");
        let described = path.as_deref().and_then(|path| {
            let read = Signature::read(path).and_then(|it| Ok((ModelInputs::of(&it.inputs)?, it.outputs)));
            read.map_err(|fault| keys.reject("model", &fault)).ok()
        });
        let (inputs, outputs) = described.unzip();
        let scaling = read_scaling(keys, inputs.as_ref());
        let has_fixations = keys.has_input("fixations");
        let framing = Framing::read(keys, has_fixations);
        let reading = Reading::read(keys, outputs.as_deref());

        let takes_clips = inputs.as_ref().is_some_and(ModelInputs::takes_clips);
        let takes_maps = inputs.as_ref().is_some_and(|inputs| inputs.maps.is_some());
        if takes_maps && !framing.is_whole() {
            keys.reject("model", "its `maps` are of whole frames, so it takes no `fixations` and no `fit`");
        } else if takes_clips && (has_fixations || reading.gives == Gives::Boxes) {
            keys.reject("model", "it takes clips, so it can be given no `fixations`, and gives no boxes");
        }
        let accepts: &[Kind] = match takes_clips {
            true => &[Kind::Windows],
            false if has_fixations || reading.gives == Gives::Boxes => &[Kind::Frames],
            false => &[Kind::Frames, Kind::Windows],
        };
        let frames =
            InputPort { needs: takes_maps.then_some(Carries::Map), ..InputPort::new("frames", accepts) };
        let fixations = InputPort { prefers: Some("table"), ..InputPort::new("fixations", &[Kind::Events]) };
        let declaration = Declaration {
            // Plain values may be the picture itself.
            gives_pictures_out: reading.gives == Gives::Values,
            ..Declaration::new().input(frames).input(fixations.optional()).output(Kind::Records)
        };
        let declaration = declaration.pixels(PixelUse::Detail).when_slow(WhenSlow::NewestIfLive);
        let node = Self { path: path.unwrap_or_default(), model: inputs.zip(scaling), framing, reading };
        (node, declaration.runs_a_model().stops_early())
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let (inputs, scaling) = self.model.clone().expect("the graph has been checked");
        let device = setup.inputs.device.get()?;
        let has_fixations = setup.inputs.stream(FIXATIONS).is_some();
        let first = setup.inputs.stream(0).expect("it is required");
        if inputs.maps.is_some() && !first.carries.contains(&Carries::Map) {
            return Err(Error::input(
                "the model takes `maps`; put an `attention` or `saliency` node before it",
            ));
        }
        if let Some(camera) =
            setup.inputs.camera.as_ref().filter(|_| first.kind == Kind::Frames && !has_fixations)
        {
            camera.decode_ahead();
        }
        let running = Behaviour::thread(Running {
            model: ImportedModel::load(&self.path, inputs, scaling, device)?,
            imaging: setup.inputs.imaging()?,
            size: scaling.size,
            framing: self.framing,
            reading: self.reading.clone(),
            changes: setup.changing(&["threshold", "top"], |new: &Self| Ok(new.reading.clone())),
            has_fixations,
            batch: if models_use_the_gpu(device) && !setup.clock.is_live { GPU_BATCH } else { 1 },
            subjects: Vec::new(),
            samples: Vec::new(),
        });
        if !has_fixations {
            return Ok(running);
        }
        let mut pairing = Pairing::new(setup.name, Default::default(), true);
        pairing.has_pauses = setup.inputs.slides().is_some();
        let waiting = Behaviour::thread(Waiting::whole()?);
        Ok(running.with_stage(0, waiting).with_joining_stage(Behaviour::thread(pairing)))
    }
}

/// `None` if the size is unknown, which has then been reported.
fn read_scaling(keys: &mut Keys, inputs: Option<&ModelInputs>) -> Option<Scaling> {
    let given: Option<Size> =
        keys.optional("size", "The size of its pictures, if the file leaves that open.");
    let mut per_colour = |name, default, about| match keys.or::<Vec<f64>>(name, default, about)[..] {
        [grey] => [grey as f32; 3],
        [red, green, blue] => [red, green, blue].map(|value| value as f32),
        _ => {
            keys.reject(name, "write one number, or three for red, green and blue");
            [1.0; 3]
        }
    };
    let about = "What is taken from red, green and blue, which go from 0 to 1. Most ImageNet models need `[0.485, \
                 0.456, 0.406]`.";
    let mean = per_colour("mean", "[0]", about);
    let std = per_colour("std", "[1]", "What they are then divided by, such as `[0.229, 0.224, 0.225]`.");
    if std.iter().any(|&std| std <= 0.0) {
        keys.reject("std", "it must be above 0");
    }
    let inputs = inputs?;
    let pictures = &inputs.pictures;
    let size = match (inputs.size_of(pictures), given) {
        (Some(own), Some(given)) if own != given => Err(format!("the model takes {own}, as {pictures}")),
        (own, given) => {
            own.or(given).ok_or_else(|| format!("it is needed, since the model takes {pictures}"))
        }
    };
    Some(Scaling { size: size.map_err(|fault| keys.reject("size", &fault)).ok()?, mean, std })
}

/// A frame, a fixation or a window that waits for its batch.
struct Subject {
    span: std::ops::Range<Time>,
    /// What its records begin with.
    fields: Fields,
    /// How many samples it has. A fixation that was not seen has none.
    samples: usize,
    /// What the model saw of its first picture.
    seen: Option<Seen>,
}

struct Running {
    model: ImportedModel,
    imaging: Imaging,
    size: Size,
    framing: Framing,
    reading: Reading,
    changes: Changing<Reading>,
    has_fixations: bool,
    batch: usize,
    subjects: Vec<Subject>,
    samples: Vec<Sample>,
}

fn place_of(fixation: &Event) -> Fields {
    let (x, y) = fixation.centre.map(|[x, y]| (x, y)).unzip();
    Fields::from_iter([("x".to_owned(), x.into()), ("y".to_owned(), y.into())])
}

impl Running {
    /// Prepares the `pictures` of one subject: as one clip, or else one by one.
    fn add(
        &mut self,
        subject: Subject,
        pictures: &[&Picture],
        at: Option<Point>,
        maps: Vec<f32>,
    ) -> Result<()> {
        let view = |picture: &Picture| self.framing.view(picture.size(), at, self.size);
        let views = Vec::from_iter(pictures.iter().map(|&picture| (picture, view(picture))));
        let frames = if self.model.inputs.takes_clips() { views.len() } else { 1 };
        let map_values = maps.len() / views.len() * frames;
        for (index, clip) in views.chunks(frames).enumerate() {
            self.samples.push(self.model.prepare(clip, maps[index * map_values..][..map_values].to_vec())?);
        }
        let seen = views.first().map(|(picture, view)| Seen {
            place: picture.place,
            size: picture.size(),
            view: *view,
        });
        self.subjects.push(Subject { samples: views.len() / frames, seen, ..subject });
        Ok(())
    }

    fn answer(&mut self, out: &mut Output) -> Result<()> {
        let results = self.model.run(&std::mem::take(&mut self.samples))?;
        let mut results = &results[..];
        for Subject { span, fields, samples, seen } in self.subjects.drain(..) {
            if let Some(new) = self.changes.due(span.start) {
                self.reading = new;
            }
            let own = results.split_off(..samples).expect("each sample has a result");
            for row in self.reading.rows(own, seen.as_ref(), self.size).map_err(Error::input)? {
                let all = fields.clone().into_iter().chain(row).collect();
                out.emit(Record::new(span.clone(), all).map_err(Error::input)?);
            }
        }
        Ok(())
    }
}

impl Processor for Running {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let subject = Subject { span: message.span(), fields: Fields::new(), samples: 0, seen: None };
        let map_size = self.model.map_size();
        match message {
            Message::Event(unseen) => self.subjects.push(Subject { fields: place_of(&unseen), ..subject }),
            Message::Frame(question) if self.has_fixations => {
                let (fixation, sighting) = subject_of(&question);
                let subject = Subject { fields: place_of(&fixation), ..subject };
                self.add(subject, &[&sighting.middle.picture], Some(sighting.middle.at), Vec::new())?;
            }
            Message::Frame(frame) => {
                let frame = Arc::unwrap_or_clone(frame);
                let maps = map_size.map(|size| self.imaging.maps(std::slice::from_ref(&frame), size));
                self.add(subject, &[&frame.picture], None, maps.transpose()?.unwrap_or_default())?;
            }
            Message::Window(window) => {
                let maps = map_size.map(|size| self.imaging.window_maps(&window, size));
                let pictures = Vec::from_iter(window.frames.iter().map(|frame| &frame.picture));
                self.add(subject, &pictures, None, maps.transpose()?.unwrap_or_default())?;
            }
            _ => unreachable!("the graph's check lets no other kind in"),
        }
        if self.subjects.len() >= self.batch { self.answer(out) } else { Ok(()) }
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        out.advance(self.subjects.first().map_or(bound, |subject| subject.span.start));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.answer(out)
    }
}
