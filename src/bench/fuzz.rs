//! What the fuzz targets call. Each takes any bytes as a user's file; an error is fine, and a panic is not.

use std::path::Path;

use crate::formats::{Tally, labels, log, stamps, transcript};
use crate::graph::GraphText;
use crate::models::package::Package;
use crate::notices::Notices;
use crate::ops;
use crate::recording::manifest::Manifest;
use crate::recording::{Located, Series, inspect};
use crate::study::lexicon::WordLists;

/// The first byte picks the file's name, and the rest is its content.
fn as_file(bytes: &[u8], names: &[&str], read: impl FnOnce(&str, &Path)) {
    let Some((choice, content)) = bytes.split_first() else { return };
    let (folder, name) =
        (tempfile::tempdir().expect("a temporary folder"), names[usize::from(*choice) % names.len()]);
    std::fs::write(folder.path().join(name), content).expect("room for the file");
    if name.ends_with(".raw") {
        std::fs::write(folder.path().join(name).with_extension("time"), content).expect("room for its times");
    }
    Notices::default().reporter(None).during(|| read(name, &folder.path().join(name)));
}

pub fn gaze(bytes: &[u8]) {
    let names = [
        "gaze.csv",
        "gaze.asc",
        "gaze.xdf",
        "gaze.pldata",
        "gazedata.gz",
        "gaze ps1.raw",
        "world_timestamps.npy",
    ];
    as_file(bytes, &names, |name, path| match name {
        "world_timestamps.npy" => {
            drop(stamps::open(path, None).map(|stamps| stamps.take_while(Result::is_ok).count()))
        }
        _ => {
            let stream = Located::of_file(path, Default::default());
            drop(inspect::gaze::inspect(&stream, None));
            for mut series in
                [Series::signal(&stream, true), Series::events(&stream, true)].into_iter().flatten()
            {
                while matches!((series.messages)(&mut series.tally), Ok(Some(_))) {}
            }
        }
    });
}

pub fn transcript(bytes: &[u8]) {
    let names = ["words.vtt", "words.srt", "words.csv", "turns.rttm", "labels.csv"];
    as_file(bytes, &names, |name, path| match name {
        "turns.rttm" => drop(transcript::Turns::read(path)),
        "labels.csv" => drop(labels::read(path, &mut Tally::default())),
        _ => drop(transcript::read(path, &Default::default(), &mut Tally::default())),
    });
}

/// What follows a zero byte is a setting.
pub fn graph(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut parts = text.split('\0').map(str::to_owned);
    let graph =
        GraphText { name: "graph.yaml".to_owned(), text: parts.next().unwrap_or_default(), path: None };
    if let Ok(graph) = ops::check(&graph, &Vec::from_iter(parts)) {
        drop((graph.mermaid(), graph.svg()));
    }
}

pub fn manifest(bytes: &[u8]) {
    as_file(bytes, &["recording.yaml", "model.yaml", "words.yaml", "run.mcap"], |name, path| match name {
        "recording.yaml" => drop(Manifest::read(path, Path::new(""))),
        "model.yaml" => drop(crate::models::clip::check_manifest(&Package::Folder(path.with_file_name("")))),
        "words.yaml" => drop(WordLists::read(Some(path))),
        _ => drop(
            log::Log::open(path)
                .and_then(|log| log.drops())
                .map(|drops| drops.take_while(Result::is_ok).count()),
        ),
    });
}
