//! Notes, warnings and drops as messages. Code at any depth calls [`warn`] or [`note`], and the notice goes
//! to the run and node that the code is working for, or to the terminal outside a run.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Display;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use crate::data::{Level, Message, Notice, Reason, Time};
use crate::error::Error;
use crate::graph::ParamChange;
use crate::locks::lock;
use crate::terminal;

/// The most distinct notices with one code from one node. More would only repeat the point and fill the
/// store.
const MOST_OF_A_CODE: usize = 100;

tokio::task_local! {
    static REPORTER: Reporter;
    static ONLY_LOOKING: ();
}

static OUTSIDE_A_RUN: LazyLock<Reporter> = LazyLock::new(|| Notices::on_terminal().reporter(None));

/// Says how the run does what was asked. `code` is listed in docs/notices.md. A repeat is not sent again.
pub fn note(code: &'static str, text: impl Display) {
    Reporter::current().send(Level::Note, code, text.to_string());
}

/// Fails with `text`, which says why the results would probably be wrong and which key mends that. For work
/// that is [`only_looking`] it is a warning.
pub fn doubt(code: &'static str, text: impl Display) -> Result<(), Error> {
    ONLY_LOOKING.try_with(|()| warn(code, &text)).map_err(|_| Error::input(text.to_string()))
}

/// Runs `work` that describes its input and gives no results, so that no [`doubt`] need stop it.
pub fn only_looking<T>(work: impl FnOnce() -> T) -> T {
    ONLY_LOOKING.sync_scope((), work)
}

/// Like [`note`], for something that the input lacks or that has been lost.
pub fn warn(code: &'static str, text: impl Display) {
    Reporter::current().send(Level::Warning, code, text.to_string());
}

/// Says how many of a download's bytes have come. It fails if whoever waits for the run has given up.
pub fn downloaded(done: u64, total: u64) -> Result<(), Error> {
    lock(&Reporter::current().notices.0).download = (done < total).then_some([done, total]);
    check_cancelled()
}

/// Fails if whoever waits for the run has given up.
pub fn check_cancelled() -> Result<(), Error> {
    let is_cancelled = lock(&Reporter::current().notices.0).is_cancelled;
    if is_cancelled { Err(Error::failed("it was cancelled")) } else { Ok(()) }
}

/// Runs `work` and discards its notices and doubts, for work that has them reported elsewhere.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    Notices::default().reporter(None).during(|| only_looking(work))
}

/// Sends notices in one node's name.
#[derive(Clone)]
pub struct Reporter {
    notices: Notices,
    node: Option<Arc<str>>,
    reached: Arc<AtomicI64>,
}

impl Reporter {
    /// The reporter of the calling task or thread, which can be passed to another.
    pub fn current() -> Self {
        REPORTER.try_with(Self::clone).unwrap_or_else(|_| OUTSIDE_A_RUN.clone())
    }

    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        REPORTER.sync_scope(self.clone(), work)
    }

    pub fn during_task<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        REPORTER.scope(self.clone(), work)
    }

    /// The same error, saying first which node it came from.
    pub fn name_in(&self, error: Error) -> Error {
        self.node.iter().fold(error, |error, node| error.within(format_args!("node `{node}`")))
    }

    /// Sets the time of the notices that follow.
    pub fn reach(&self, time: Time) {
        self.reached.store(time.nanos(), Relaxed);
    }

    pub fn reached(&self) -> Time {
        Time::from_nanos(self.reached.load(Relaxed))
    }

    /// `input` is the one that the dropped message came by, if it was a message.
    pub fn dropped(&self, time: Time, count: u64, reason: Reason, input: usize) {
        let node = self.node.clone().unwrap_or_default();
        lock(&self.notices.0).add_drop(Dropped { node, time, count, reason, input });
    }

    fn send(&self, level: Level, code: &'static str, mut text: String) {
        let mut state = lock(&self.notices.0);
        let count = state.counts.get(&(self.node.clone(), code)).copied().unwrap_or(0) + 1;
        if count > MOST_OF_A_CODE || !state.said.insert(text.clone()) {
            return;
        }
        state.counts.insert((self.node.clone(), code), count);
        if count == MOST_OF_A_CODE {
            text += " (further notices of this kind are left out)";
        }
        let node = self.node.as_deref().map(str::to_owned);
        state.send(Notice { level, code: code.into(), node, time: self.reached(), text, count: None });
    }
}

/// One drop, exactly as it happened. Its notice may stand for several.
#[derive(Clone)]
pub struct Dropped {
    pub node: Arc<str>,
    pub time: Time,
    pub count: u64,
    pub reason: Reason,
    pub input: usize,
}

impl From<Dropped> for Notice {
    fn from(Dropped { node, time, count, reason, .. }: Dropped) -> Self {
        let code = reason.code.into();
        let text = format!("`{node}` dropped {count} {}", reason.what);
        Self { level: Level::Warning, code, node: Some(node.to_string()), time, text, count: Some(count) }
    }
}

type NoticeObserver = Box<dyn FnMut(&Notice) + Send>;
type DropObserver = Box<dyn FnMut(&Dropped) + Send>;
type ChangeObserver = Box<dyn FnMut(&ParamChange) + Send>;
type DropSums = BTreeMap<(Arc<str>, Reason), Dropped>;

#[derive(Default)]
struct State {
    observers: Vec<NoticeObserver>,
    drop_observers: Vec<DropObserver>,
    change_observers: Vec<ChangeObserver>,
    streams: Vec<mpsc::UnboundedSender<Notice>>,
    /// Every note and warning so far, for observers that come later.
    history: Vec<Notice>,
    said: HashSet<String>,
    counts: BTreeMap<(Option<Arc<str>>, &'static str), usize>,
    /// For each node and reason that has had a drop: the sum of the drops that have not been reported yet.
    unreported_drops: BTreeMap<(Arc<str>, Reason), Option<Dropped>>,
    download: Option<[u64; 2]>,
    is_cancelled: bool,
}

impl State {
    fn pass_on(&mut self, notice: &Notice) {
        self.observers.iter_mut().for_each(|observer| observer(notice));
        self.streams.retain(|stream| stream.send(notice.clone()).is_ok());
    }

    fn send(&mut self, notice: Notice) {
        self.pass_on(&notice);
        if notice.count.is_none() {
            self.history.push(notice);
        }
    }

    /// The first drop of a kind is sent at once. Later ones are summed until the next flush.
    fn add_drop(&mut self, dropped: Dropped) {
        self.drop_observers.iter_mut().for_each(|observer| observer(&dropped));
        let key = (dropped.node.clone(), dropped.reason);
        match self.unreported_drops.get_mut(&key) {
            Some(Some(sum)) => sum.count += dropped.count,
            Some(none) => *none = Some(dropped),
            None => {
                self.unreported_drops.insert(key, None);
                self.send(dropped.into());
            }
        }
    }
}

#[derive(Default)]
pub struct SummedNotices {
    said: Arc<Mutex<Vec<Notice>>>,
    drops: Arc<Mutex<DropSums>>,
}

impl SummedNotices {
    /// All notices so far, with the drops last.
    pub fn take(self) -> Vec<Notice> {
        let said = std::mem::take(&mut *lock(&self.said));
        let drops = std::mem::take(&mut *lock(&self.drops));
        said.into_iter().chain(drops.into_values().map(Into::into)).collect()
    }
}

/// Its JSON fields, without a stream and a number.
fn fields_of(notice: &Notice) -> serde_json::Value {
    let mut fields = Message::from(notice.clone()).numbered("", 0).fields();
    fields.retain(|name, _| !["stream", "seq"].contains(&name.as_str()));
    fields.into()
}

/// The notices of one run. Clones share them.
#[derive(Clone, Default)]
pub struct Notices(Arc<Mutex<State>>);

impl Notices {
    /// Notices that are printed as they come. Drop counts are left to the run's summary, but one line is
    /// printed when a node keeps dropping messages for a while.
    pub fn on_terminal() -> Self {
        const A_WHILE: Duration = Duration::from_secs(1);
        let notices = Self::default();
        let mut began = BTreeMap::new();
        let mut announced = BTreeSet::new();
        if *terminal::IS_FOR_A_PROGRAM {
            notices.observe(|notice| _ = terminal::to_program("notice", || fields_of(notice)));
            return notices;
        }
        notices.observe(|notice| match (notice.count, notice.level) {
            (Some(_), _) => {}
            (None, Level::Note) => terminal::note(&notice.text),
            (None, Level::Warning) => terminal::warn(&notice.text),
        });
        notices.observe_drops(move |Dropped { node, reason, .. }| {
            let kind = (node.clone(), *reason);
            let goes_on = began.entry(kind.clone()).or_insert_with(Instant::now).elapsed() >= A_WHILE;
            if goes_on && announced.insert(kind) {
                terminal::note(format_args!("`{node}` is dropping {}", reason.what));
            }
        });
        notices
    }

    pub fn reporter(&self, node: Option<&str>) -> Reporter {
        Reporter { notices: self.clone(), node: node.map(Into::into), reached: Arc::default() }
    }

    /// `observer` gets the notes and warnings so far, and then each notice. It must send none itself.
    pub fn observe(&self, mut observer: impl FnMut(&Notice) + Send + 'static) {
        let mut state = lock(&self.0);
        state.history.iter().for_each(&mut observer);
        state.observers.push(Box::new(observer));
    }

    /// The latest `fetching` note, and the received and total bytes of the current download.
    pub fn fetching(&self) -> (Option<String>, Option<[u64; 2]>) {
        let state = lock(&self.0);
        (
            state.history.iter().rfind(|notice| notice.code == "fetching").map(|notice| notice.text.clone()),
            state.download,
        )
    }

    /// Makes the run's downloads fail.
    pub fn cancel_downloads(&self) {
        lock(&self.0).is_cancelled = true;
    }

    pub fn observe_drops(&self, observer: impl FnMut(&Dropped) + Send + 'static) {
        lock(&self.0).drop_observers.push(Box::new(observer));
    }

    pub fn observe_changes(&self, observer: impl FnMut(&ParamChange) + Send + 'static) {
        lock(&self.0).change_observers.push(Box::new(observer));
    }

    /// Tells of a change of parameters. Each has its note, however many there are and however alike.
    pub fn announce(&self, change: &ParamChange) {
        let time = Time::from_nanos(change.time);
        let values = change.values.iter().map(|(name, value)| format!("`{name}` is {value:.200}"));
        let text = format!("from {time}, {}", Vec::from_iter(values).join(", and "));
        let code = "params-changed".into();
        let mut state = lock(&self.0);
        state.change_observers.iter_mut().for_each(|observer| observer(change));
        state.pass_on(&Notice { level: Level::Note, code, node: None, time, text, count: None });
    }

    /// Collects the notes and warnings, and one sum for each node's drops of a kind from now on.
    pub fn summed(&self) -> SummedNotices {
        let summed = SummedNotices::default();
        let said = summed.said.clone();
        let drops = summed.drops.clone();
        self.observe(move |notice| lock(&said).extend(notice.count.is_none().then(|| notice.clone())));
        self.observe_drops(move |dropped| {
            let mut drops = lock(&drops);
            let key = (dropped.node.clone(), dropped.reason);
            drops.entry(key).and_modify(|sum| sum.count += dropped.count).or_insert_with(|| dropped.clone());
        });
        summed
    }

    /// Receives what an observer would get, until [`Self::end_streams`].
    pub fn stream(&self) -> mpsc::UnboundedReceiver<Notice> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut state = lock(&self.0);
        state.history.iter().for_each(|notice| drop(sender.send(notice.clone())));
        state.streams.push(sender);
        receiver
    }

    /// Sends a notice for each sum of drops that is waiting.
    pub fn flush(&self) {
        let mut state = lock(&self.0);
        for sum in Vec::from_iter(state.unreported_drops.values_mut().filter_map(Option::take)) {
            state.send(sum.into());
        }
    }

    pub fn end_streams(&self) {
        self.flush();
        lock(&self.0).streams.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn received(stream: &mut mpsc::UnboundedReceiver<Notice>) -> Vec<Notice> {
        std::iter::from_fn(|| stream.try_recv().ok()).collect()
    }

    #[test]
    fn the_first_drop_is_sent_at_once_and_the_counts_add_up() {
        let notices = Notices::default();
        let mut stream = notices.stream();
        let reporter = notices.reporter(Some("gaze"));
        let mut counts = || Vec::from_iter(received(&mut stream).iter().map(|notice| notice.count));
        (0..1000).for_each(|_| reporter.dropped(Time::ZERO, 2, Reason { what: "samples", code: "late" }, 0));
        assert_eq!(counts(), [Some(2)]);
        notices.flush();
        assert_eq!(counts(), [Some(1998)]);
    }

    #[test]
    fn each_run_hears_a_warning_once_even_if_it_listens_late() {
        for _ in 0..2 {
            let notices = Notices::default();
            notices.reporter(Some("video")).during(|| (0..3).for_each(|_| warn("cut-short", "it is cut")));
            let nodes = Vec::from_iter(received(&mut notices.stream()).into_iter().map(|notice| notice.node));
            assert_eq!(nodes, [Some("video".to_owned())]);
        }
    }

    #[test]
    fn a_flood_of_warnings_is_cut_off_and_says_so() {
        let notices = Notices::default();
        notices.reporter(None).during(|| (0..5000).for_each(|number| warn("odd", number)));
        let all = received(&mut notices.stream());
        assert_eq!(all.len(), MOST_OF_A_CODE);
        assert!(all[MOST_OF_A_CODE - 1].text.contains("left out"));
    }
}
