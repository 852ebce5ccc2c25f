//! Which captions a frame shows.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::{Caption, Time};

/// A caption that lasts less than this, such as one of a fixation, is held until it can have been read.
const SHORT: Duration = Duration::from_secs(1);
/// A usual speed of reading subtitles.
const LETTERS_A_SECOND: f64 = 15.0;

#[derive(Default)]
pub struct Captions(VecDeque<Arc<Caption>>);

fn is_short(caption: &Caption) -> bool {
    caption.end.since(caption.start) < SHORT
}

fn shown_until(caption: &Caption) -> Time {
    let reading = (caption.text.chars().count() as f64 / LETTERS_A_SECOND).clamp(1.5, 4.0);
    if is_short(caption) { caption.start + Duration::from_secs_f64(reading) } else { caption.end }
}

impl Captions {
    pub fn push(&mut self, caption: Arc<Caption>) {
        self.0.push_back(caption);
    }

    /// The texts to show at `time`, from the newest. Only short captions outlast the start of the next.
    pub fn at(&mut self, time: Time) -> Vec<&str> {
        self.0.retain(|caption| shown_until(caption) > time);
        let mut texts = Vec::new();
        for caption in self.0.iter().rev().filter(|caption| caption.start <= time) {
            if (texts.is_empty() || is_short(caption)) && !texts.contains(&&*caption.text) {
                texts.push(&*caption.text);
            }
        }
        texts
    }
}

#[test]
fn short_captions_stay_above_the_next_and_a_repeat_is_shown_once() {
    let mut captions = Captions::default();
    for (start, end, text) in
        [(0, 300, "a cup"), (400, 700, "a face"), (800, 900, "a face"), (3000, 4000, "long")]
    {
        let (start, end) = (Time::from_millis(start), Time::from_millis(end));
        captions.push(Arc::new(Caption { start, end, ..Caption::sample(0, text) }));
    }
    let shown = [0, 1000, 1500, 2300, 3999, 4000].map(|time| captions.at(Time::from_millis(time)).join("|"));
    assert_eq!(shown, ["a cup", "a face|a cup", "a face", "", "long", ""]);
}
