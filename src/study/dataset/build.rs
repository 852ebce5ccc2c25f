//! Turns recordings into a data set, by running the graph that will serve the model up to its windows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use scanpath_engine::config::nearest;
use scanpath_engine::data::{Kind, Time};
use scanpath_engine::engine::Behaviour;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::Stream;
use scanpath_engine::terminal;
use scanpath_io::formats::Tally;
use scanpath_io::formats::study::{labels, names};
use scanpath_io::formats::write::label_table;
use scanpath_models::captions::clip::OTHER;
use scanpath_models::compute::Device;

use super::clips::Clips;
use super::privacy::{self, Privacy};
use super::recordings::{self, Named};
use super::settings::Settings;
use super::store::{self, Clip, DatasetManifest, LABELS, Shape, Store, VERSION};
use super::words::Words;
use super::{naming, stored};
use crate::operator::definition::Graph;
use crate::ops;
use crate::run::said::Said;
use crate::run::{Dropped, Extraction, Request};
use crate::study::text::counted;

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
    words: Words<'a>,
    privacy: Option<Privacy>,
    device: Device,
    store: Store,
    dropped: Dropped,
}

impl Builder<'_> {
    async fn said(&mut self, Named { path, labels, .. }: &Named) -> Result<Said> {
        if labels.caption.at(Time::MIN).is_some() || labels.class.throughout() == Some(OTHER) {
            return Ok(Said::default());
        }
        self.words.said(path, self.privacy.as_mut(), &mut self.dropped).await
    }

    async fn clips(&mut self, recording: &mut Named, number: usize) -> Result<Vec<(Shape, Clip)>> {
        let (made, receiver) = mpsc::channel();
        let (rows, filled_in) = mpsc::channel();
        if let Some(privacy) = &mut self.privacy {
            privacy.begin(recording)?;
        }
        let sink = Clips {
            name: recording.name.clone(),
            recording: recording.stored_name().to_owned(),
            patient: recording.stored_patient().map(str::to_owned),
            number,
            labels: recording.labels.clone(),
            said: self.said(recording).await?,
            lists: self.settings.lists.clone(),
            compute: self.device.compute.clone(),
            folder: self.store.partial.clone(),
            count: 0,
            middles: Vec::new(),
            made,
            rows,
        };
        self.windows
            .run(
                &Request::of(&recording.path, self.settings.device),
                Behaviour::thread(sink),
                &mut self.dropped,
            )
            .await?;
        let patient = recording.stored_patient().unwrap_or_default();
        self.store.add_labels(&label_table::lines(
            recording.stored_name(),
            patient,
            filled_in.try_iter().collect(),
        ))?;
        Ok(receiver.try_iter().collect())
    }
}

fn labelled(
    paths: &[PathBuf],
    folder: &Path,
    settings: &Settings,
    dropped: &mut Dropped,
) -> Result<Vec<Named>> {
    let mut tally = Tally::default();
    let labels = settings.labels.as_deref().map(|path| labels::read(path, &mut tally)).transpose()?;
    dropped.extend(
        tally
            .dropped
            .into_iter()
            .map(|(reason, count)| (format!("{} in the label file", reason.what), count as u64)),
    );
    let mut recordings = recordings::find(paths)?;
    naming::name(&mut recordings, labels.unwrap_or_default(), folder, settings)?;
    recordings.iter_mut().for_each(Named::take_corrected_captions);
    let classes: BTreeSet<&str> =
        recordings.iter().flat_map(|recording| recording.labels.class.values()).collect();
    let known = &settings.lists.classes;
    for class in classes.into_iter().filter(|&class| class != OTHER && !known.contains_key(class)) {
        let help = nearest(class, known.keys().map(String::as_str));
        terminal::warn(format_args!(
            "the class `{class}` has no word list, so it cannot be scored until --words gives one; {help}"
        ));
    }
    Ok(recordings)
}

/// The names of `--names`, and those that the graph itself takes out.
fn names_to_hide(graph: &Graph, settings: &Settings) -> Result<Vec<String>> {
    let mut names = settings.names.as_deref().map(names::read).transpose()?.unwrap_or_default();
    for list in graph.nodes.iter().filter_map(|node| node.op.declaration.names.as_ref()) {
        names.extend(list.read()?);
    }
    Ok(names)
}

/// A recording that fails does not stop the rest, but it keeps the data set out of `folder`.
pub async fn build(paths: &[PathBuf], folder: &Path, settings: &Settings) -> Result<()> {
    for private in settings.pseudonyms.iter().chain(&settings.names).chain([&settings.transcripts]) {
        store::refuse_inside(folder, private)?;
    }
    let mut graph = ops::check(&settings.graph, &settings.overrides)?;
    let names = names_to_hide(&graph, settings)?;
    let mut dropped = Dropped::new();
    let mut stream = windows_of(&graph)?;
    let words = Words::new(settings)?;
    let mut recordings = labelled(paths, folder, settings, &mut dropped)?;
    stored::refuse_named_classes(&recordings, &settings.lists, &names)?;
    let word_lists = stored::word_lists(&settings.lists, &names)?;
    let graph_text = graph.stored();
    let overrides = settings.overrides.iter().map(|setting| stored::setting(setting, &graph)).collect();
    let device = Device::open(settings.device)?;
    let store = Store::create(folder, &word_lists, settings.labels.as_deref())?;
    let privacy = settings.redacts.then(|| Privacy::open(&names, &settings.lists, &device));
    let privacy = match privacy.transpose() {
        Ok(privacy) => privacy,
        Err(error) => return store.discard().and(Err(error)),
    };
    if privacy.is_some() {
        stream = privacy::redact_frames(&mut graph, &stream)?;
    }
    let windows = Extraction { graph, stream };
    let mut builder = Builder { settings, windows, words, privacy, device, store, dropped };

    let mut shape = None;
    let mut count = 0;
    let mut failures = Vec::new();
    terminal::stop_repeating();
    let bar = terminal::progress("building", recordings.len() as u64);
    for (number, recording) in bar.wrap_iter((1..).zip(&mut recordings)) {
        match builder.clips(recording, number).await {
            Ok(made) if made.is_empty() => {
                terminal::warn(format_args!("{} gave no clips", recording.path.display()))
            }
            Ok(made) => {
                shape = Some(made[0].0);
                count += made.len();
                builder.store.add(&made.into_iter().map(|(_, clip)| clip).collect::<Vec<_>>())?;
            }
            Err(error) => failures.push(error.within(format_args!("recording `{}`", recording.name))),
        }
    }
    drop(bar);

    let Builder { store, mut dropped, privacy, words, .. } = builder;
    let redacted = privacy.map(|privacy| privacy.sum_up(&mut dropped));
    if words.reused > 0 {
        let count = words.reused;
        let kept = settings.transcripts.display();
        terminal::note(format_args!("the words of {count} recordings were taken from {kept}"));
    }
    dropped.iter().for_each(|(what, count)| terminal::note(format_args!("dropped {count} {what}")));
    let failed = failures.len();
    let last = failures.pop();
    failures.iter().for_each(|error| terminal::note(format_args!("error: {error}")));
    let Some(shape) = shape else {
        store.discard()?;
        return Err(last.unwrap_or_else(|| {
            Error::input(
                "no recording gave a clip: one needs a window, words \
            said in it or a labelled caption, and a class",
            )
        }));
    };
    store.describe(&DatasetManifest {
        version: VERSION,
        shape,
        graph: graph_text,
        settings: overrides,
        dropped,
        redacted,
        pseudonyms: Some(settings.gives_pseudonyms),
        labels_sha256: store::labels_sha256(&store.partial),
    })?;
    if let Some(error) = last {
        let partial = store.partial.display();
        terminal::note(format_args!(
            "{failed} of {} recordings failed; the {count} clips of the rest are in {partial}",
            recordings.len()
        ));
        return Err(error);
    }
    store.put_in_place()?;
    terminal::note(format_args!(
        "wrote {} of {} to {}",
        counted(count, "clip"),
        counted(recordings.len(), "recording"),
        folder.display()
    ));
    terminal::note(format_args!(
        "to correct them, edit {} and give it as --labels",
        folder.join(LABELS).display()
    ));
    Ok(())
}
