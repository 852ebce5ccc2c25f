//! Shows how far a run has come, how fast it goes and how long it has left.

use std::ops::Range;
use std::time::{Duration, Instant};

use scanpath_engine::data::Time;
use scanpath_engine::terminal;
use scanpath_io::formats::write::clock_time;

use crate::run::builder::Run;

const REFRESH: Duration = Duration::from_millis(100);

/// Without its fraction of a second.
fn whole_seconds(time: Time) -> String {
    clock_time(time).split('.').next().unwrap_or_default().to_owned()
}

/// Keeps a bar up to date for as long as the future is polled. It never ends.
pub fn show(run: &Run, span: &Range<Time>) -> impl Future<Output = std::convert::Infallible> + use<> {
    let cameras = Vec::from_iter(run.cameras.iter().filter(|_| terminal::shows_progress()));
    let ends: Option<Vec<Time>> = cameras.iter().map(|camera| camera.end()).collect();
    let end = ends.into_iter().flatten().max().unwrap_or(Time::MAX).min(span.end);
    let start = span.start.max(Time::ZERO);
    let end = Some(end).filter(|&end| end < Time::MAX);
    let stop = run.controls.stop.clone();
    async move {
        if !terminal::shows_progress() {
            return std::future::pending().await;
        }
        let millis = |time: Time| time.since(start).as_millis() as u64;
        let bar = terminal::progress_towards("running", end.map(millis));
        let began = Instant::now();
        loop {
            tokio::time::sleep(REFRESH).await;
            let Some(position) = stop.shown_until() else { continue };
            let of_all = end.map(|end| format!(" of {}", whole_seconds(end))).unwrap_or_default();
            let speed = position.since(start).div_duration_f64(began.elapsed());
            bar.set_message(format!("{}{of_all} at {speed:.1} ×", whole_seconds(position)));
            bar.set_position(millis(position));
        }
    }
}
