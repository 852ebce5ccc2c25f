//! Applies people's corrections to the output of the nodes that give labels or captions.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use scanpath_engine::data::{Author, Caption, Event, Label, Time};
use scanpath_engine::engine::{Behaviour, Output, Processor, Stop};
use scanpath_engine::error::Result;
use scanpath_io::formats::study::corrections::Correction;

fn time(seconds: f64) -> Time {
    Time::from_seconds(seconds).unwrap_or_default()
}

/// Applies the labels among `corrections`, whose times are on the recording clock. The later of two holds.
pub fn labels(corrections: &[Correction], span: &Range<Time>) -> Option<Behaviour> {
    let mut labels = Labels::default();
    for (order, correction) in corrections.iter().enumerate() {
        if let Correction::Label { time: seconds, label, lasts, .. } = correction {
            let text = Some(label.trim()).filter(|text| !text.is_empty()).map(Label::spelling);
            let given = GivenLabel { time: time(*seconds), order, text };
            let half = lasts.unwrap_or_default() / 2.0;
            let fixation = time(seconds - half)..time(seconds + half);
            if [span.start, span.end].iter().any(|edge| fixation.contains(edge)) {
                labels.cut.push((fixation, given.clone()));
            }
            labels.all.push(given);
        }
    }
    labels.all.sort_by_key(|label| label.time);
    (!labels.all.is_empty()).then(|| Behaviour::task(labels))
}

#[derive(Clone)]
struct GivenLabel {
    time: Time,
    order: usize,
    text: Option<Arc<str>>,
}

#[derive(Default)]
struct Labels {
    /// In order of time.
    all: Vec<GivenLabel>,
    /// The labels whose fixations the run begins or ends in, each with that fixation's whole span.
    cut: Vec<(Range<Time>, GivenLabel)>,
}

impl Processor for Labels {
    type Input = Event;

    fn message(&mut self, _: usize, mut event: Event, out: &mut Output) -> Result<()> {
        let from_its_start = &self.all[self.all.partition_point(|given| given.time < event.start)..];
        let given = from_its_start.iter().take_while(|given| given.time <= event.end);
        let middle = event.start.midpoint(event.end);
        let cut = self.cut.iter().filter(|(fixation, _)| fixation.contains(&middle)).map(|(_, given)| given);
        if let Some(given) = given.chain(cut).max_by_key(|given| given.order)
            && event.centre.is_some()
            && event.label.is_some()
        {
            event.label = Some(Label::new(given.text.clone(), None).given_by(Author::Person));
        }
        out.emit(event);
        Ok(())
    }
}

/// Applies the captions among `corrections`, in a run of this `span`.
pub fn captions(corrections: &[Correction], span: &Range<Time>, stop: Stop) -> Option<Behaviour> {
    let mut given = Vec::new();
    for correction in corrections {
        if let Correction::Caption { start, end, class, text, .. } = correction {
            let class = Some(class.clone()).filter(|class| !class.is_empty());
            let caption =
                Caption { class, by: Author::Person, ..Caption::new(time(*start)..time(*end), text, "") };
            // If two corrections are for the same moment, the later replaces the earlier.
            given.retain(|earlier| !is_meant(&caption, earlier));
            given.push(caption);
        }
    }
    let is_in_the_run = |caption: &&Caption| span.start <= caption.start && caption.end <= span.end;
    let mut unplaced = Vec::from_iter(given.iter().filter(is_in_the_run).cloned());
    unplaced.sort_by_key(|caption| caption.start);
    let captions = Captions { given, unplaced: unplaced.into(), held: VecDeque::new(), stop };
    (!captions.given.is_empty()).then(|| Behaviour::task(captions))
}

fn is_meant(given: &Caption, caption: &Caption) -> bool {
    (given.start..given.end).contains(&caption.start.midpoint(caption.end))
}

struct Captions {
    /// All corrected captions, the oldest correction first.
    given: Vec<Caption>,
    /// The corrections that no caption has matched yet, in time order. They are sent even if the model says
    /// nothing.
    unplaced: VecDeque<Caption>,
    /// Captions that wait because an unplaced correction may have to go before them.
    held: VecDeque<Caption>,
    stop: Stop,
}

impl Processor for Captions {
    type Input = Arc<Caption>;

    fn message(&mut self, _: usize, caption: Arc<Caption>, out: &mut Output) -> Result<()> {
        let reached = caption.start;
        let mut caption = Arc::unwrap_or_clone(caption);
        if let Some(given) = self.given.iter().rfind(|given| is_meant(given, &caption)) {
            let Caption { text, words, class, by, looks, .. } = given.clone();
            caption = Caption { text, words, class, by, looks, ..caption };
            self.unplaced.retain(|given| !is_meant(given, &caption));
        }
        self.held.push_back(caption);
        self.advance(reached, out)
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        if bound == Time::MAX && self.stop.is_requested() {
            self.unplaced.clear();
        }
        while let Some(given) = self.unplaced.pop_front_if(|given| given.end <= bound) {
            self.held.insert(self.held.partition_point(|caption| caption.start <= given.start), given);
        }
        let settled = self.unplaced.front().map_or(bound, |given| given.start.min(bound));
        while let Some(caption) = self.held.pop_front_if(|caption| caption.start <= settled) {
            let is_struck_out =
                caption.by == Author::Person && caption.text.is_empty() && caption.class.is_none();
            if !is_struck_out {
                out.emit(caption);
            }
        }
        out.advance(settled);
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)
    }
}

#[test]
fn a_corrected_caption_replaces_the_models_or_stands_alone_and_an_empty_one_removes_it() {
    let given = |start: f64, text: &str| Correction::Caption {
        stream: "video".to_owned(),
        start,
        end: start + 1.0,
        class: String::new(),
        text: text.to_owned(),
    };
    let all =
        [given(1.0, "first"), given(1.0, "mine"), given(2.0, "alone"), given(4.0, ""), given(20.0, "later")];
    let behaviour = captions(&all, &(Time::MIN..Time::from_millis(10_000)), Stop::default()).unwrap();
    let said = [0, 1, 3, 4].map(|start| (0, Caption::sample(start, "model").into()));
    let captions = Output::of(behaviour, said.into()).emitted::<Arc<Caption>>(0);
    let texts = Vec::from_iter(captions.iter().map(|it| format!("{} by {}", it.text, it.by.name())));
    assert_eq!(texts, ["model by model", "mine by person", "alone by person", "model by model"]);
}
