//! Converts between messages and their records in a log.

use prost::Message as _;
use scanpath_engine::data::{
    Audio, Author, Caption, Coded, Colour, Event, Frame, Gaze, Kind, Label, LabelId, Lens, Level, Look,
    Measures, Message, Movement, Notice, Packet, Place, Point, Rect, Signal, Size, Time, Viewing, Word,
};

use super::proto;

pub fn schema_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Frames => "Frame",
        Kind::Gaze => "Gaze",
        Kind::Audio => "Audio",
        Kind::Events => "Event",
        Kind::Words => "Word",
        Kind::Windows => "Window",
        Kind::Captions => "Caption",
        Kind::Signal => "Signal",
        Kind::Notices => "Notice",
        _ => "Record",
    }
}

/// The record of any message but a frame.
pub fn record(message: &Message) -> Vec<u8> {
    let start = message.time().nanos();
    match message {
        Message::Gaze(sample) => proto::Gaze::from(sample).encode_to_vec(),
        Message::Audio(chunk) => {
            proto::Audio { time: start, rate: chunk.rate, samples: chunk.samples.to_vec() }.encode_to_vec()
        }
        Message::Event(event) => proto::Event {
            start,
            end: event.end.nanos(),
            kind: event.kind.to_string(),
            centre: event.centre.into_iter().flatten().collect(),
            pupil: event.measures.as_ref().and_then(|measures| measures.pupil),
            amplitude: event.measures.as_ref().and_then(|measures| measures.amplitude),
            peak_speed: event.measures.as_ref().and_then(|measures| measures.peak_speed),
            direction: event.measures.as_ref().and_then(|measures| measures.direction),
            label: event.label.as_ref().map(|label| proto::Label {
                text: label.text.as_deref().map(Into::into),
                probability: label.probability,
                by: label.by.map(Author::name).unwrap_or_default().into(),
            }),
        }
        .encode_to_vec(),
        Message::Word(word) => {
            let Word { end, text, speaker, ends_utterance, cue, .. } = (**word).clone();
            let (cue_start, cue_end) = cue.map(|cue| (cue.start.nanos(), cue.end.nanos())).unzip();
            proto::Word { start, end: end.nanos(), text, speaker, ends_utterance, cue_start, cue_end }
                .encode_to_vec()
        }
        Message::Window(window) => proto::Window {
            start,
            end: window.end.nanos(),
            frames: window.frames.iter().map(|frame| frame.number).collect(),
        }
        .encode_to_vec(),
        Message::Caption(caption) => proto::Caption {
            start,
            end: caption.end.nanos(),
            text: caption.text.clone(),
            probabilities: caption.words.iter().map(|word| word.probability).collect(),
            gaze_coverage: caption.gaze_coverage,
            model: caption.model.clone(),
            class: caption.class.clone(),
            by: caption.by.name().into(),
            looks: Vec::from_iter(caption.looks.iter().map(|look| proto::Look {
                start: look.start.nanos(),
                end: look.end.nanos(),
                label: look.label.clone(),
            })),
        }
        .encode_to_vec(),
        Message::Signal(Signal { channels, values, .. }) => {
            proto::Signal { time: start, channels: channels.to_vec(), values: values.to_vec() }
                .encode_to_vec()
        }
        Message::Notice(notice) => {
            let Notice { level, code, node, text, count, .. } = (**notice).clone();
            proto::Notice { time: start, level: level.name().into(), code: code.into(), node, text, count }
                .encode_to_vec()
        }
        other => {
            proto::Record { start, end: other.end().nanos(), json: other.untimed_json() }.encode_to_vec()
        }
    }
}

/// The reverse of [`record`]. A window cannot be made again, since its pictures are not logged.
pub fn message(kind: Kind, bytes: &[u8]) -> Result<Message, Box<dyn std::error::Error>> {
    Ok(match kind {
        Kind::Gaze => Gaze::try_from(proto::Gaze::decode(bytes)?)?.into(),
        Kind::Audio => {
            let record = proto::Audio::decode(bytes)?;
            Audio::new(time(record.time), record.rate.clamp(1000, 384_000), record.samples).into()
        }
        Kind::Events => {
            let proto::Event { start, end, kind, centre, label, pupil, amplitude, peak_speed, direction } =
                proto::Event::decode(bytes)?;
            let measures = Measures { pupil, amplitude, peak_speed, direction }.boxed();
            let label = label.map(|proto::Label { text, probability, by }| Label {
                text: text.map(Into::into),
                probability,
                by: Author::named(&by),
            });
            Event {
                centre: centre.try_into().ok(),
                label,
                measures,
                ..Event::new(time(start)..time(end), kind)
            }
            .into()
        }
        Kind::Words => {
            let proto::Word { start, end, text, speaker, ends_utterance, cue_start, cue_end } =
                proto::Word::decode(bytes)?;
            let cue = cue_start.zip(cue_end).map(|(from, to)| time(from.min(start))..time(to.max(start)));
            Word { speaker, ends_utterance, cue, ..Word::new(time(start)..time(end), text) }.into()
        }
        Kind::Captions => {
            let proto::Caption { start, end, text, probabilities, gaze_coverage, model, class, by, looks } =
                proto::Caption::decode(bytes)?;
            let by = Author::named(&by).unwrap_or(Author::Model);
            let look = |proto::Look { start, end, label }| Look { start: time(start), end: time(end), label };
            let looks = looks.into_iter().map(look).collect();
            let mut caption = Caption {
                class,
                gaze_coverage,
                by,
                looks,
                ..Caption::new(time(start)..time(end), text, model)
            };
            for (word, logged) in caption.words.iter_mut().zip(probabilities) {
                word.probability = logged;
            }
            caption.into()
        }
        Kind::Signal => {
            let record = proto::Signal::decode(bytes)?;
            Signal::new(time(record.time), record.channels.into(), record.values).into()
        }
        Kind::Notices => {
            let proto::Notice { time: at, level, code, node, text, count } = proto::Notice::decode(bytes)?;
            let level = if level == Level::Note.name() { Level::Note } else { Level::Warning };
            Notice { level, code: code.into(), node, time: time(at), text, count }.into()
        }
        Kind::Frames | Kind::Windows => return Err(format!("its {kind} need their pictures").into()),
        _ => {
            let record = proto::Record::decode(bytes)?;
            Message::from_fields(
                kind,
                time(record.start)..time(record.end),
                serde_json::from_str(&record.json)?,
            )?
        }
    })
}

/// `colour` is given for a picture that was encoded afresh.
pub fn frame_record(frame: &Frame, coded: &Coded, colour: Option<Colour>) -> Vec<u8> {
    let picture = &frame.picture;
    let packet = |Packet { data, pts, dts, duration, is_key, caps, restarts }| proto::Packet {
        data,
        pts,
        dts,
        duration,
        is_key,
        caps,
        restarts,
    };
    let Place { part, frame: whole, .. } = picture.place;
    let is_the_frame = picture.place.is_whole() && whole == picture.size();
    let extent = [part.size.width, part.size.height, whole.width, whole.height];
    proto::Frame {
        time: frame.time.nanos(),
        end: frame.end.nanos(),
        number: frame.number,
        width: picture.size().width,
        height: picture.size().height,
        packets: coded.packets.iter().cloned().map(packet).collect(),
        pts: coded.pts,
        ordinal: coded.ordinal,
        mirror_x: picture.orientation.mirror_x,
        mirror_y: picture.orientation.mirror_y,
        transpose: picture.orientation.transpose,
        colour: colour.into_iter().flat_map(|colour| colour.0).flatten().collect(),
        corner: if is_the_frame { Vec::new() } else { vec![part.x, part.y] },
        extent: if is_the_frame { Vec::new() } else { extent.into() },
        gaze: frame.gaze().map(Into::into).collect(),
    }
    .encode_to_vec()
}

/// A time from a file, kept clear of the values that mean "not begun" and "ended".
fn time(nanos: i64) -> Time {
    Time::from_nanos(nanos).counted_from(Time::ZERO)
}

impl proto::Frame {
    pub fn span(&self) -> (Time, Time) {
        (time(self.time), time(self.end.max(self.time)))
    }

    pub fn take_packets(&mut self) -> Vec<Packet> {
        let packet = |proto::Packet { data, pts, dts, duration, is_key, caps, restarts }| Packet {
            data,
            pts,
            dts,
            duration,
            is_key,
            caps,
            restarts,
        };
        self.packets.drain(..).map(packet).collect()
    }

    /// Where its picture lies in the camera's frame, if it is not that frame itself.
    pub fn place(&self) -> Option<Place> {
        let [x, y] = self.corner[..] else { return None };
        let [width, height, frame_width, frame_height] = self.extent[..] else { return None };
        let part = Rect { x, y, size: Size::new(width, height).checked().ok()? };
        let frame = Size::new(frame_width, frame_height).checked().ok()?;
        part.fits_in(frame).then_some(Place { part, ..Place::whole(frame) })
    }

    pub fn own_colour(&self) -> Option<Colour> {
        self.colour.as_chunks().0.try_into().ok().map(Colour)
    }
}

impl From<&Gaze> for proto::Gaze {
    fn from(sample: &Gaze) -> Self {
        let lens = sample.viewing.and_then(|viewing| viewing.lens);
        let lens = Lens::NAMES.iter().find(|(_, named)| Some(*named) == lens);
        Self {
            time: sample.time.nanos(),
            x: sample.position.map(|point| point.x),
            y: sample.position.map(|point| point.y),
            width: sample.surface.width,
            height: sample.surface.height,
            pupil: sample.pupil,
            kind: sample.movement.map(Movement::name).unwrap_or_default().into(),
            label: sample.label.map(|label| proto::Label {
                text: label.text().as_deref().map(Into::into),
                ..proto::Label::default()
            }),
            viewing: sample
                .viewing
                .into_iter()
                .flat_map(|Viewing { middle, pixel, .. }| [middle.x, middle.y, pixel[0], pixel[1]])
                .collect(),
            lens: lens.map_or("", |(name, _)| name).into(),
            viewer: sample.viewer().as_deref().map(Into::into),
        }
    }
}

impl TryFrom<proto::Gaze> for Gaze {
    type Error = String;

    fn try_from(record: proto::Gaze) -> Result<Self, String> {
        let viewing = <[f64; 4]>::try_from(record.viewing).ok();
        let lens = Lens::NAMES.iter().find(|(name, _)| *name == record.lens).map(|(_, lens)| *lens);
        Ok(Self {
            time: time(record.time),
            position: record.x.zip(record.y).map(|(x, y)| Point { x, y }),
            surface: Size::new(record.width.max(1), record.height.max(1)),
            pupil: record.pupil,
            viewing: viewing.map(|[x, y, width, height]| Viewing {
                middle: Point { x, y },
                pixel: [width, height],
                lens,
            }),
            movement: Movement::named(&record.kind),
            viewer: record.viewer.map(|name| LabelId::of(Some(&name))).transpose()?,
            label: record.label.map(|label| LabelId::of(label.text.as_deref())).transpose()?,
        })
    }
}
