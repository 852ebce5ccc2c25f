//! Gives each fixation the frame that was shown in its middle, and passes on a question about it, or
//! the fixation with its label if no model need be asked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use scanpath_engine::notices::doubt;
use scanpath_models::labels::labeller::{Glimpse, Sighting};

use super::questions::question;
use crate::operator::areas::NodeAreas;
use crate::operator::typed::*;
use crate::ops::fixations::FIRST_NEWS;

/// If this many fixations are all unseen, the gaze is misplaced.
const MANY: usize = 20;

struct Waiting {
    event: Event,
    /// The last frame shown by the fixation's middle, or else the first shown during it.
    frame: Option<Arc<Frame>>,
    /// The last frame shown by a quarter of its time.
    earlier: Option<Arc<Frame>>,
}

impl Waiting {
    fn middle(&self) -> Time {
        self.event.start.midpoint(self.event.end)
    }

    fn show(&mut self, frame: &Arc<Frame>) {
        let is_better = frame.time <= self.middle() || (self.frame.is_none() && frame.time < self.event.end);
        if is_better && frame.end > self.event.start {
            self.frame = Some(frame.clone());
            if frame.time <= self.event.start.midpoint(self.middle()) {
                self.earlier = Some(frame.clone());
            }
        }
    }

    /// What was seen and where, or why that is unknown.
    fn sighting(&self) -> Result<Sighting, &'static str> {
        let middle = self.frame.as_ref().ok_or("no frame was shown")?;
        let earlier = self.earlier.as_ref().filter(|earlier| earlier.time < middle.time);
        let earlier = earlier.and_then(|earlier| self.glimpse(earlier).ok());
        Ok(Sighting { middle: self.glimpse(middle)?, earlier })
    }

    fn glimpse(&self, frame: &Frame) -> Result<Glimpse, &'static str> {
        // While the head turns, the mean of a whole fixation is not where the thing is in any one frame.
        let own = Vec::from_iter(frame.gaze().filter(|sample| {
            sample.moves_with_head()
                && sample.viewer.is_none()
                && sample.position.is_some()
                && (self.event.start..=self.event.end).contains(&sample.time)
        }));
        let own = own.get(own.len() / 2).and_then(|sample| sample.position);
        let at = own.or(self.event.centre.map(|centre| frame.picture.point_at(centre)));
        let at = at.ok_or("they have no position")?;
        frame.picture.size().pixel_at(at).ok_or("they are off the picture")?;
        Ok(Glimpse { picture: frame.picture.clone(), at })
    }
}

/// Decoded pixels count towards the edge's memory limit, so questions cannot pile up before a slow model.
fn decoded(Sighting { middle, earlier }: Sighting) -> Result<Sighting> {
    let decode = |Glimpse { picture, at }| picture.detach().map(|picture| Glimpse { picture, at });
    // A decoder goes forwards.
    let earlier = earlier.map(decode).transpose()?;
    Ok(Sighting { middle: decode(middle)?, earlier })
}

/// Makes frames seem this much earlier. All news of a fixation has the time of its start, so no later frame
/// would else reach the pairing before the fixation has ended.
pub struct FramesAhead(Duration);

impl Processor for FramesAhead {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, out: &mut Output) -> Result<()> {
        out.emit(Frame { time: frame.time - self.0, ..Arc::unwrap_or_clone(frame) });
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        out.advance(bound - self.0);
        Ok(())
    }
}

pub struct Pairing {
    name: String,
    areas: NodeAreas,
    has_model: bool,
    /// How far the frames have been put ahead.
    lead: Duration,
    /// The frames that a fixation which is still to come may have seen.
    recent: VecDeque<Arc<Frame>>,
    /// The start of the last fixation that the model was asked about before it had ended.
    asked_early: Option<Time>,
    waiting: VecDeque<Waiting>,
    /// Each reason why the model was not asked, with how often it held.
    unseen: Vec<(&'static str, usize)>,
    fixations: usize,
    /// Whether the frames are those of trials. A fixation between them is then left out.
    pub has_pauses: bool,
}

impl Pairing {
    pub fn new(name: &str, areas: NodeAreas, has_model: bool) -> Self {
        Self {
            name: name.to_owned(),
            areas,
            has_model,
            lead: Duration::ZERO,
            recent: VecDeque::new(),
            asked_early: None,
            waiting: VecDeque::new(),
            unseen: Vec::new(),
            fixations: 0,
            has_pauses: false,
        }
    }

    /// The stage for its frames that lets it ask about a fixation at the first news of it.
    pub fn frames_ahead(&mut self) -> FramesAhead {
        self.lead = FIRST_NEWS / 2;
        FramesAhead(self.lead)
    }

    fn message_for(&mut self, waiting: Waiting) -> Result<Message> {
        let Event { start, centre, is_ongoing, .. } = waiting.event;
        self.fixations += usize::from(!is_ongoing);
        let in_area = self.areas.at(start).zip(centre).filter(|_| waiting.frame.is_some());
        let area = in_area.and_then(|(areas, centre)| areas.name_at(waiting.middle(), centre)).cloned();
        if area.is_none() && self.asked_early == Some(start) {
            return Ok(Event { label: None, ..waiting.event }.into());
        }
        if (self.has_model && area.is_none()) || waiting.frame.is_none() {
            let why = match waiting.sighting() {
                Ok(sighting) => {
                    self.asked_early = is_ongoing.then_some(start);
                    return Ok(question(&waiting.event, decoded(sighting)?));
                }
                Err(_) if is_ongoing => {
                    return Ok(Event { label: Some(Label::default()), ..waiting.event }.into());
                }
                Err(why) => why,
            };
            match self.unseen.iter_mut().find(|(known, _)| *known == why) {
                Some((_, count)) => *count += 1,
                None => self.unseen.push((why, 1)),
            }
        }
        let author = if self.has_model && area.is_none() { Author::Model } else { Author::Area };
        Ok(Event { label: Some(Label::new(area, None).given_by(author)), ..waiting.event }.into())
    }
}

impl Processor for Pairing {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        match message {
            Message::Frame(mut frame) => {
                if self.recent.is_empty() {
                    self.areas.check_shape(frame.picture.place.frame)?;
                }
                let reached = frame.time;
                if !self.lead.is_zero() {
                    Arc::make_mut(&mut frame).time = reached + self.lead;
                }
                let ended = self.waiting.iter_mut().filter(|waiting| !waiting.event.is_ongoing);
                ended.for_each(|waiting| waiting.show(&frame));
                self.recent.push_back(frame);
                while self.recent.get(1).is_some_and(|next| next.time <= reached) {
                    self.recent.pop_front();
                }
            }
            Message::Event(event) => {
                let mut waiting = Waiting { event, frame: None, earlier: None };
                self.recent.iter().for_each(|frame| waiting.show(frame));
                let start = waiting.event.start;
                self.waiting.push_back(waiting);
                // No bound comes while a fixation goes on.
                self.advance(start, out)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        while let Some(waiting) = self.waiting.pop_front_if(|waiting| {
            let needed_until = if waiting.frame.is_some() { waiting.middle() } else { waiting.event.end };
            waiting.event.is_ongoing || self.asked_early == Some(waiting.event.start) || bound > needed_until
        }) {
            if self.has_pauses && waiting.frame.is_none() {
                out.count_filtered((!waiting.event.is_ongoing).into(), "fixations between trials");
            } else {
                out.emit(self.message_for(waiting)?);
            }
        }
        out.advance(self.waiting.front().map_or(bound, |waiting| waiting.event.start));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)?;
        for (why, count) in &self.unseen {
            if *count == self.fixations && *count >= MANY {
                let text = format!(
                    "none of the {count} fixations can be labelled, since {why}; see to the gaze's `offset` and \
                     `video_on_screen`, and to the video's `crop`"
                );
                return doubt("not-seen", text);
            }
            warn("not-seen", format_args!("`{}` gave {count} fixations no label, since {why}", self.name));
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_fixation_is_labelled_where_it_is_in_its_middle_frame_and_keeps_its_row_if_unseen() {
    use super::{Asking, Model};
    use scanpath_engine::data::Rect;
    use scanpath_models::labels::labeller::{Answer, Labeller};

    /// Gives the pictures' widths, which tell the frames apart, and the place.
    struct Describes;
    impl Labeller for Describes {
        fn label(&mut self, Sighting { middle, earlier }: &Sighting) -> Result<Answer> {
            let width = |glimpse: &Glimpse| glimpse.picture.size().width;
            let text = format!(
                "{} {} {} {:?}",
                width(middle),
                middle.at.x,
                middle.at.y,
                earlier.as_ref().map(width)
            );
            Ok(Answer::Pending(Box::pin(async { Ok(Some(Label::new(Some(text.into()), None))) })))
        }
    }
    let frame = |number: u32| {
        let frame = Frame::sample(0, i64::from(number) * 100, i64::from(number + 1) * 100);
        let cropped = frame.picture.cropped(Rect { x: 10, y: 5, size: Size::new(60 + number, 40) });
        (0, Frame { picture: cropped, ..frame }.into())
    };
    let fixation = |start, end, x| {
        let span = Time::from_millis(start)..Time::from_millis(end);
        (1, Event { centre: Some([x, 0.5]), ..Event::new(span, "fixation") }.into())
    };
    let fixations =
        [fixation(20, 60, 0.5), fixation(90, 420, 0.2), fixation(430, 450, 0.05), fixation(600, 700, 0.5)];
    let pairing = Behaviour::task(Pairing::new("node", NodeAreas::default(), true));
    let questions = Output::of(pairing, (0..5).map(frame).chain(fixations).collect()).messages;
    let mut asking = Asking::new("node", Some(Model::new(Box::new(Describes))));
    let mut labels = Vec::new();
    for (_, question) in questions {
        let answered: Vec<Event> = asking.request(question).await.unwrap().emitted(0);
        labels.extend(answered.into_iter().map(|event| event.label.unwrap().text));
    }
    assert_eq!(labels, [Some("60 40 20 None".into()), Some("62 10 20 Some(61)".into()), None, None]);
}
