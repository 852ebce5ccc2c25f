//! Turns recordings into a data set, by running the graph that will serve the model up to its windows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use super::clips::Clips;
use super::recordings::{self, Named};
use super::store::{Clip, Manifest, Shape, Store, VERSION};
use crate::compute::{Device, DeviceChoice};
use crate::config::nearest;
use crate::data::Kind;
use crate::engine::Behaviour;
use crate::error::{Error, Result};
use crate::formats::{Tally, labels};
use crate::graph::{GraphText, Stream};
use crate::models::clip::OTHER;
use crate::operator::definition::Graph;
use crate::run::said::{Said, usual_words};
use crate::run::{Dropped, Extraction, Request};
use crate::study::lexicon::WordLists;
use crate::{ops, report};

pub struct Settings {
    pub graph: GraphText,
    pub overrides: Vec<String>,
    pub labels: Option<PathBuf>,
    pub lists: Arc<WordLists>,
    pub speaker: Option<String>,
    pub device: DeviceChoice,
}

/// The windows that the graph's model gets, or its last ones if it has no model.
fn windows_of(graph: &Graph) -> Result<Stream> {
    let captioners =
        graph.nodes.iter().filter(|node| node.outputs.iter().any(|out| out.kind == Kind::Captions));
    let mut windows: Vec<&Stream> = captioners.flat_map(|node| node.inputs.iter().flatten()).collect();
    if windows.is_empty() {
        windows.extend(graph.streams().filter(|stream| stream.kind == Kind::Windows));
    }
    windows.dedup_by_key(|stream| &stream.name);
    match windows[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::input("the graph has no `window` node, so it makes no clips")),
        [first, second, ..] => Err(Error::input(format!(
            "both `{}` and `{}` could be the clips; give a graph with one of them",
            first.name, second.name
        ))),
    }
}

struct Builder<'a> {
    settings: &'a Settings,
    windows: Extraction,
    /// The graph's own words, if it has any.
    words: Option<Extraction>,
    device: Device,
    store: Store,
    dropped: Dropped,
}

impl Builder<'_> {
    async fn said(&mut self, Named { path, labels, .. }: &Named) -> Result<Said> {
        if labels.caption.throughout().is_some() || labels.class.throughout() == Some(OTHER) {
            return Ok(Said::default());
        }
        let words = match &self.words {
            Some(words) => words,
            None => &usual_words(path, self.settings.speaker.as_deref())?,
        };
        Said::read(words, path, self.settings.device, &mut self.dropped).await
    }

    async fn clips(&mut self, recording: &Named, number: usize) -> Result<Vec<(Shape, Clip)>> {
        let (made, receiver) = mpsc::channel();
        let sink = Clips {
            recording: (recording.name.clone(), number),
            labels: recording.labels.clone(),
            said: self.said(recording).await?,
            lists: self.settings.lists.clone(),
            compute: self.device.compute.clone(),
            folder: self.store.partial.clone(),
            count: 0,
            middles: Vec::new(),
            made,
        };
        self.windows
            .run(
                &Request::of(&recording.path, self.settings.device),
                Behaviour::thread(sink),
                &mut self.dropped,
            )
            .await?;
        Ok(receiver.try_iter().collect())
    }
}

fn labelled(paths: &[PathBuf], settings: &Settings, dropped: &mut Dropped) -> Result<Vec<Named>> {
    let mut tally = Tally::default();
    let labels = settings.labels.as_deref().map(|path| labels::read(path, &mut tally)).transpose()?;
    dropped.extend(
        tally
            .dropped
            .into_iter()
            .map(|(reason, count)| (format!("{} in the label file", reason.what), count as u64)),
    );
    let recordings = recordings::find(paths, labels.unwrap_or_default())?;
    let classes: BTreeSet<&str> =
        recordings.iter().flat_map(|recording| recording.labels.class.values()).collect();
    let known = &settings.lists.classes;
    for class in classes.into_iter().filter(|&class| class != OTHER && !known.contains_key(class)) {
        let help = nearest(class, known.keys().map(String::as_str));
        report::warn(format_args!(
            "the class `{class}` has no word list, so it cannot be scored until --words gives one; {help}"
        ));
    }
    Ok(recordings)
}

/// A recording that fails does not stop the rest, but it keeps the data set out of `folder`.
pub async fn build(paths: &[PathBuf], folder: &Path, settings: &Settings) -> Result<()> {
    let check = || ops::check(&settings.graph, &settings.overrides);
    let (graph, mut dropped) = (check()?, Dropped::new());
    let windows = windows_of(&graph)?;
    let words = graph.streams().filter(|stream| stream.kind == Kind::Words).last().cloned();
    if let (Some(words), Some(_)) = (&words, &settings.speaker) {
        return Err(Error::input(format!(
            "the graph has its own words; use --set {}.speaker=NAME, not --speaker",
            words.name
        )));
    }
    let recordings = labelled(paths, settings, &mut dropped)?;
    let mut builder = Builder {
        settings,
        windows: Extraction { graph: check()?, stream: windows },
        words: words.map(|stream| Extraction { graph, stream }),
        device: Device::open(settings.device)?,
        store: Store::create(folder, &settings.lists.text)?,
        dropped,
    };

    let (mut shape, mut count, mut failures) = (None, 0, Vec::new());
    report::stop_repeating();
    let bar = report::progress("building", recordings.len() as u64);
    for (number, recording) in bar.wrap_iter((1..).zip(&recordings)) {
        match builder.clips(recording, number).await {
            Ok(made) if made.is_empty() => {
                report::warn(format_args!("{} gave no clips", recording.path.display()))
            }
            Ok(made) => {
                (shape, count) = (Some(made[0].0), count + made.len());
                builder.store.add(&made.into_iter().map(|(_, clip)| clip).collect::<Vec<_>>())?;
            }
            Err(error) => failures.push(error.within(format_args!("recording `{}`", recording.name))),
        }
    }
    drop(bar);

    let Builder { store, dropped, .. } = builder;
    dropped.iter().for_each(|(what, count)| report::note(format_args!("dropped {count} {what}")));
    let (failed, last) = (failures.len(), failures.pop());
    failures.iter().for_each(|error| report::note(format_args!("error: {error}")));
    let Some(shape) = shape else {
        store.discard()?;
        return Err(last.unwrap_or_else(|| {
            Error::input(
                "no recording gave a clip: one needs a window, words \
            said in it or a labelled caption, and a class",
            )
        }));
    };
    let (graph, overrides) = (settings.graph.text.clone(), settings.overrides.clone());
    store.describe(&Manifest { version: VERSION, shape, graph, settings: overrides, dropped })?;
    if let Some(error) = last {
        let partial = store.partial.display();
        report::note(format_args!(
            "{failed} of {} recordings failed; the {count} clips of the rest are in {partial}",
            recordings.len()
        ));
        return Err(error);
    }
    store.put_in_place()?;
    report::note(format_args!(
        "wrote {count} clips of {} recordings to {}",
        recordings.len(),
        folder.display()
    ));
    Ok(())
}
