//! Opens a graph's nodes, and gives the engine its tasks.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use scanpath_engine::clock::run::Clock;
use scanpath_engine::data::{Kind, Message};
use scanpath_engine::engine::{self, Behaviour, Capacity, Controls, Outlet, Output, Task};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::{InputPort, Stream};
use scanpath_io::devices::Connections;
use scanpath_io::formats::areas::Drawing;
use scanpath_io::formats::log::About;
use scanpath_io::formats::study::corrections::Correction;
use scanpath_io::formats::write::unfinished_name;
use scanpath_io::media;
use scanpath_io::recording::{Camera, Origin, Sources, corrections};
use scanpath_models::compute::DeviceChoice;
use scanpath_models::compute::cuda::Gpu;

use super::changes::Changer;
use super::corrections::corrected::{Anchor, Corrected};
use super::corrections::correcting;
use super::ending::{Ended, Files};
use super::privacy::excerpt::Excerpt;
use super::privacy::screening::{self, IsWatched, ScreenedInputs};
use super::request::Request;
use super::sources::{self, Found};
use super::{ongoing, overwrite, pixel_use, privacy_of, replay};
use crate::operator::changing::Receiver;
use crate::operator::declaration::{Ongoing, PixelUse, Supply, WhenSlow};
use crate::operator::definition::{Graph, Node};
use crate::operator::privacy::Privacy;
use crate::operator::setup::{InputStream, Inputs, LazyDevice, Outputs, Pushed, Setup, SourceInput};

pub struct Builder<'a> {
    graph: &'a Graph,
    request: &'a Request,
    controls: Controls,
    /// For each node, whether it runs.
    runs: Vec<bool>,
    given: Option<(Stream, Vec<Message>)>,
    attached: Vec<Task>,
    /// The attached tasks that show pictures to somebody.
    showing: Vec<Showing>,
    /// Whether an attached task reads the pixels of every frame.
    pub watches_frames: bool,
    /// Where clients' messages go, for each source with `push: true` by its name. Only a server sets this.
    pub pushed: Option<BTreeMap<String, Pushed>>,
    /// Whether people may correct the run's results, so that it needs its [`Run::anchors`].
    pub is_correctable: bool,
}

struct Showing {
    task: usize,
    stream: Stream,
    /// `None` if it takes the pixels of every frame.
    is_watched: Option<IsWatched>,
}

/// A run whose inputs, models and outputs are open.
pub struct Run {
    tasks: Vec<Task>,
    files: Files,
    pub controls: Controls,
    /// How many changes the recording's corrections had.
    pub changes: usize,
    /// What corrections of its streams are stored against, by the streams' names.
    pub anchors: BTreeMap<String, Anchor>,
    pub is_live: bool,
    pub takes_pushes: bool,
    pub clock: Clock,
    pub cameras: Vec<Arc<Camera>>,
    /// The areas of the first node that has any, without those that people have drawn.
    pub areas: Vec<Drawing>,
    pub changer: Arc<Changer>,
}

/// What the nodes share while they are opened.
struct Opening<'a> {
    nodes: Vec<(usize, &'a Node)>,
    sources: Sources,
    found: BTreeMap<usize, Found>,
    cameras: BTreeMap<usize, Arc<Camera>>,
    /// The sources for which the recording has no file.
    absent: HashSet<usize>,
    connections: Connections,
    device: LazyDevice,
    privacy: Arc<Privacy>,
    screened: ScreenedInputs,
    /// Each stream of frames that has been screened so far, with the outlet of its screened copy.
    screens: Vec<(Outlet, Outlet)>,
    /// The tasks that correct streams, each with its stream.
    correcting: Vec<(&'a Stream, Behaviour)>,
    /// For each node, the areas that people have drawn for it, and for each run log, what it keeps.
    drawn_areas: BTreeMap<usize, Vec<Correction>>,
    about_logs: BTreeMap<usize, About>,
    /// The nodes that hear of a fixation while it goes on.
    take_ongoing: Vec<usize>,
    /// The changes that each node can take, by its name.
    receivers: BTreeMap<String, Vec<Receiver>>,
    run: Run,
}

fn is_a_log(node: &Node) -> bool {
    matches!(node.op.declaration.pixels, PixelUse::Packets)
}

fn is_pushed(node: &Node) -> bool {
    node.op.declaration.is_pushed()
}

impl<'a> Builder<'a> {
    pub fn new(graph: &'a Graph, request: &'a Request, controls: Controls) -> Self {
        Self {
            graph,
            request,
            controls,
            runs: vec![true; graph.nodes.len()],
            given: None,
            attached: Vec::new(),
            showing: Vec::new(),
            watches_frames: false,
            pushed: None,
            is_correctable: false,
        }
    }

    /// Runs only the nodes that it takes to make `streams`.
    pub fn only<'s>(mut self, streams: impl IntoIterator<Item = &'s Stream>) -> Self {
        self.runs.fill(false);
        for needed in streams.into_iter().map(|stream| self.graph.needed_for(stream)) {
            self.runs.iter_mut().zip(needed).for_each(|(runs, is_needed)| *runs |= is_needed);
        }
        self
    }

    /// Has `stream`, whose node does not run, carry these `messages`, which are in order.
    pub fn with_given(self, stream: &Stream, messages: Vec<Message>) -> Self {
        Self { given: Some((stream.clone(), messages)), ..self }
    }

    /// Adds a task that the summary does not list, and gives its output.
    pub fn attach(
        &mut self,
        name: String,
        behaviour: Behaviour,
        inputs: impl IntoIterator<Item = Outlet>,
    ) -> Outlet {
        self.attached.push(Task::new(name, behaviour, inputs));
        Outlet { node: self.graph.nodes.len() + self.attached.len() - 1, port: 0 }
    }

    /// The same for a task that shows the pictures of `stream` to somebody, always or while it `is_watched`.
    /// It gets them without what their recording hides.
    pub fn attach_showing(
        &mut self,
        name: String,
        behaviour: Behaviour,
        stream: &Stream,
        is_watched: Option<IsWatched>,
    ) {
        self.watches_frames |= is_watched.is_none() && stream.kind == Kind::Frames;
        let task = self.attach(name, behaviour, [stream.into()]).node;
        self.showing.push(Showing { task, stream: stream.clone(), is_watched });
    }

    /// Opens the nodes, which blocks. Inputs are opened first, so that a bad one is reported before a model
    /// is fetched. Outputs appear only when nothing else can keep the run from starting.
    pub fn open(mut self) -> Result<Run> {
        let notices = self.controls.notices.clone();
        let mut opening = notices.reporter(None).during(|| self.prepare())?;
        let excerpt = Excerpt::widen(&opening.nodes, &mut opening.found);
        let idle = |node: &Node| Task::new(node.name.clone(), Behaviour::source(tokio_stream::empty()), []);
        opening.run.tasks = self.graph.nodes.iter().map(idle).chain(self.attached.drain(..)).collect();
        if let Some((stream, messages)) = self.given.take() {
            let mut step = Output::default();
            messages.into_iter().for_each(|message| step.emit_on(stream.port, message));
            let idle = &mut opening.run.tasks[stream.node];
            idle.behaviour = Behaviour::source(tokio_stream::once(Ok(step)));
            idle.outputs = Some(self.graph.nodes[stream.node].outputs.iter().map(|it| it.kind).collect());
        }
        let (mut writers, mut others): (Vec<_>, Vec<_>) =
            opening.nodes.iter().partition(|(_, node)| node.ports.writes.is_some());
        writers.sort_by_key(|(_, node)| is_a_log(node));
        others.sort_by_key(|(_, node)| !node.inputs.is_empty());
        let report_as_node = |node: &Node, work: &mut dyn FnMut() -> Result<()>| {
            let reporter = notices.reporter(Some(&node.name));
            reporter.during(work).map_err(|error| reporter.name_in(error))
        };
        for (_, node) in writers.iter().filter(|(_, node)| !is_a_log(node)) {
            report_as_node(node, &mut || self.refuse_overwriting(node, &opening.sources))?;
        }
        for (index, node) in others.into_iter().chain(writers) {
            report_as_node(node, &mut || self.open_node(index, node, &mut opening))?;
        }
        notices.reporter(None).during(|| self.screen_attached(&mut opening))?;
        excerpt.cut(self.graph.nodes.len(), &mut opening.run.tasks);
        for (stream, behaviour) in opening.correcting {
            put_after(&mut opening.run.tasks, stream, behaviour);
        }
        let changer = Changer::new(self.graph, opening.receivers, notices.clone());
        notices.reporter(None).during(|| {
            let logged = opening.sources.log.as_ref().map_or(Ok(Vec::new()), |log| log.param_changes())?;
            changer.repeat(self.graph, logged.into_iter().chain(self.request.param_changes.clone()))
        })?;
        opening.run.changer = changer;
        opening.run.files.replacements.iter_mut().try_for_each(|file| file.start())?;
        Ok(opening.run)
    }

    /// Decides all that does not depend on how the nodes open.
    fn prepare(&self) -> Result<Opening<'a>> {
        let request = self.request;
        let mut controls = self.controls.clone();
        let sources = Sources::open(request.recording.as_deref(), &request.given, &request.as_of)?;
        let privacy: Arc<Privacy> = privacy_of(self.graph, request)?.into();
        let device = LazyDevice(request.device, Default::default());
        // Even a graph that computes nothing must not seem to have had the GPU that was asked for.
        if matches!(request.device, DeviceChoice::Cuda(_)) {
            device.get()?;
        }
        match request.device {
            DeviceChoice::Cuda(gpu) => media::prefer_hardware_decoders(gpu)?,
            DeviceChoice::Auto if Gpu::driver_version().is_ok() => media::prefer_hardware_decoders(0)?,
            _ => {}
        }
        let nodes =
            Vec::from_iter(self.graph.nodes.iter().enumerate().filter(|(index, _)| self.runs[*index]));
        let with_packets = nodes.iter().any(|(_, node)| is_a_log(node));
        let pushed = || nodes.iter().filter(|(_, node)| is_pushed(node));
        if let Some((_, node)) = pushed().next()
            && self.pushed.is_none()
            && sources.log.is_none()
        {
            let fault = Error::input("`push: true` needs `run --listen` or `serve`");
            return Err(fault.within(format_args!("node `{}`", node.name)));
        }
        // Clients can add to a log's video, but the log of a run whose video they pushed has all that they
        // sent.
        let is_all_logged =
            sources.log.is_some() && pushed().any(|(_, node)| node.is_source_of(Kind::Frames));
        let takes_pushes = self.pushed.is_some() && pushed().count() > 0 && !is_all_logged;
        let found =
            sources::find(&nodes, &sources, request, (with_packets, takes_pushes), &controls.notices)?;
        // Pushed gaze alone follows a replay's clock, as it does beside a recorded video.
        let is_all_pushed = takes_pushes
            && pushed().count() == found.len()
            && pushed().any(|(_, node)| !node.is_source_of(Kind::Gaze));
        let is_live = is_all_pushed || found.values().any(|source| source.is_live);
        let replay = (takes_pushes && !is_live).then(|| {
            controls.pace.speed.get_or_insert(1.0);
            controls.pace.clone()
        });
        let of_frames =
            || nodes.iter().filter(|(_, node)| node.is_source_of(Kind::Frames)).map(|(index, _)| *index);
        let absent = found.iter().filter(|(_, found)| matches!(found.stream.origin, Origin::Absent(_)));
        let absent = absent.map(|(&source, _)| source).collect();
        let cameras = BTreeMap::from_iter(
            of_frames().filter_map(|index| Some((index, found[&index].stream.camera.clone()?))),
        );
        let mut screened = ScreenedInputs::of(self.graph, &self.runs);
        self.showing.iter().for_each(|showing| screened.add_windows(self.graph, &showing.stream));
        // A paced run decodes ahead too, so that no result waits for a seek.
        let is_all_read = self.watches_frames || controls.pace.speed.is_some();
        for (&source, camera) in &cameras {
            if is_all_read || pixel_use::is_every_frame_read(&nodes, source) {
                camera.decode_ahead();
            }
        }

        let corrected = Corrected::new(self.graph, &found, &request.span, &privacy)?;
        let correct = |stream: &'a Stream| {
            match stream.kind {
                Kind::Captions => {
                    correcting::captions(corrected.of_stream(stream), &request.span, controls.stop.clone())
                }
                _ => correcting::labels(corrected.of_stream(stream), &request.span),
            }
            .map(|behaviour| (stream, behaviour))
        };
        let correcting = nodes.iter().flat_map(|(_, node)| &node.outputs).filter_map(correct).collect();
        let drawn_areas = nodes.iter().map(|(index, node)| (*index, corrected.areas_for(node))).collect();
        let logs = nodes.iter().filter(|(_, node)| is_a_log(node));
        let is_early = |node: &Node| match sources.log.as_ref().filter(|_| !takes_pushes) {
            _ if node.op.declaration.ongoing != Ongoing::UsesIfLive => false,
            Some(log) => log.about.labelled_early.contains(&node.name),
            None => is_live || takes_pushes,
        };
        let take_ongoing = ongoing::takers(&nodes, is_early);
        let early = nodes.iter().filter(|(_, node)| is_early(node)).map(|(_, node)| node.name.clone());
        let about = |node| About { labelled_early: early.clone().collect(), ..corrected.about_log(node) };
        let about_logs = logs.map(|(index, node)| (*index, about(node))).collect();

        let mut clock = Clock::new(cameras.len(), replay);
        clock.is_live = is_live;
        let run = Run {
            tasks: Vec::new(),
            files: Files::default(),
            areas: Vec::new(),
            changer: Changer::new(self.graph, BTreeMap::new(), controls.notices.clone()),
            controls,
            changes: sources.corrections.changes,
            anchors: if self.is_correctable { corrected.anchors() } else { BTreeMap::new() },
            is_live,
            takes_pushes,
            clock,
            cameras: cameras.values().cloned().collect(),
        };
        Ok(Opening {
            nodes,
            sources,
            found,
            cameras,
            absent,
            connections: Connections::default(),
            device,
            privacy,
            screened,
            screens: Vec::new(),
            correcting,
            drawn_areas,
            about_logs,
            take_ongoing,
            receivers: BTreeMap::new(),
            run,
        })
    }

    /// Returns the outlet that has the frames of `stream` without what their recording hides. That is the
    /// stream's own outlet if nothing needs hiding.
    fn screen(
        &self,
        stream: &Stream,
        is_watched: Option<IsWatched>,
        opening: &mut Opening,
    ) -> Result<Outlet> {
        let from = Outlet::from(stream);
        let camera = opening.cameras.get(&stream.source);
        let Some(camera) = camera.filter(|camera| screening::is_needed(self.graph, stream, camera)) else {
            return Ok(from);
        };
        if let Some(&(_, screen)) = opening.screens.iter().find(|(screened, _)| *screened == from) {
            return Ok(screen);
        }
        let screen = Outlet { node: opening.run.tasks.len(), port: 0 };
        let behaviour = match is_watched {
            Some(is_watched) => screening::while_watched(camera.clone(), self.request.device, is_watched),
            None => {
                opening.screens.push((from, screen));
                let keeps_views = opening.screened.has_screened_views(stream);
                screening::always(camera, keeps_views, || opening.device.get().cloned())?
            }
        };
        opening.run.tasks.push(Task::new(stream.name.clone(), behaviour, [from]));
        Ok(screen)
    }

    fn screen_attached(&self, opening: &mut Opening) -> Result<()> {
        for Showing { task, stream, is_watched } in &self.showing {
            opening.run.tasks[*task].inputs = vec![Some(self.screen(stream, is_watched.clone(), opening)?)];
        }
        Ok(())
    }

    fn refuse_overwriting(&self, writer: &Node, sources: &Sources) -> Result<()> {
        let given = self.request.given.iter().map(|(_, path)| path).chain(&self.request.recording);
        let named = self.graph.nodes.iter().flat_map(|node| &node.reads).chain(given).map(PathBuf::as_path);
        let inputs = Vec::from_iter(named.chain(self.graph.files()).chain(sources.recording.stream_files()));
        let corrections = self.request.recording.iter().flat_map(|path| corrections::files_of(path));
        let corrections = Vec::from_iter(corrections);
        let output = self.request.out.join(writer.ports.writes.as_deref().unwrap_or(Path::new("")));
        [unfinished_name(&output), output].iter().try_for_each(|output| {
            overwrite::refuse(output, inputs.iter().copied().chain(corrections.iter().map(PathBuf::as_path)))
        })
    }

    fn open_node(&mut self, index: usize, node: &Node, opening: &mut Opening) -> Result<()> {
        let declaration = &node.op.declaration;
        let found = opening.found.remove(&index);
        let span = found.as_ref().map_or(self.request.span.clone(), |found| found.span.clone());
        let camera = opening.cameras.get(&index).cloned();
        let mut behaviour = self.behaviour_of(
            index,
            node,
            found,
            opening.run.clock.for_node(span.clone(), camera.is_some()),
            opening,
        )?;
        if camera.is_some() {
            behaviour = sources::as_camera(behaviour, camera, opening.run.clock.clone());
        }
        let mut inputs = Vec::new();
        for (input, stream) in node.inputs.iter().enumerate() {
            inputs.push(match stream {
                Some(stream) if opening.screened.contains(index, input) => {
                    Some(self.screen(stream, None, opening)?)
                }
                other => other.as_ref().map(Outlet::from),
            });
        }
        let run = &mut opening.run;
        let log = opening.sources.log.as_deref();
        let takes_ongoing = opening.take_ongoing.contains(&index);
        for (input, stage) in std::mem::take(&mut behaviour.stages) {
            let output = Some(Outlet { node: run.tasks.len(), port: 0 });
            let inputs = match input {
                Some(input) => vec![std::mem::replace(&mut inputs[input], output)],
                None => std::mem::replace(&mut inputs, vec![output]),
            };
            run.tasks.push(Task { inputs, takes_ongoing, ..Task::new(node.name.clone(), stage, []) });
        }
        // A replay leaves out what the logged run left out, so that it gives the same results.
        let sheds = match declaration.when_slow {
            WhenSlow::Wait => false,
            WhenSlow::Newest => log.is_none() || run.controls.pace.speed.is_some(),
            WhenSlow::NewestIfLive => run.is_live,
        };
        let shed_before = match log.filter(|_| !sheds && declaration.when_slow != WhenSlow::Wait) {
            Some(log) => replay::shed_by(log, &node.name)?,
            None => HashSet::new(),
        };
        run.tasks[index] = Task {
            inputs,
            outputs: Some(node.outputs.iter().map(|output| output.kind).collect()),
            is_listed: !node.is_implicit,
            sheds,
            takes_ongoing,
            shed_before,
            stops_early: declaration.stops_early && !sheds,
            span,
            gives_notices: matches!(declaration.supply, Supply::Notices),
            ..Task::new(node.name.clone(), behaviour, [])
        };
        Ok(())
    }

    fn behaviour_of(
        &mut self,
        index: usize,
        node: &Node,
        found: Option<Found>,
        clock: Clock,
        opening: &mut Opening,
    ) -> Result<Behaviour> {
        let Opening { nodes, sources, cameras, absent, connections, device, run, take_ongoing, .. } = opening;
        let pushed = self.pushed.as_mut().filter(|_| run.takes_pushes).and_then(|all| all.remove(&node.name));
        let mut source = None;
        if let Some(Found { stream, .. }) = found {
            let log = sources.log.as_deref().filter(|_| pushed.is_none());
            let replayed = log.map(|log| replay::source(log, node, &stream)).transpose()?.flatten();
            if matches!(node.op.declaration.supply, Supply::Nothing)
                && let Some(replayed) = replayed
            {
                return Ok(replayed);
            }
            let with_packets = nodes.iter().any(|(_, node)| is_a_log(node));
            source =
                Some(SourceInput { name: &node.name, stream, replayed, pushed, with_packets, connections });
        }
        let describe = |(port, stream): (&InputPort, &Option<Stream>)| {
            let Stream { name, kind, carries, source, .. } = stream.clone()?;
            let is_absent = absent.contains(&source);
            let source = self.graph.nodes[source].name.clone();
            Some(InputStream { input: port.name, name, kind, carries, is_absent, source })
        };
        let streams = node.ports.inputs.iter().zip(&node.inputs).map(describe).collect();
        let camera = node
            .links()
            .find_map(|(_, input)| cameras.get(&input.source))
            .or(cameras.values().next())
            .cloned();
        let outputs = Outputs {
            path: node.ports.writes.as_ref().map(|path| self.request.out.join(path)),
            is_read_at_window_size: pixel_use::is_read_at_window_size(nodes, index),
            is_read_in_detail: pixel_use::is_read_in_detail(nodes, index),
            is_read_ongoing: ongoing::is_read_by(nodes, index, take_ongoing),
            ..Outputs::default()
        };
        let inputs = Inputs {
            streams,
            camera,
            recording: Some(sources),
            device,
            source,
            notices: &self.controls.notices,
            stop: self.controls.stop.clone(),
            privacy: opening.privacy.clone(),
            drawn_areas: opening.drawn_areas.remove(&index).unwrap_or_default(),
            has_ongoing: take_ongoing.contains(&index),
            about: opening.about_logs.remove(&index).unwrap_or_default(),
        };
        let mut setup = Setup { name: &node.name, inputs, clock, outputs, receivers: Vec::new() };
        let behaviour = (node.op.open)(&mut setup)?;
        opening.receivers.insert(node.name.clone(), setup.receivers);
        let Outputs { path, mut created, closer, areas, .. } = setup.outputs;
        if run.areas.is_empty() {
            run.areas = areas;
        }
        run.files.logs.extend(path.clone().filter(|_| is_a_log(node)));
        run.files.paths.extend(path);
        run.files.replacements.extend(created.take());
        run.files.closers.extend(closer);
        Ok(behaviour)
    }
}

/// Inserts `behaviour` as a task between `stream` and all of its readers.
fn put_after(tasks: &mut Vec<Task>, stream: &Stream, behaviour: Behaviour) {
    let from = Outlet::from(stream);
    let to = Outlet { node: tasks.len(), port: 0 };
    let inputs = tasks.iter_mut().flat_map(|task| task.inputs.iter_mut().flatten());
    inputs.filter(|input| **input == from).for_each(|input| *input = to);
    tasks.push(Task::new(stream.name.clone(), behaviour, [from]));
}

impl Run {
    /// Whether its input has no end of its own, so that a stop is how it finishes.
    pub fn is_endless(&self) -> bool {
        self.is_live || (self.takes_pushes && self.cameras.is_empty())
    }

    /// Runs the tasks, and then ends the files.
    pub async fn execute(self) -> Ended {
        let capacity = if self.is_live { Capacity::LIVE } else { Capacity::USUAL };
        let reporter = self.controls.notices.reporter(None);
        let is_endless = self.is_endless();
        let summary = engine::run(self.tasks, capacity, self.controls).await;
        reporter.during(|| self.files.end(summary, is_endless))
    }
}
