//! Finds a stream by its name, reads it on a thread, and finds it again after a break.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use scanpath_engine::clock::device::DeviceClock;
use scanpath_engine::data::{Kind, Time};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::{self, Reporter};
use tokio::sync::mpsc;

use super::handles::{Info, Inlet, Lost, Resolver};
use super::library::library;
use super::sample::{Meaning, description, kind_of};
use crate::devices::reading::{Arrivals, Feed, Heard, Want};
use crate::formats::Tally;
use crate::media::{Outages, SILENCE};

/// How long a stream that is not optional may take to appear.
const APPEARING: Duration = Duration::from_secs(10);
/// How long it takes for all streams on the network to answer.
const ANSWERING: Duration = Duration::from_millis(1500);
/// The thread notices within this that the run has ended.
const STEP: Duration = Duration::from_millis(100);
const MOST_TOGETHER: usize = 256;
const MOST_WAITING: usize = 4096;
/// liblsl stamps a chunk backwards from when it was sent, so it can begin this much before the last one
/// ended.
const OVERLAP: Duration = Duration::from_millis(100);

/// The streams on the network that match `name`, or all if it is empty. Each comes with its name (or its
/// source id, if the name is shared), its kind and its content type.
pub fn survey(name: &str) -> Result<Vec<(String, Kind, String)>> {
    let resolver = Resolver::new()?;
    thread::sleep(ANSWERING);
    let all = resolver.streams();
    let describe = |info: &Info| {
        let stream = description(&Inlet::new(info)?)?;
        let is_shared = named(resolver.streams(), &info.name()).len() > 1 && !info.source_id().is_empty();
        Some((if is_shared { info.source_id() } else { info.name() }, kind_of(&stream), stream.content))
    };
    let wanted = if name.is_empty() { all } else { named(all, name) };
    let mut found = Vec::from_iter(wanted.iter().filter_map(describe));
    found.sort_by(|a, b| a.0.cmp(&b.0));
    if found.is_empty() { Err(not_found(name, &resolver)) } else { Ok(found) }
}

/// Those that have this name, or else this source id, or else this name in another letter case.
fn named(mut all: Vec<Info>, name: &str) -> Vec<Info> {
    let misfit = |info: &Info| {
        let fits = [info.name() == name, info.source_id() == name, info.name().eq_ignore_ascii_case(name)];
        fits.iter().position(|&fits| fits)
    };
    let best = all.iter().filter_map(misfit).min();
    all.retain(|info| best.is_some() && misfit(info) == best);
    all
}

fn not_found(name: &str, resolver: &Resolver) -> Error {
    let names = Vec::from_iter(resolver.streams().iter().map(|info| format!("`{}`", info.name())));
    let others = match names.is_empty() {
        true => "none was found at all; start its program, and check the firewall and lsl_api.cfg".to_owned(),
        false => format!("there are {}", names.join(", ")),
    };
    Error::input(format!("lsl://{name}: there is no such stream; {others}"))
}

struct Reader {
    name: String,
    want: Want,
    sender: mpsc::Sender<Result<Heard>>,
    /// Counts the samples that were lost while the channel was full, to report with the next batch.
    unreported: Tally,
}

/// Waits for the thread, since a process that exits in the middle of liblsl's work can crash.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        tokio::task::block_in_place(|| drop(self.0.take().map(JoinHandle::join)));
    }
}

pub fn open(name: &str, want: &Want) -> Result<Feed> {
    if name.is_empty() {
        return Err(Error::input("lsl:// needs a stream's name; `scanpath inspect lsl://` lists them"));
    } else if !matches!(want.kind, Kind::Gaze | Kind::Signal | Kind::Events) {
        return Err(Error::input(format!("lsl://{name}: LSL can bring gaze, signals and events only")));
    }
    library()?;
    let name = name.to_owned();
    let want = want.clone();
    Ok(Box::pin(async_stream::stream! {
        let (sender, receiver) = mpsc::channel(MOST_WAITING);
        let mut reader = Reader { name, want, sender, unreported: Tally::default() };
        let reporter = Reporter::current();
        let thread = thread::spawn(move || {
            if let Err(error) = reporter.during(|| reader.maintain()) {
                let _ = reader.sender.blocking_send(Err(error));
            }
        });
        // The receiver is dropped first, which is what ends the thread.
        let mut open = (receiver, Joined(Some(thread)));
        while let Some(heard) = open.0.recv().await {
            yield heard;
        }
    }))
}

impl Reader {
    fn maintain(&mut self) -> Result<()> {
        let resolver = Resolver::new()?;
        let began = Instant::now();
        let address = format!("lsl://{}", self.name);
        let mut outages = Outages::default();
        let mut former = None;
        let mut was_open = false;
        while !self.sender.is_closed() {
            // A sender that has gone is listed for a few seconds more, beside the one that took its place.
            let found = named(resolver.streams(), &self.name);
            let info = found.iter().min_by_key(|info| Some(info.instance()) == former);
            let Some((info, inlet)) = info.and_then(|info| Some((info, Inlet::new(info)?))) else {
                former = info.map(Info::instance).or(former);
                if !was_open && began.elapsed() > APPEARING && !self.want.is_optional {
                    return Err(not_found(&self.name, &resolver));
                } else if !was_open && began.elapsed() > ANSWERING {
                    notices::note("waiting", format_args!("waiting for {address} to appear"));
                }
                thread::sleep(STEP / 4);
                continue;
            };
            former = Some(info.instance());
            let unreadable = || Error::input(format!("{address}: its description cannot be read"));
            let meaning = Meaning::of(&address, &description(&inlet).ok_or_else(unreadable)?, &self.want)?;
            if inlet.start().is_err() {
                continue;
            }
            let is_first = !std::mem::replace(&mut was_open, true);
            outages.end(&address);
            let opened = Instant::now();
            let mut last = Time::MIN;
            let mut heard = opened;
            let mut may_have_twins = is_first;
            // Markers may be rare, so silence alone is no break.
            let is_listed = || resolver.streams().iter().any(|other| other.instance() == info.instance());
            while let Ok(has_read) = self.read(&inlet, &meaning, &mut last) {
                if self.sender.is_closed() {
                    return Ok(());
                } else if may_have_twins && opened.elapsed() > ANSWERING {
                    may_have_twins = false;
                    self.refuse_twins(&resolver)?;
                }
                if has_read {
                    heard = Instant::now();
                } else if heard.elapsed() > SILENCE && !is_listed() {
                    break;
                }
            }
            outages.begin(&address, "its sender has gone", heard);
        }
        Ok(())
    }

    fn refuse_twins(&self, resolver: &Resolver) -> Result<()> {
        let all = named(resolver.streams(), &self.name);
        let each = all
            .iter()
            .map(|info| format!("one on {} with the source id `{}`", info.host(), info.source_id()));
        if all.len() <= 1 {
            return Ok(());
        }
        Err(Error::input(format!(
            "lsl://{}: several streams have this name: {}; stop the others, or write lsl://SOURCE_ID",
            self.name,
            Vec::from_iter(each).join(", ")
        )))
    }

    /// Passes on the samples that come within a step, and says whether any did. `last` is the latest stamp.
    fn read(&mut self, inlet: &Inlet, meaning: &Meaning, last: &mut Time) -> Result<bool, Lost> {
        let Some(first) = meaning.next(inlet, STEP)? else { return Ok(false) };
        // If the sender has gone meanwhile, the next read says so again.
        let more = std::iter::from_fn(|| meaning.next(inlet, Duration::ZERO).ok()?);
        let mut readings = Vec::from_iter([first].into_iter().chain(more).take(MOST_TOGETHER));
        for (stamp, _) in readings.iter_mut().filter(|_| self.want.kind != Kind::Events) {
            if (*last - OVERLAP..*last).contains(stamp) {
                let text = "some stamps go back a little, and get the time of the sample before";
                notices::note("stamps-levelled", format_args!("lsl://{}: {text}", self.name));
                *stamp = *last;
            }
            *last = *stamp;
        }
        match self.sender.try_reserve() {
            Ok(room) => {
                let empty = Arrivals::new(Instant::now(), &DeviceClock::default());
                room.send(Ok(Heard::Arrivals(Arrivals {
                    readings,
                    tally: std::mem::take(&mut self.unreported),
                    ..empty
                })));
            }
            Err(_) => self.unreported.add_many(readings.len(), "overflow", self.want.overflow()),
        }
        Ok(true)
    }
}
