use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::graph::Carries;

use crate::operator::declaration::Ongoing;
use crate::operator::typed::*;

const ONSETS: usize = 1;

#[derive(Clone, Copy)]
pub struct Visits {
    dwell: Duration,
    gap: Duration,
}

impl Operator for Visits {
    const NAME: &str = "visits";
    const ABOUT: &str = "Joins labelled fixations, gaze or records into one event for each visit: an unbroken run of one \
                         label. A visit is sent when it ends, however short it is. `NODE.onsets` has its first \
                         `dwell` as soon as it has lasted that long, while it still goes on.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let dwell =
            keys.duration_up_to(3600, "dwell", "500ms", "How long a visit lasts before it has an onset.");
        let about = "A visit ends if there is no fixation or valid gaze for longer than this.";
        let gap = keys.duration_up_to(3600, "gap", "1s", about);
        let input = InputPort::new("looks", &[Kind::Events, Kind::Gaze, Kind::Records]).gives(Carries::Label);
        let declaration = Declaration { ongoing: Ongoing::Uses, ..Declaration::new() };
        let declaration = declaration.input(input).output(Kind::Events);
        (Self { dwell, gap }, declaration.named_output("onsets", Kind::Events))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let changes = setup.changing(&["dwell"], |new: &Self| Ok(new.dwell));
        Ok(Behaviour::task(Visiting { keys: *self, changes, visit: None, last_onset: None }))
    }
}

/// What `event` was on. One that a table gives, with no label, is taken to be named by its kind.
pub fn label_of(event: &Event) -> Option<Arc<str>> {
    match &event.label {
        Some(label) => label.text.clone(),
        None => (event.kind != "fixation").then(|| event.kind.as_ref().into()),
    }
}

struct Visit {
    span: Range<Time>,
    label: Label,
}

impl Visit {
    fn until(&self, end: Time) -> Event {
        Event { label: Some(self.label.clone()), ..Event::new(self.span.start..end, "visit") }
    }
}

struct Visiting {
    keys: Visits,
    changes: Changing<Duration>,
    visit: Option<Visit>,
    /// The start of the latest visit that has had its onset.
    last_onset: Option<Time>,
}

impl Visiting {
    fn lacks_onset(&self, visit: &Visit) -> bool {
        Some(visit.span.start) > self.last_onset
    }

    fn end_if(&mut self, is_over: impl FnOnce(&mut Visit) -> bool, out: &mut Output) {
        if let Some(visit) = self.visit.take_if(is_over) {
            out.emit(visit.until(visit.span.end));
        }
    }
}

impl Processor for Visiting {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let unlabelled =
            || Error::input("its looks have no labels; read them from an `areas` or a `label` node");
        let label = match &message {
            Message::Event(event) if event.label.is_none() && event.kind == "fixation" => {
                return Err(unlabelled());
            }
            Message::Event(event) => Label {
                text: label_of(event),
                probability: None,
                by: event.label.as_ref().and_then(|it| it.by),
            },
            Message::Gaze(sample) if sample.label.is_none() => return Err(unlabelled()),
            // A blink does not end a visit.
            Message::Gaze(sample) if sample.position.is_none() => return Ok(()),
            Message::Gaze(sample) => Label::new(sample.label(), None).given_by(Author::Area),
            Message::Record(record) => {
                let label =
                    record.fields.get("label").ok_or_else(|| Error::input("its records have no `label`"))?;
                Label::new(label.as_str().map(Label::spelling), None).given_by(Author::Model)
            }
            _ => unreachable!("the graph check lets nothing else in"),
        };
        let span = message.span();
        if let Some(dwell) = self.changes.due(span.start) {
            self.keys.dwell = dwell;
        }
        let Visits { dwell, gap } = self.keys;
        let goes_on = |visit: &Visit| visit.label.text == label.text && span.start <= visit.span.end + gap;
        let visit = match self.visit.as_ref().filter(|visit| goes_on(visit)) {
            Some(visit) => {
                Visit { span: visit.span.start..visit.span.end.max(span.end), label: visit.label.clone() }
            }
            None => Visit { span: span.clone(), label: label.clone() },
        };
        if label.text.is_some() && visit.span.end >= visit.span.start + dwell && self.lacks_onset(&visit) {
            self.last_onset = Some(visit.span.start);
            out.emit_on(ONSETS, visit.until(visit.span.start + dwell));
        }
        // A fixation that goes on can bring an onset, but only the whole one is a part of a visit.
        if !message.is_ongoing() {
            self.end_if(|visit| !goes_on(visit), out);
            self.visit = label.text.is_some().then_some(visit);
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        let gap = self.keys.gap;
        self.end_if(|visit| bound > visit.span.end + gap, out);
        let start_of = |visit: Option<&Visit>| visit.map_or(bound, |visit| visit.span.start);
        out.advance_on(0, start_of(self.visit.as_ref()));
        out.advance_on(ONSETS, start_of(self.visit.as_ref().filter(|visit| self.lacks_onset(visit))));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.end_if(|_| true, out);
        Ok(())
    }
}

#[test]
fn a_visit_ends_at_another_label_at_none_or_after_a_gap_and_only_a_long_one_has_an_onset() {
    let looks = [(0, "cup"), (400, "cup"), (800, ""), (1200, "cup"), (1600, "pen"), (4000, "pen")];
    let fixation = |(start, label): (i64, &str)| {
        let label = Some(Label::new((!label.is_empty()).then(|| label.into()), None));
        (
            0,
            Event {
                label,
                ..Event::new(Time::from_millis(start)..Time::from_millis(start + 300), "fixation")
            }
            .into(),
        )
    };
    let out = crate::operator::testing::run::<Visits>("{}", looks.map(fixation));
    let spans = |output| {
        Vec::from_iter(out.emitted::<Event>(output).iter().map(|it| (it.start.millis(), it.end.millis())))
    };
    assert_eq!(spans(0), [(0, 700), (1200, 1500), (1600, 1900), (4000, 4300)]);
    assert_eq!(spans(ONSETS), [(0, 500)]);
}
