//! What the fuzzer calls. Each target takes any bytes as a user's file; an error is fine, and a panic is not.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use scanpath_engine::graph::GraphText;
use scanpath_engine::notices;
use scanpath_io::formats::areas::Areas;
use scanpath_io::formats::stamps::JudgedStamps;
use scanpath_io::formats::study::{examples, labels, looks};
use scanpath_io::formats::{Tally, log, transcript};
use scanpath_io::media::Patches;
use scanpath_io::recording::settings::manifest::Manifest;
use scanpath_io::recording::{Located, Series, inspect};
use scanpath_models::package::Package;

use crate::ops;
use crate::study::lexicon::WordLists;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().expect("a temporary folder").keep());

pub fn run(target: &str, bytes: &[u8]) {
    notices::quietly(|| match target {
        "gaze" => gaze(bytes),
        "series" => series(bytes),
        "transcript" => transcript(bytes),
        "graph" => graph(bytes),
        "manifest" => manifest(bytes),
        _ => panic!("there is no target `{target}`"),
    });
}

/// The first byte picks the file's name, and the rest is its content. After the byte 0xFF comes that of a
/// second file, for a format that has two.
fn as_file(bytes: &[u8], names: &[&str], read: impl FnOnce(&str, &Path)) {
    let Some((choice, content)) = bytes.split_first() else { return };
    let name = names[usize::from(*choice) % names.len()];
    let (path, second) = match name.split_once('+') {
        Some((first, second)) => (FOLDER.join(first), Some(FOLDER.join(second))),
        None => (FOLDER.join(name), None),
    };
    let split = content.iter().position(|&byte| byte == 0xff).filter(|_| second.is_some());
    let contents = split.map_or([content; 2], |at| [&content[..at], &content[at + 1..]]);
    let files = || std::iter::once(&path).chain(&second);
    files().zip(contents).for_each(|(file, content)| std::fs::write(file, content).expect("room for it"));
    read(name, &path);
    files().for_each(|file| std::fs::remove_file(file).expect("it has just been written"));
}

fn gaze(bytes: &[u8]) {
    let names = ["gaze.txt", "gaze ps1.raw+gaze ps1.time", "a_physio.tsv+a_physio.json", "world_timestamps"];
    as_file(bytes, &names, |name, path| match name {
        "world_timestamps" => {
            drop(JudgedStamps::open(path, None).map(|all| all.take_while(Result::is_ok).count()))
        }
        // GStreamer reads Matroska and MP4, and it is not what is fuzzed here.
        _ if bytes[1..].starts_with(b"\x1a\x45") || bytes.get(5..9) == Some(b"ftyp") => {}
        _ => drop(inspect::gaze::inspect(&Located::of_file(path, Default::default()), None)),
    });
}

fn series(bytes: &[u8]) {
    let names =
        ["signal.txt", "events.txt", "imu ps1.raw+imu ps1.time", "looks.csv", "examples.csv", "labels.csv"];
    as_file(bytes, &names, |name, path| match name {
        "looks.csv" => drop(looks::read(path, &mut Tally::default())),
        "examples.csv" => drop(examples::read(path, &mut Tally::default())),
        "labels.csv" => drop(labels::read(path, &mut Tally::default())),
        _ => {
            let open = if name == "events.txt" { Series::events } else { Series::signal };
            if let Ok(mut series) = open(&Located::of_file(path, Default::default()), true) {
                while matches!((series.messages)(&mut series.tally), Ok(Some(_))) {}
            }
        }
    });
}

fn transcript(bytes: &[u8]) {
    as_file(bytes, &["words.txt", "turns.rttm"], |name, path| match name {
        "turns.rttm" => drop(transcript::Turns::read(path)),
        _ => drop(transcript::read(path, &Default::default(), &mut Tally::default())),
    });
}

/// What follows a zero byte is a setting.
fn graph(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut parts = text.split('\0').map(str::to_owned);
    let graph =
        GraphText { name: "graph.yaml".to_owned(), text: parts.next().unwrap_or_default(), path: None };
    if let Ok(graph) = ops::check(&graph, &Vec::from_iter(parts)) {
        drop((graph.mermaid(), graph.svg()));
    }
}

fn manifest(bytes: &[u8]) {
    let names = ["recording.yaml", "model.yaml", "words.yaml", "run.mcap", "areas.yaml", "video"];
    as_file(bytes, &names, |name, path| match name {
        "recording.yaml" => drop(Manifest::read(path, Path::new(""))),
        "model.yaml" => {
            drop(scanpath_models::captions::clip::check_manifest(&Package::Folder(path.with_file_name(""))))
        }
        "words.yaml" => drop(WordLists::read(Some(path))),
        "areas.yaml" => drop(Areas::read(path)),
        "video" => drop(std::fs::File::open(path).map(|file| Patches::find(&file, bytes.len() as u64 - 1))),
        _ => drop(
            log::Log::open(path)
                .and_then(|log| log.drops())
                .map(|drops| drops.take_while(Result::is_ok).count()),
        ),
    });
}
