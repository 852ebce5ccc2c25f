use std::ops::Range;
use std::path::PathBuf;

use scanpath_engine::data::LabelId;
use scanpath_engine::graph::Carries;
use scanpath_io::formats::areas::Areas;

use crate::operator::typed::*;

pub struct LabelByAreas(PathBuf);

impl Operator for LabelByAreas {
    const NAME: &str = "areas";
    const ABOUT: &str = "Gives each fixation or gaze sample the `label` of the smallest area of interest that \
                         it is in, or `null`. An event is placed at the middle of its time. See [Areas and \
                         surfaces](areas.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "A YAML file of named rectangles, ellipses and polygons, still or with key frames.";
        let input = InputPort::new("stream", &[Kind::Events, Kind::Gaze]).gives(Carries::Label);
        let mut declaration = Declaration::new().input(input).output(Kind::Events);
        declaration.ports.keeps_kind = true;
        declaration.areas = keys.required("path", about);
        (Self(declaration.areas.clone().unwrap_or_default()), declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let areas = setup.inputs.areas(Some(&self.0))?.expect("it has a file");
        let shown =
            setup.inputs.camera.as_ref().and_then(|camera| camera.span()).unwrap_or(Time::MIN..Time::MAX);
        let pixel_aspect = setup.inputs.pixel_aspect();
        Ok(Behaviour::task(Labeller { areas, surface: None, pixel_aspect, shown, unseen: 0 }))
    }
}

struct Labeller {
    areas: Areas,
    /// The surface size of the latest gaze sample.
    surface: Option<Size>,
    pixel_aspect: f64,
    /// When the video is shown. No area is there at other times.
    shown: Range<Time>,
    /// How many events came at such times.
    unseen: usize,
}

impl Processor for Labeller {
    type Input = Message;

    fn message(&mut self, _: usize, mut message: Message, out: &mut Output) -> Result<()> {
        let time = message.time().midpoint(message.end());
        let is_shown = message.end() >= self.shown.start && message.time() < self.shown.end;
        match &mut message {
            Message::Event(event) => {
                self.unseen += usize::from(!is_shown);
                let name =
                    event.centre.filter(|_| is_shown).and_then(|centre| self.areas.name_at(time, centre));
                event.label = Some(Label::new(name.cloned(), None).given_by(Author::Area));
            }
            Message::Gaze(sample) => {
                if self.surface.replace(sample.surface) != Some(sample.surface) {
                    self.areas.check_shape(sample.surface, self.pixel_aspect)?;
                }
                let name = sample
                    .fractions()
                    .filter(|_| is_shown)
                    .and_then(|position| self.areas.name_at(time, position));
                sample.label = Some(LabelId::of(name.map(|name| &**name)).map_err(Error::input)?);
            }
            _ => unreachable!("the graph's check lets no other kind in"),
        }
        out.emit(message);
        Ok(())
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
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
