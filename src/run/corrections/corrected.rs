//! Finds the corrections that hold for each stream of a run, and puts them on the run's clock.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use scanpath_engine::data::{Kind, Time};
use scanpath_engine::error::Result;
use scanpath_engine::graph::{Carries, Stream};
use scanpath_engine::notices::quietly;
use scanpath_io::formats::log::{About, LoggedCamera};
use scanpath_io::formats::study::corrections::Correction;
use scanpath_io::recording::{Home, Sources, StreamClock, is_usual};
use serde::{Deserialize, Serialize};

use crate::operator::definition::{Graph, Node};
use crate::operator::privacy::Privacy;
use crate::run::sources::Found;

/// What a correction of one of a run's streams is stored against.
#[derive(Clone, Serialize, Deserialize)]
pub struct Anchor {
    /// The recording's name for the stream that it was made from.
    pub stream: String,
    pub clock: StreamClock,
}

/// Whether a correction for the stream called `meant` holds for the one called `own`. A tracker's own
/// fixations and those that are found in its gaze are the same looks.
pub fn holds_for(meant: &str, own: &str) -> bool {
    meant == own || (is_usual(meant) && is_usual(own))
}

/// The source of the fixations or the windows that `stream` was made from.
fn origin(graph: &Graph, stream: &Stream) -> usize {
    let node = &graph.nodes[stream.node];
    let of_kind = |kind| node.links().find(|(_, input)| input.kind == kind);
    // Gaze may have come by way of frames, as it does through `surface`.
    let by_frames = || of_kind(Kind::Frames).filter(|(_, frames)| frames.carries.contains(&Carries::GAZE));
    let input = match stream.kind {
        Kind::Events => of_kind(Kind::Events).or_else(|| of_kind(Kind::Gaze)).or_else(by_frames),
        Kind::Gaze | Kind::Frames => of_kind(Kind::Gaze).or_else(by_frames),
        _ => None,
    };
    input.map_or(stream.source, |(_, input)| origin(graph, input))
}

/// Whether `node` is the one that gives `stream` its labels or captions, and does not just pass them on.
fn is_its_author(node: &Node, stream: &Stream) -> bool {
    let is_a_label = |carried: &Carries| matches!(carried, Carries::Label | Carries::ScoredLabel);
    let reads = |test: &dyn Fn(&Stream) -> bool| node.links().any(|(_, input)| test(input));
    match stream.kind {
        Kind::Captions => !reads(&|input| input.kind == Kind::Captions),
        Kind::Events => {
            node.ports.inputs.iter().any(|port| port.gives.as_ref().is_some_and(is_a_label))
                || !reads(&|input| input.kind == Kind::Events && input.carries.iter().any(is_a_label))
        }
        _ => false,
    }
}

/// The sources of a run, with their recordings' corrections.
pub struct Corrected<'a> {
    graph: &'a Graph,
    found: &'a BTreeMap<usize, Found>,
    /// Each source's corrections, with labels on the recording clock.
    by_source: BTreeMap<usize, Vec<Correction>>,
}

impl<'a> Corrected<'a> {
    /// Captions outside the run's `span` are left out, and no text keeps a name that the graph takes out.
    pub fn new(
        graph: &'a Graph,
        found: &'a BTreeMap<usize, Found>,
        span: &Range<Time>,
        privacy: &Privacy,
    ) -> Result<Self> {
        let mut corrected = Self { graph, found, by_source: BTreeMap::new() };
        for (&source, Found { stream, .. }) in found {
            let has_fixations =
                [Kind::Gaze, Kind::Events].iter().any(|&kind| graph.nodes[source].is_source_of(kind));
            let of_homes = stream.homes.iter().map(|home| corrected.in_home(home, has_fixations));
            let mut own = of_homes.collect::<Result<Vec<_>>>()?.concat();
            own.retain(|correction| match correction {
                Correction::Caption { start, end, .. } => {
                    *start < span.end.seconds() && *end > span.start.seconds()
                }
                _ => true,
            });
            own.iter_mut().flat_map(Correction::texts).for_each(|text| *text = privacy.nameless(text));
            corrected.by_source.insert(source, own);
        }
        Ok(corrected)
    }

    fn in_home(&self, home: &Home, has_fixations: bool) -> Result<Vec<Correction>> {
        let mut clocks = BTreeMap::new();
        let mut held = Vec::new();
        for mut correction in home.corrections.all.iter().cloned() {
            match &mut correction {
                Correction::Label { stream, time, .. }
                    if has_fixations && holds_for(stream, &home.stream) =>
                {
                    if !clocks.contains_key(stream) {
                        clocks.insert(stream.clone(), self.clock_of(&home.path, stream)?);
                    }
                    *time = clocks[stream].recording_time(*time).seconds();
                }
                Correction::Caption { stream, .. } if holds_for(stream, &home.stream) => {}
                Correction::Area { .. } if home.is_usual() => {}
                _ => continue,
            }
            held.push(correction);
        }
        Ok(held)
    }

    /// The clock of a recording's `stream`: as this run reads it, or else as the recording has it.
    fn clock_of(&self, recording: &Path, stream: &str) -> Result<StreamClock> {
        let is_it = |home: &Home| home.path == recording && home.stream == stream;
        match self.found.iter().find(|(_, found)| found.stream.homes.iter().any(is_it)) {
            Some((&source, found)) => {
                StreamClock::of(&found.stream, self.graph.nodes[source].outputs[0].kind)
            }
            None => quietly(|| Sources::of(recording))?.clock(stream),
        }
    }

    fn of_source(&self, source: usize) -> &[Correction] {
        self.by_source.get(&source).map_or(&[], Vec::as_slice)
    }

    /// The corrections to apply to `stream` as it leaves its node.
    pub fn of_stream(&self, stream: &Stream) -> &[Correction] {
        let is_authored = is_its_author(&self.graph.nodes[stream.node], stream);
        if is_authored { self.of_source(origin(self.graph, stream)) } else { &[] }
    }

    /// The areas that people have drawn on the recording of the first input of `node`.
    pub fn areas_for(&self, node: &Node) -> Vec<Correction> {
        let all = node.links().take(1).flat_map(|(_, first)| self.of_source(first.source));
        all.filter(|correction| matches!(correction, Correction::Area { .. })).cloned().collect()
    }

    /// The anchor of each stream of events or captions that comes from a recording's own streams, by its
    /// name.
    pub fn anchors(&self) -> BTreeMap<String, Anchor> {
        let mut by_source = BTreeMap::new();
        let mut anchors = BTreeMap::new();
        for stream in
            self.graph.streams().filter(|stream| matches!(stream.kind, Kind::Events | Kind::Captions))
        {
            let source = origin(self.graph, stream);
            let Some(home) = self.found.get(&source).and_then(|found| found.stream.homes.last()) else {
                continue;
            };
            let anchor = by_source.entry(source).or_insert_with(|| {
                // A file that cannot be read is reported by its node.
                let clock =
                    StreamClock::of(&self.found[&source].stream, self.graph.nodes[source].outputs[0].kind);
                Anchor { stream: home.stream.clone(), clock: clock.unwrap_or_default() }
            });
            anchors.insert(stream.name.clone(), anchor.clone());
        }
        anchors
    }

    /// What the run log that `node` writes must keep, for a replay to be cropped and corrected as this run
    /// is.
    pub fn about_log(&self, node: &Node) -> About {
        let mut about = About::default();
        let mut sources = std::collections::BTreeSet::new();
        for (_, stream) in node.links() {
            let source = if stream.kind == Kind::Frames { stream.source } else { origin(self.graph, stream) };
            sources.extend([source, origin(self.graph, stream)]);
            let Some(Found { stream: located, .. }) = self.found.get(&source) else { continue };
            about.streams.extend(located.homes.last().map(|home| (stream.name.clone(), home.stream.clone())));
            if let Some(camera) = located.camera.as_ref().filter(|_| stream.kind == Kind::Frames) {
                // What a node has cropped, the recording's own crop must not cut again.
                let is_whole = !self.graph.is_cropped(stream);
                let logged = LoggedCamera {
                    first_size: camera.known_size(),
                    crop: camera.hiding.crop.filter(|_| is_whole),
                    stated_region: camera.stated_region.filter(|_| is_whole),
                    is_scan: camera.hiding.is_scan,
                };
                about.cameras.insert(stream.name.clone(), logged);
            }
        }
        // The usual streams of a recording all have its captions and areas.
        let mut seen = std::collections::HashSet::new();
        let all = sources.into_iter().flat_map(|source| self.of_source(source));
        about.corrections =
            all.filter(|it| seen.insert(serde_json::json!(it).to_string())).cloned().collect();
        about
    }
}
