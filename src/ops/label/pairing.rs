//! Gives each fixation the frame that was shown in its middle, and has a model label it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::answers::Answers;
use crate::formats::areas::Areas;
use crate::models::labeller::{Answer, Labeller};
use crate::operator::typed::*;

struct Waiting {
    event: Event,
    /// The last frame shown by its middle, or else the first shown in it.
    frame: Option<Arc<Frame>>,
}

impl Waiting {
    fn middle(&self) -> Time {
        self.event.start.midpoint(self.event.end)
    }

    fn show(&mut self, frame: &Arc<Frame>) {
        let is_better = frame.time <= self.middle() || (self.frame.is_none() && frame.time < self.event.end);
        if is_better && frame.end > self.event.start {
            self.frame = Some(frame.clone());
        }
    }

    /// What was seen and where, or why that is unknown.
    fn sight(&self) -> Result<(&Picture, Point), &'static str> {
        let frame = self.frame.as_ref().ok_or("no frame was shown")?;
        // While the head turns, the mean of a whole fixation is not where the thing is in any one frame.
        let own = Vec::from_iter(frame.gaze().filter(|sample| {
            sample.moves_with_head()
                && sample.position.is_some()
                && (self.event.start..=self.event.end).contains(&sample.time)
        }));
        let own = own.get(own.len() / 2).and_then(|sample| sample.position);
        let at = own.or(self.event.centre.map(|centre| frame.picture.point_at(centre)));
        let at = at.ok_or("they have no position")?;
        frame.picture.size().pixel_at(at).ok_or("they are off the picture")?;
        Ok((&frame.picture, at))
    }
}

pub struct Pairing {
    name: String,
    areas: Option<Areas>,
    model: Option<Box<dyn Labeller>>,
    latest: Option<Arc<Frame>>,
    waiting: VecDeque<Waiting>,
    answers: Answers,
    /// Each reason why the model was not asked, with how often it held.
    unseen: Vec<(&'static str, usize)>,
    unanswered: usize,
}

impl Pairing {
    pub fn new(name: &str, areas: Option<Areas>, model: Option<Box<dyn Labeller>>, answers: Answers) -> Self {
        let (latest, waiting, unseen, unanswered) = Default::default();
        Self { name: name.to_owned(), areas, model, latest, waiting, answers, unseen, unanswered }
    }

    fn ask(&mut self, waiting: &Waiting) -> Result<Answer> {
        let in_area = self.areas.as_ref().zip(waiting.event.centre);
        let area = in_area.and_then(|(areas, centre)| areas.name_at(waiting.middle(), centre)).cloned();
        let Some(model) = self.model.as_mut().filter(|_| area.is_none()) else {
            return Ok(Answer::Known(Label::new(area, None)));
        };
        let why = match waiting.sight() {
            Ok((picture, at)) => return model.label(picture, at),
            Err(why) => why,
        };
        match self.unseen.iter_mut().find(|(known, _)| *known == why) {
            Some((_, count)) => *count += 1,
            None => self.unseen.push((why, 1)),
        }
        Ok(Answer::Known(Label::default()))
    }

    /// Emits the fixations that have their answers, or waits for `all` of them.
    fn emit_answered(&mut self, all: bool, out: &mut Output) -> Result<()> {
        while let Some((event, label)) = self.answers.next(all)? {
            self.unanswered += usize::from(label.is_none());
            out.emit(Event { label: Some(label.unwrap_or_default()), ..event });
        }
        Ok(())
    }
}

impl Processor for Pairing {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        match message {
            Message::Frame(frame) => {
                if let Some(areas) = self.areas.as_ref().filter(|_| self.latest.is_none()) {
                    areas.warn_of_misfit(frame.picture.frame_size());
                }
                self.waiting.iter_mut().for_each(|waiting| waiting.show(&frame));
                self.latest = Some(frame);
            }
            Message::Event(event) => {
                let mut waiting = Waiting { event, frame: None };
                self.latest.iter().for_each(|frame| waiting.show(frame));
                self.waiting.push_back(waiting);
            }
            _ => {}
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        let is_ready = |waiting: &mut Waiting| {
            bound > if waiting.frame.is_some() { waiting.middle() } else { waiting.event.end }
        };
        while let Some(waiting) = self.waiting.pop_front_if(is_ready) {
            let answer = self.ask(&waiting)?;
            self.answers.push(waiting.event, answer);
            self.emit_answered(false, out)?;
        }
        self.emit_answered(bound == Time::MAX, out)?;
        let next = self.waiting.front().map(|waiting| waiting.event.start);
        out.advance(self.answers.oldest_start().or(next).unwrap_or(bound));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)?;
        for (why, count) in &self.unseen {
            warn("not-seen", format_args!("`{}` gave {count} fixations no label, since {why}", self.name));
        }
        if self.unanswered > 0 {
            let Self { name, unanswered, .. } = self;
            let text =
                format!("`{name}` gave {unanswered} fixations no label, since the endpoint did not answer");
            warn("request-failed", text);
        }
        Ok(())
    }
}

#[test]
fn a_fixation_is_labelled_where_it_is_in_its_middle_frame_and_keeps_its_row_if_unseen() {
    use crate::data::Rect;

    /// Gives the picture's width, which tells the frames apart, and the place.
    struct Describes;
    impl Labeller for Describes {
        fn label(&mut self, picture: &Picture, at: Point) -> Result<Answer> {
            let text = format!("{} {} {}", picture.size().width, at.x, at.y);
            Ok(Answer::Pending(Box::new(|| Ok(Some(Label::new(Some(text.into()), None))))))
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
    let pairing = Behaviour::task(Pairing::new("node", None, Some(Box::new(Describes)), Answers::new(2)));
    let out = Output::of(pairing, (0..5).map(frame).chain(fixations).collect());
    let labels = Vec::from_iter(out.emitted(0).into_iter().map(|event: Event| event.label.unwrap().text));
    assert_eq!(labels, [Some("60 40 20".into()), Some("62 10 20".into()), None, None]);
}
