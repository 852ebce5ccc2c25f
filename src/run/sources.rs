//! Finds the streams of a run's sources, and the part of each that is run.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use scanpath_engine::clock::run::Clock;
use scanpath_engine::data::{Kind, Message, Time};
use scanpath_engine::engine::Behaviour;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::{self, Notices};
use scanpath_io::media::{Input, check_description};
use scanpath_io::recording::{Camera, Located, Origin, Sources, StreamKeys, StreamRequest};

use super::request::Request;
use crate::operator::declaration::Supply;
use crate::operator::definition::{Graph, Node};

/// Refuses a `pipeline` that GStreamer cannot build, as a run would.
pub fn check_pipelines(graph: &Graph) -> Result<()> {
    for node in &graph.nodes {
        if let Supply::Stream { keys, .. } = &node.op.declaration.supply
            && let Some((input, track)) = keys.input.as_ref().zip(StreamRequest::track(node.outputs[0].kind))
        {
            check_description(input, track)
                .map_err(|error| error.within(format_args!("node `{}`", node.name)))?;
        }
    }
    Ok(())
}

pub struct Found {
    pub stream: Located,
    pub span: Range<Time>,
    pub is_live: bool,
}

fn stream_request(node: &Node, takes_pushes: bool, notices: &Notices) -> Option<StreamRequest> {
    let kind = node.outputs.first().filter(|_| node.inputs.is_empty())?.kind;
    let (op, keys) = match &node.op.declaration.supply {
        Supply::Stream { op, keys, .. } => {
            (Some(*op), StreamKeys { camera: node.camera.clone(), ..*keys.clone() })
        }
        Supply::Nothing => (None, StreamKeys::default()),
        Supply::Notices => return None,
    };
    let name = node.name.clone();
    let aligned_with = node.aligned_with.clone();
    let is_pushed = takes_pushes && node.op.declaration.is_pushed();
    Some(StreamRequest {
        reporter: notices.reporter(Some(&name)),
        name,
        op,
        kind,
        keys,
        is_pushed,
        aligned_with,
    })
}

/// The stream of each source among `nodes`, by its index.
pub fn find(
    nodes: &[(usize, &Node)],
    sources: &Sources,
    request: &Request,
    (with_packets, takes_pushes): (bool, bool),
    notices: &Notices,
) -> Result<BTreeMap<usize, Found>> {
    let (asking, requests): (Vec<_>, Vec<_>) = nodes
        .iter()
        .filter_map(|&(index, node)| Some(((index, node), stream_request(node, takes_pushes, notices)?)))
        .unzip();
    let mut all = sources.locate(&requests, with_packets)?;
    refuse_unused_flags(request, &all)?;

    // Other streams go on to where the last frame ends, so that it gets all of its gaze and sound.
    let mut spans = vec![request.span.clone(); all.len()];
    let mut end = request.span.end;
    let mut missed = Vec::new();
    for (position, (stream, asked)) in all.iter_mut().zip(&requests).enumerate() {
        let Some(reader) = &mut stream.reader else { continue };
        let narrowed = asked.step(|| reader.narrow(&request.span))?;
        let views = nodes.iter().flat_map(|(_, node)| node.links()).filter(|(input, _)| *input == "views");
        if request.with_shown_frame || views.into_iter().any(|(_, view)| view.source == asking[position].0) {
            spans[position].start = narrowed.shown_at_start;
        }
        end = end.max(narrowed.end);
        missed.push(narrowed.missed.filter(|_| !request.with_shown_frame));
    }
    if let Some(last) = missed.into_iter().collect::<Option<Vec<_>>>().into_iter().flatten().max() {
        return Err(Error::input(format!("--from is after the last frame, which is at {last}")));
    }
    let found = |(((index, node), stream), mut span): (((usize, &Node), Located), Range<Time>)| {
        if stream.reader.is_none() {
            span.end = end;
        }
        let is_live = match stream.origin {
            Origin::Log(..) => false,
            Origin::Live(_) => true,
            Origin::Pushed => node.is_source_of(Kind::Frames),
            _ => node.op.declaration.is_live,
        };
        (index, Found { stream, span, is_live })
    };
    Ok(asking.into_iter().zip(all).zip(spans).map(found).collect())
}

fn refuse_unused_flags(request: &Request, all: &[Located]) -> Result<()> {
    for (op, path) in &request.given {
        let given = Input::at(path);
        let is_read = |stream: &Located| {
            let mut parts = stream.camera.iter().flat_map(|camera| &camera.parts).map(|(input, _)| input);
            stream.input() == Some(&given)
                || parts.any(|part| *part == given)
                || stream.gaze.as_ref().is_some_and(|gaze| gaze.input() == Some(&given))
        };
        if !all.iter().any(is_read) {
            let text =
                format!("--{op} is not used: the graph has no `{op}` node without a `path` or a `pipeline`");
            notices::doubt("unused-setting", text)?;
        }
    }
    Ok(())
}

/// Tells the clock when its camera has ended, however that comes about.
struct CameraEnd(Clock, Time);

impl Drop for CameraEnd {
    fn drop(&mut self) {
        self.0.end_camera(self.1);
    }
}

/// Wraps a source of frames so that other nodes learn its `camera`'s size and when it ends.
pub fn as_camera(source: Behaviour, camera: Option<Arc<Camera>>, clock: Clock) -> Behaviour {
    let mut ending = CameraEnd(clock, Time::MIN);
    source.edited(move |step| {
        let CameraEnd(clock, shown_until) = &mut ending;
        if let Some((_, Message::Frame(frame))) =
            step.messages.iter().rfind(|(_, message)| message.kind() == Kind::Frames)
        {
            if *shown_until == Time::MIN {
                if let Some(camera) = &camera {
                    camera.show_size(frame.picture.size());
                }
                clock.start(std::time::Instant::now());
            }
            *shown_until = frame.end;
        }
    })
}
