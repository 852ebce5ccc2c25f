//! Opens a graph's nodes, and gives the engine its tasks.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::excerpt::Excerpt;
use super::request::Request;
use super::sources::{self, Found};
use super::{demand, overwrite, replay};
use crate::compute::DeviceChoice;
use crate::compute::cuda::Gpu;
use crate::data::Kind;
use crate::devices::Connections;
use crate::engine::{self, Behaviour, Capacity, Controls, Outlet, Summary, Task};
use crate::error::{Error, Result};
use crate::formats::write::Replacement;
use crate::graph::{InputPort, Stream};
use crate::media::{self, Demand};
use crate::operator::clock::Clock;
use crate::operator::declaration::{PixelUse, Supply, WhenSlow};
use crate::operator::definition::{Graph, Node};
use crate::operator::setup::{Closer, InputStream, Inputs, LazyDevice, Outputs, Pushed, Setup, SourceInput};
use crate::recording::{Camera, Sources};

impl From<&Stream> for Outlet {
    fn from(stream: &Stream) -> Self {
        Self { node: stream.node, port: stream.port }
    }
}

pub struct Builder<'a> {
    graph: &'a Graph,
    request: &'a Request,
    controls: Controls,
    /// For each node, whether it runs.
    runs: Vec<bool>,
    attached: Vec<Task>,
    /// Whether an attached task looks at the pixels of any frame, so that none may be left undecoded.
    pub watches_frames: bool,
    /// For a task that looks at them only at times: whether it does now.
    pub is_watching: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// Only a server has this: for each source with `push: true`, by its name, where clients' messages go.
    pub pushed: Option<BTreeMap<String, Pushed>>,
}

/// A run whose inputs, models and outputs are open.
pub struct Run {
    tasks: Vec<Task>,
    closers: Vec<Closer>,
    /// Its files, which no other run can write while these are open.
    locks: Vec<File>,
    pub controls: Controls,
    /// The files that it writes.
    pub outputs: Vec<PathBuf>,
    pub is_live: bool,
    pub takes_pushes: bool,
    pub clock: Clock,
    pub cameras: Vec<Arc<Camera>>,
}

/// What the nodes share while they are opened.
struct Opening<'a> {
    nodes: Vec<(usize, &'a Node)>,
    sources: Sources,
    found: BTreeMap<usize, Found>,
    cameras: BTreeMap<usize, Arc<Camera>>,
    /// For each camera of which only some frames are looked at.
    demands: BTreeMap<usize, Demand>,
    connections: Connections,
    device: LazyDevice,
    created: Vec<Replacement>,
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
        let runs = vec![true; graph.nodes.len()];
        let (attached, watches_frames, is_watching, pushed) = Default::default();
        Self { graph, request, controls, runs, attached, watches_frames, is_watching, pushed }
    }

    /// Runs only the nodes that it takes to make `stream`.
    pub fn only(self, stream: &Stream) -> Self {
        Self { runs: self.graph.needed_for(stream), ..self }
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

    /// It blocks. Inputs are opened first, so that a bad one is reported before a model is fetched.
    /// Outputs replace those of an earlier run only when nothing else can keep this one from starting.
    pub fn open(mut self) -> Result<Run> {
        let notices = self.controls.notices.clone();
        let mut opening = notices.reporter(None).during(|| self.prepare())?;
        let excerpt = Excerpt::widen(&opening.nodes, &mut opening.found);
        let idle = |node: &Node| Task::new(node.name.clone(), Behaviour::source(tokio_stream::empty()), []);
        opening.run.tasks = self.graph.nodes.iter().map(idle).chain(self.attached.drain(..)).collect();
        let (mut writers, mut others): (Vec<_>, Vec<_>) =
            opening.nodes.iter().partition(|(_, node)| node.ports.writes.is_some());
        writers.sort_by_key(|(_, node)| is_a_log(node));
        others.sort_by_key(|(_, node)| !node.inputs.is_empty());
        let in_its_name = |node: &Node, work: &mut dyn FnMut() -> Result<()>| {
            let reporter = notices.reporter(Some(&node.name));
            reporter.during(work).map_err(|error| reporter.name_in(error))
        };
        for (_, node) in writers.iter().filter(|(_, node)| !is_a_log(node)) {
            in_its_name(node, &mut || self.refuse_overwriting(node, &opening.sources))?;
        }
        for (index, node) in others.into_iter().chain(writers) {
            in_its_name(node, &mut || self.open_node(index, node, &mut opening))?;
        }
        excerpt.cut(self.graph.nodes.len(), &mut opening.run.tasks);
        opening.run.locks =
            opening.created.into_iter().map(Replacement::put_in_place).collect::<Result<_>>()?;
        Ok(opening.run)
    }

    /// Decides all that does not depend on how the nodes open.
    fn prepare(&self) -> Result<Opening<'a>> {
        let (request, mut controls) = (self.request, self.controls.clone());
        let sources =
            Sources::open(request.recording.as_deref(), &request.given, request.manifest.as_deref())?;
        let device = LazyDevice(request.device, Default::default());
        // Even a graph that computes nothing must not seem to have had the GPU that was asked for.
        if matches!(request.device, DeviceChoice::Cuda(_)) {
            device.get()?;
        }
        match request.device {
            DeviceChoice::Cuda(card) => media::prefer_hardware_decoders(card)?,
            DeviceChoice::Auto if Gpu::detect().is_ok() => media::prefer_hardware_decoders(0)?,
            _ => {}
        }
        let nodes =
            Vec::from_iter(self.graph.nodes.iter().enumerate().filter(|(index, _)| self.runs[*index]));
        let with_packets = nodes.iter().any(|(_, node)| is_a_log(node));
        let pushed = || nodes.iter().filter(|(_, node)| is_pushed(node));
        if pushed().count() > 0 && self.pushed.is_none() && sources.log.is_none() {
            let fault = Error::input("`push: true` needs `run --listen` or `serve`");
            return Err(pushed()
                .take(1)
                .fold(fault, |fault, (_, node)| fault.within(format_args!("node `{}`", node.name))));
        }
        // Clients can add to a log's video, but the log of a run whose video they pushed has all that they sent.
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
        let cameras = BTreeMap::from_iter(
            of_frames().filter_map(|index| Some((index, found[&index].stream.camera.clone()?))),
        );
        let may_skip = !self.watches_frames && controls.pace.speed.is_none();
        let demand = |index| Some((index, demand::frames(&nodes, &found, index, self.is_watching.clone())?));
        let demands = of_frames().filter(|_| may_skip).filter_map(demand).collect();
        let mut clock = Clock::new(cameras.len(), replay);
        clock.is_live = is_live;
        let (tasks, closers, locks, outputs, connections, created) = Default::default();
        let run = Run {
            tasks,
            closers,
            locks,
            controls,
            outputs,
            is_live,
            takes_pushes,
            clock,
            cameras: cameras.values().cloned().collect(),
        };
        Ok(Opening { nodes, sources, found, cameras, demands, connections, device, created, run })
    }

    fn refuse_overwriting(&self, writer: &Node, sources: &Sources) -> Result<()> {
        let given = self.request.given.iter().map(|(_, path)| path).chain(&self.request.recording);
        let named = self.graph.nodes.iter().flat_map(|node| &node.reads).chain(given).map(PathBuf::as_path);
        let inputs = named.chain(self.graph.files()).chain(sources.recording.stream_files());
        overwrite::refuse(
            &self.request.out.join(writer.ports.writes.as_deref().unwrap_or(Path::new(""))),
            inputs,
        )
    }

    fn open_node(&mut self, index: usize, node: &Node, opening: &mut Opening) -> Result<()> {
        let (declaration, found) = (&node.op.declaration, opening.found.remove(&index));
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
        let (run, log) = (&mut opening.run, opening.sources.log.as_deref());
        let mut inputs = Vec::from_iter(node.inputs.iter().map(|input| input.as_ref().map(Outlet::from)));
        for (input, stage) in std::mem::take(&mut behaviour.stages) {
            let output = Some(Outlet { node: run.tasks.len(), port: 0 });
            let inputs = match input {
                Some(input) => vec![std::mem::replace(&mut inputs[input], output)],
                None => std::mem::replace(&mut inputs, vec![output]),
            };
            run.tasks.push(Task { inputs, ..Task::new(node.name.clone(), stage, []) });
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
            shed_before,
            stops_early: declaration.stops_early,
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
        let Opening { nodes, sources, cameras, demands, connections, device, created, run, .. } = opening;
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
            source = Some(SourceInput {
                name: &node.name,
                stream,
                replayed,
                pushed,
                demand: demands.remove(&index),
                with_packets,
                connections,
            });
        }
        let describe = |(port, stream): (&InputPort, &Option<Stream>)| {
            let Stream { name, kind, carries, .. } = stream.clone()?;
            Some(InputStream { input: port.name, name, kind, carries })
        };
        let streams = node.ports.inputs.iter().zip(&node.inputs).map(describe).collect();
        let camera = node.links().next().and_then(|(_, first)| cameras.get(&first.source)).cloned();
        let outputs = Outputs {
            path: node.ports.writes.as_ref().map(|path| self.request.out.join(path)),
            created: Default::default(),
            closer: None,
            is_read_at_window_size: demand::is_read_at_window_size(nodes, index),
            is_read_in_detail: demand::is_read_in_detail(nodes, index),
        };
        let (notices, stop) = (&self.controls.notices, self.controls.stop.clone());
        let inputs = Inputs { streams, camera, device, source, notices, stop };
        let mut setup = Setup { name: &node.name, inputs, clock, outputs };
        let behaviour = (node.op.open)(&mut setup)?;
        run.outputs.extend(setup.outputs.path);
        created.extend(setup.outputs.created.take());
        run.closers.extend(setup.outputs.closer);
        Ok(behaviour)
    }
}

impl Run {
    /// Runs the tasks, and then closes any run logs.
    pub async fn execute(self) -> Summary {
        let capacity = if self.is_live { Capacity::LIVE } else { Capacity::USUAL };
        let mut summary = engine::run(self.tasks, capacity, self.controls).await;
        let closed = self.closers.into_iter().map(|close| close()).fold(Ok(()), Result::and);
        drop(self.locks);
        if summary.errors.is_empty() {
            summary.errors.extend(closed.err());
        }
        summary
    }
}
