//! Trials in a tracker's messages, with the commands that EyeLink's Data Viewer knows.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use scanpath_engine::data::{Point, Size, Time};
use scanpath_engine::error::{Error, Result};

use super::{FileTrial, MAX_TRIALS, Position, is_a_stimulus};
use crate::formats::Tally;
use crate::formats::events::{FileEvent, is_kind};
use crate::formats::file_event::EventClass;
use crate::formats::gaze::order::read_events;
use crate::formats::gaze::{GazeFile, Sample, Samples};
use crate::formats::tally::shown;

const USUAL_START: &str = "trialid";
const USUAL_END: &str = "trial_result";
/// What EyeLink's examples write when the display comes on.
const USUAL_ONSETS: [&str; 4] = ["synctime", "display on", "display_onset", "image_onset"];
/// Messages within this time are about one display.
const TOGETHER: Duration = Duration::from_millis(100);
/// A longer time with no sample is a pause between two blocks of the recording.
const PAUSE: Duration = Duration::from_millis(250);

/// The texts that mark a trial, and the variable that names its picture.
#[derive(Debug, Clone, Default)]
pub struct Marks {
    pub start: Option<String>,
    pub end: Option<String>,
    pub onset: Option<String>,
    pub picture: Option<String>,
}

/// Notes when a file's samples were recorded.
struct Blocks {
    samples: Box<dyn Samples>,
    spans: Vec<RangeInclusive<Time>>,
}

impl Samples for Blocks {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        Ok(self.samples.next(tally)?.inspect(|sample| {
            let begun = self.spans.pop_if(|last| sample.time.distance(*last.end()) <= PAUSE);
            self.spans.push(begun.map_or(sample.time, |last| *last.start())..=sample.time);
        }))
    }
}

/// What follows `!V` and `name` in `message`.
fn command<'a>(message: &'a FileEvent, name: &str) -> Option<&'a str> {
    let rest = message.kind.strip_prefix("!V ")?.strip_prefix(name)?;
    (rest.is_empty() || rest.starts_with(' ')).then(|| rest.trim())
}

/// The arguments of `IMGLOAD`: how the picture is placed, its file, and then any position and size.
fn loaded(arguments: &str) -> Option<(String, Position)> {
    let (mode, rest) = arguments.split_once(' ')?;
    let mut words = Vec::from_iter(rest.split(' '));
    let count = words.iter().skip(1).rev().take(4).take_while(|word| word.parse::<f64>().is_ok()).count();
    let numbers =
        Vec::from_iter(words.drain(words.len() - count..).filter_map(|word| word.parse::<f64>().ok()));
    let at = numbers.first_chunk().map(|&[x, y]| Point { x, y });
    let size = numbers.first_chunk().map(|&[_, _, width, height]| Size::new(width as u32, height as u32));
    let size = size.filter(|size| size.area() > 0);
    let position = match (mode, at) {
        ("FILL", _) => Position::Fill,
        ("CENTER", Some(at)) => Position::Centre(at, size),
        ("TOP_LEFT", at) => Position::Corner(at.unwrap_or(Point { x: 0.0, y: 0.0 }), size),
        _ => Position::Unstated,
    };
    Some((words.join(" ").trim_matches('"').to_owned(), position))
}

/// `messages` begin with the trial's start, and go on to the next trial's. It ends at `end`.
fn trial(messages: &[FileEvent], mut end: Time, marks: &Marks, blocks: &[RangeInclusive<Time>]) -> FileTrial {
    let start = messages[0].start;
    let commands =
        |name| messages.iter().filter_map(move |message| Some((message.start, command(message, name)?)));
    let mut trial = FileTrial {
        areas: commands("IAREA").map(|(_, rest)| rest.to_owned()).collect(),
        ..FileTrial::default()
    };
    for (_, rest) in commands("TRIAL_VAR") {
        let (name, value) = rest.split_once(' ').unwrap_or((rest, ""));
        trial.variables.retain(|(earlier, _)| earlier != name);
        trial.variables.push((name.to_owned(), value.to_owned()));
    }
    let last_load = commands("IMGLOAD").map(|(time, _)| time).max();
    let together = || commands("IMGLOAD").filter(|(time, _)| Some(*time + TOGETHER) >= last_load);
    trial.pictures = together().filter_map(|(_, arguments)| loaded(arguments)).collect();
    if trial.pictures.is_empty() || marks.picture.is_some() {
        trial.take_picture(marks.picture.as_deref());
    }
    if trial.pictures.is_empty() {
        let named =
            messages.iter().flat_map(|message| message.kind.split(' ')).find(|word| is_a_stimulus(word));
        trial.pictures.extend(named.map(|name| (name.to_owned(), Position::Unstated)));
    }

    // A tracker is often stopped before the trial's last message, and started after its first.
    let recorded = blocks.iter().filter(|block| *block.start() < end && *block.end() > start);
    let recorded = Vec::from_iter(recorded);
    end = recorded.last().map_or(end, |last| end.min(*last.end() + Duration::from_millis(1)));
    let start = recorded.first().map_or(start, |first| start.max(*first.start()));
    let marked =
        |text: &str| messages.iter().find(|message| message.start < end && is_kind(&message.kind, text));
    let marked = match &marks.onset {
        Some(text) => marked(&text.to_lowercase()),
        None => USUAL_ONSETS.into_iter().find_map(marked),
    };
    // A picture that is named only as the trial ends was there all through it.
    let latest_onset = end - TOGETHER.max(end.since(start) / 20);
    let loaded_at = together().map(|(time, _)| time).min().filter(|&time| time < latest_onset);
    trial.onset =
        marked.map(|message| message.start).or(loaded_at.map(|time| time.max(start))).unwrap_or(start);
    let is_later = |&time: &Time| time > trial.onset.max(last_load.unwrap_or(Time::MIN)) + TOGETHER;
    trial.end =
        commands("CLEAR").map(|(time, _)| time).find(is_later).map_or(end, |cleared| cleared.min(end));
    trial
}

/// Empty if no message marks a trial's start.
pub fn read(path: &Path, file: GazeFile, beside: Vec<FileEvent>, marks: &Marks) -> Result<Vec<FileTrial>> {
    let mut blocks = Blocks { samples: file.samples, spans: Vec::new() };
    let mut tally = Tally::collecting(EventClass::Messages);
    read_events(&mut blocks, &mut tally)?;
    // Only an EyeLink has a sample for every moment that it records.
    let blocks = if file.format == crate::formats::gaze::EYELINK { &blocks.spans[..] } else { &[] };
    let messages = [tally.collected, beside].concat();
    let [start, end] = [(&marks.start, USUAL_START), (&marks.end, USUAL_END)]
        .map(|(text, usual)| text.as_deref().unwrap_or(usual).to_lowercase());
    let is_mark = |message: &FileEvent, text: &str| {
        is_kind(&message.kind, text) && (text.starts_with("!v") || !message.kind.starts_with("!V "))
    };
    let starts = Vec::from_iter((0..messages.len()).filter(|&at| is_mark(&messages[at], &start)));
    if starts.len() > MAX_TRIALS {
        return Err(Error::in_file(path, format!("it is over the limit of {MAX_TRIALS} trials")));
    }
    let ends_with_its_block =
        marks.end.is_none() && !blocks.is_empty() && !messages.iter().any(|message| is_mark(message, &end));
    let one = |(index, &first): (usize, &usize)| {
        let next = starts.get(index + 1).copied();
        let own = &messages[first..next.unwrap_or(messages.len())];
        let next_start = next.map(|next| &messages[next]);
        let marked = own[1..]
            .iter()
            .chain(next_start)
            .find(|message| is_mark(message, &end))
            .map(|message| message.start);
        let unmarked = ends_with_its_block.then(|| next_start.map_or(Time::MAX, |next| next.start));
        let fault = |what: String| {
            let name = shown(own[0].kind.as_bytes());
            Error::in_file(path, format!("trial {} (`{name}`) {what}", index + 1))
        };
        let text = marks.end.as_deref().unwrap_or("TRIAL_RESULT");
        let end = marked.or(unmarked).ok_or_else(|| {
            fault(format!(
                "has no end: no `{text}` follows it; add that message, or give `trials` another `until`"
            ))
        })?;
        let trial = trial(own, end, marks, blocks);
        if let Some(text) = marks
            .onset
            .as_ref()
            .filter(|text| !own.iter().any(|message| is_kind(&message.kind, &text.to_lowercase())))
        {
            return Err(fault(format!("has no message `{text}`, which `onset` asks for")));
        } else if trial.end <= trial.onset || trial.end == Time::MAX {
            return Err(fault("has no samples between its start and its end".to_owned()));
        }
        Ok(trial)
    };
    starts.iter().enumerate().map(one).collect()
}

#[test]
fn a_picture_may_have_spaces_in_its_name_and_a_place() {
    let read = |text| loaded(text).map(|(name, position)| format!("{name}: {position:?}")).unwrap();
    assert_eq!(read("FILL my pictures/7 b.jpg"), "my pictures/7 b.jpg: Fill");
    assert_eq!(read("CENTER 12 512 384"), "12: Centre(Point { x: 512.0, y: 384.0 }, None)");
    assert!(read("TOP_LEFT a.png 10 20 800 600").contains("width: 800"));
}
