//! Covers what a recording hides, before any node writes or serves its pictures: all that is outside its
//! crop, and the text of a scan. Models and measurements get the pictures as they are.

use std::collections::HashSet;
use std::sync::Arc;

use scanpath_engine::data::{Frame, Kind, Picture, Time};
use scanpath_engine::engine::{Behaviour, Output, Processor};
use scanpath_engine::error::Result;
use scanpath_engine::graph::Stream;
use scanpath_engine::notices;
use scanpath_io::recording::Camera;
use scanpath_models::compute::{Device, DeviceChoice};

use crate::operator::declaration::PixelUse;
use crate::operator::definition::Graph;
use crate::ops::{Covering, open_detector};

/// Whether anybody looks at the pictures now.
pub type IsWatched = Arc<dyn Fn() -> bool + Send + Sync>;

/// The inputs that are screened, each as its node and its number.
#[derive(Default)]
pub struct ScreenedInputs {
    inputs: HashSet<(usize, usize)>,
    /// The nodes before which the other cameras' frames, which `align` gives to frames, have been screened.
    with_screened_views: HashSet<usize>,
}

impl ScreenedInputs {
    /// Finds the inputs to screen, among the nodes for which `runs` is true.
    pub fn of(graph: &Graph, runs: &[bool]) -> Self {
        let mut screened = Self::default();
        for (index, node) in graph.nodes.iter().enumerate().filter(|(index, _)| runs[*index]) {
            match node.op.declaration.pixels {
                _ if node.op.declaration.redraws => {
                    screened.add_inputs(graph, index);
                    screened.add_views(graph, index);
                }
                _ if !node.op.declaration.gives_pictures_out => {}
                PixelUse::Nothing => {}
                PixelUse::AtWindowSize => {
                    node.links().for_each(|(_, stream)| screened.add_windows(graph, stream))
                }
                _ => screened.add_inputs(graph, index),
            }
        }
        screened
    }

    fn add_inputs(&mut self, graph: &Graph, node: usize) {
        for (input, stream) in graph.nodes[node].inputs.iter().enumerate() {
            match stream {
                Some(stream) if self.inputs.insert((node, input)) => self.add_windows(graph, stream),
                _ => {}
            }
        }
    }

    fn add_views(&mut self, graph: &Graph, node: usize) {
        if !self.with_screened_views.insert(node) {
            return;
        }
        let inputs = graph.nodes[node].inputs.iter().enumerate();
        let linked = inputs.filter_map(|(input, stream)| Some((input, stream.as_ref()?)));
        for ((input, stream), (name, _)) in linked.zip(graph.nodes[node].links()) {
            if name == "views" {
                self.inputs.insert((node, input));
            }
            self.add_views(graph, stream.node);
        }
    }

    pub fn has_screened_views(&self, stream: &Stream) -> bool {
        self.with_screened_views.contains(&stream.node)
    }

    /// A window's pictures are too small to find text in, so they are screened before they go into it.
    pub fn add_windows(&mut self, graph: &Graph, stream: &Stream) {
        if stream.kind == Kind::Windows {
            self.add_inputs(graph, stream.node);
        }
    }

    pub fn contains(&self, node: usize, input: usize) -> bool {
        self.inputs.contains(&(node, input))
    }
}

/// Whether the frames of `stream`, which are from `camera`, may show anything that must not get out.
pub fn is_needed(graph: &Graph, stream: &Stream, camera: &Camera) -> bool {
    let is_uncropped = camera.hiding.crop.is_some() && !graph.is_cropped(stream);
    let was_screened = graph.passed(stream).into_iter().any(|node| graph.nodes[node].op.declaration.redraws);
    stream.kind == Kind::Frames && !was_screened && (is_uncropped || camera.hiding.covers_text())
}

fn covering(camera: &Arc<Camera>, device: impl FnOnce() -> Result<Device>) -> Result<Covering> {
    let detector = camera.hiding.covers_text().then(|| open_detector(&device()?)).transpose()?;
    let camera = camera.clone();
    // A picture that a node has cropped shows what the graph's author chose.
    let outside_the_crop = move |picture: &Picture| match camera.hiding.crop {
        Some(crop) if picture.place.is_whole() && !picture.place.is_reference => {
            Ok(camera.part_of(picture, crop)?.surroundings(picture.size()))
        }
        _ => Ok(Vec::new()),
    };
    Ok(Covering::new(outside_the_crop, detector))
}

/// Screens every frame. Unless it `keeps_views`, they lose other cameras' pixels.
pub fn always(
    camera: &Arc<Camera>,
    keeps_views: bool,
    device: impl FnOnce() -> Result<Device>,
) -> Result<Behaviour> {
    if camera.hiding.covers_text() {
        camera.decode_ahead();
        notices::note(
            "text-covered",
            "the scan's text is covered in what is written; `keep_text: true` keeps it",
        );
    }
    let mut covering = covering(camera, device)?;
    covering.keeps_views = keeps_views;
    Ok(Behaviour::thread(covering))
}

/// Screens frames while they are watched, and otherwise passes them on without their pixels.
pub fn while_watched(camera: Arc<Camera>, device: DeviceChoice, is_watched: IsWatched) -> Behaviour {
    Behaviour::thread(WhileWatched { camera, device, is_watched, covering: None, has_failed: false })
}

struct WhileWatched {
    camera: Arc<Camera>,
    device: DeviceChoice,
    is_watched: IsWatched,
    covering: Option<Covering>,
    /// Whether the text detector failed to load. A watcher then gets no pictures, but must not end the run.
    has_failed: bool,
}

impl Processor for WhileWatched {
    type Input = Arc<Frame>;

    fn message(&mut self, input: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        if !(self.is_watched)() {
            self.finish(out)?;
        } else if self.covering.is_none() && !self.has_failed {
            let opened = covering(&self.camera, || Device::open(self.device));
            if let Err(error) = &opened {
                notices::warn(
                    "pictures-withheld",
                    format_args!("the scan's text cannot be covered: {error}"),
                );
            }
            self.has_failed = opened.is_err();
            self.covering = opened.ok();
        }
        match &mut self.covering {
            Some(covering) => return covering.message(input, frame, out),
            None => out.emit(frame.kept_as(frame.picture.without_pixels())),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        match &mut self.covering {
            Some(covering) => return covering.advance(bound, out),
            None => out.advance(bound),
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.covering.take().map_or(Ok(()), |mut covering| covering.finish(out))
    }
}
