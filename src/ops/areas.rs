use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::data::LabelId;
use scanpath_engine::graph::Carries;
use scanpath_io::formats::areas::Areas;

use crate::operator::areas::{AreaSource, NodeAreas};
use crate::operator::declaration::Ongoing;
use crate::operator::typed::*;
use boxes::Boxes;

mod boxes;

const SHAPES: usize = 1;

pub struct LabelByAreas {
    source: AreaSource,
    hold: Duration,
}

impl Operator for LabelByAreas {
    const NAME: &str = "areas";
    const ABOUT: &str = "Gives each fixation or gaze sample the `label` of the smallest area of interest that \
                         it is in, or `null`. An event is placed at the middle of its time. Boxes that come as \
                         `shapes` lie over the other areas. See [Areas and surfaces](areas.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "A YAML file of named rectangles, ellipses and polygons, still or with key frames.";
        let path = keys.optional("path", about);
        let listed = Areas::listed_in(keys);
        let about = "How long a box of `shapes` stays after its record's end, unless newer records come.";
        let hold = keys.duration_up_to(3600, "hold", "1s", about);
        if keys.has("path") && keys.has("areas") {
            keys.reject("areas", "they replace `path`; keep one of them");
        } else if !keys.has("path") && !keys.has("areas") && !keys.has_input("shapes") {
            keys.reject_all("has no areas", "give it a `path`, a list of `areas`, or the input `shapes`");
        }
        let input = InputPort::new("stream", &[Kind::Events, Kind::Gaze]).gives(Carries::Label);
        let shapes = InputPort::new("shapes", &[Kind::Records]).optional();
        let mut declaration = Declaration::new().input(input).input(shapes).output(Kind::Events);
        declaration.ports.keeps_kind = true;
        declaration.ongoing = Ongoing::Passes;
        declaration.areas.clone_from(&path);
        (Self { source: listed.map_or(path.into(), AreaSource::Listed), hold }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let areas = NodeAreas::open(setup, self, &["path", "areas", "size"], |node| &node.source)?;
        let shown =
            setup.inputs.camera.as_ref().and_then(|camera| camera.span()).unwrap_or(Time::MIN..Time::MAX);
        let boxes = setup.inputs.stream(SHAPES).map(|_| Boxes::new(self.hold));
        Ok(Behaviour::task(Labeller { areas, boxes, waiting: VecDeque::new(), shown, unseen: 0 }))
    }
}

struct Labeller {
    areas: NodeAreas,
    boxes: Option<Boxes>,
    /// The messages for which a box may still come.
    waiting: VecDeque<Message>,
    /// When the video is shown. No area is there at other times.
    shown: Range<Time>,
    /// How many events came at such times.
    unseen: usize,
}

fn middle(message: &Message) -> Time {
    message.time().midpoint(message.end())
}

impl Labeller {
    fn name_at(&mut self, message: &Message, position: Option<[f64; 2]>) -> Option<Arc<str>> {
        let areas = self.areas.at(message.time());
        let is_shown = message.end() >= self.shown.start && message.time() < self.shown.end;
        self.unseen += usize::from(!is_shown && message.kind() == Kind::Events && !message.is_ongoing());
        let position = position.filter(|_| is_shown)?;
        // Boxes are known only as far as the start of a fixation that goes on.
        let known = if message.is_ongoing() { message.time() } else { middle(message) };
        let boxed = self.boxes.as_ref().and_then(|boxes| boxes.name_at(known, position));
        boxed.or_else(|| areas?.name_at(middle(message), position)).cloned()
    }

    fn labelled(&mut self, message: Message) -> Result<Message> {
        Ok(match &message {
            Message::Event(event) => {
                let label = Label::new(self.name_at(&message, event.centre), None).given_by(Author::Area);
                Event { label: Some(label), ..event.clone() }.into()
            }
            Message::Gaze(sample) => {
                self.areas.check_shape(sample.surface)?;
                let name = self.name_at(&message, sample.fractions());
                Gaze { label: Some(LabelId::of(name.as_deref()).map_err(Error::input)?), ..*sample }.into()
            }
            _ => unreachable!("the graph's check lets no other kind in"),
        })
    }
}

impl Processor for Labeller {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        match (&mut self.boxes, message) {
            (Some(boxes), Message::Record(record)) => boxes.add(&record)?,
            (Some(_), message) if !message.is_ongoing() || !self.waiting.is_empty() => {
                self.waiting.push_back(message);
            }
            (_, message) => out.emit(self.labelled(message)?),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        while let Some(message) = self.waiting.pop_front_if(|it| it.is_ongoing() || middle(it) < bound) {
            out.emit(self.labelled(message)?);
        }
        out.advance(self.waiting.front().map_or(bound, Message::time));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)?;
        if self.unseen > 0 {
            warn(
                "not-seen",
                format_args!("{} fixations are in no area, since no frame was shown", self.unseen),
            );
        }
        Ok(())
    }
}

#[test]
fn events_and_gaze_get_the_smallest_area_of_their_time() {
    let run = |messages: Vec<Message>| {
        let keys = "path: tests/fixtures/areas-v1.yaml";
        crate::operator::testing::run::<LabelByAreas>(keys, messages.into_iter().map(|one| (0, one)))
    };
    let places = [Some([0.25, 0.25]), Some([0.25, 0.4]), Some([0.5, 0.9]), Some([0.99, 0.01]), None];
    let expected = [Some("eyes"), Some("face"), Some("car"), None, None].map(|name| name.map(Into::into));
    let [start, middle, end] = [1000, 2000, 3000].map(Time::from_millis);

    let event = |centre| Event { centre, ..Event::new(start..end, "fixation") }.into();
    let events = run(places.map(event).into()).emitted::<Event>(0);
    assert_eq!(Vec::from_iter(events.into_iter().map(|event| event.label.unwrap().text)), expected);

    let sample = |at: Option<[f64; 2]>| Gaze::new(middle, at.map(|[x, y]| Point { x, y }), Size::new(1, 1));
    let samples = run(places.map(|at| sample(at).into()).into()).emitted::<Gaze>(0);
    assert_eq!(Vec::from_iter(samples.iter().map(Gaze::label)), expected);
}
