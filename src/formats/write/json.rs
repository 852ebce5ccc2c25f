//! The JSON fields of each message. They are a public interface: docs/outputs.md lists them.

use serde_json::{Map, Value, json};

use crate::data::{Audio, Caption, Frame, Gaze, Message, Window, Word};

/// One line, with its line break.
pub fn json_line(stream: &str, seq: u64, message: &Message) -> String {
    format!("{}\n", Value::Object(fields(stream, seq, message)))
}

pub fn fields(stream: &str, seq: u64, message: &Message) -> Map<String, Value> {
    let body = match message {
        Message::Frame(message) => frame(message),
        Message::Gaze(sample) => gaze(sample),
        Message::Audio(chunk) => audio(chunk),
        Message::Event(event) => {
            let mut fields =
                json!({ "start": event.start.seconds(), "end": event.end.seconds(), "kind": event.kind });
            if let Some([x, y]) = event.centre {
                (fields["x"], fields["y"]) = (x.into(), y.into());
            }
            fields
        }
        Message::Word(spoken) => word(spoken),
        Message::Window(message) => window(message),
        Message::Caption(message) => caption(message),
        Message::Record(record) => {
            let span = [("start", record.start), ("end", record.end)];
            span.into_iter()
                .map(|(name, time)| (name.to_owned(), time.seconds().into()))
                .chain(record.fields.clone())
                .collect()
        }
        Message::Line(time, text) => json!({ "time": time.seconds(), "text": **text }),
    };
    let Value::Object(body) = body else { unreachable!("each arm makes an object") };
    [("stream".to_owned(), stream.into()), ("seq".to_owned(), seq.into())].into_iter().chain(body).collect()
}

fn window(window: &Window) -> Value {
    let mut fields = json!({
        "start": window.start.seconds(),
        "end": window.end.seconds(),
        "frames": window.frames.iter().map(|frame| frame.number).collect::<Value>(),
    });
    if let Some(predicted) = &window.predicted {
        fields["predicted"] = predicted.peaks().map(|[x, y]| json!({ "x": x, "y": y })).collect();
    }
    fields
}

fn caption(caption: &Caption) -> Value {
    let mut fields = json!({
        "start": caption.start.seconds(),
        "end": caption.end.seconds(),
        "text": caption.text,
        "words": caption.words.iter().map(|word| json!({ "text": word.text, "probability": word.probability })).collect::<Value>(),
        "gaze_coverage": caption.gaze_coverage,
        "model": caption.model,
    });
    if let Some(class) = &caption.class {
        fields["class"] = class.as_str().into();
    }
    fields
}

fn frame(frame: &Frame) -> Value {
    let size = frame.picture.size();
    let mut fields = json!({ "time": frame.time.seconds(), "frame": frame.number, "width": size.width, "height": size.height });
    if let Some(samples) = &frame.gaze {
        fields["gaze"] = samples.iter().map(gaze).collect();
    }
    if let Some(words) = &frame.words {
        fields["words"] = words.iter().map(word).collect();
    }
    if let Some(chunks) = &frame.audio {
        fields["audio"] = chunks.iter().map(audio).collect();
    }
    fields
}

fn gaze(sample: &Gaze) -> Value {
    let mut fields = json!({
        "time": sample.time.seconds(),
        "x": sample.position.map(|point| point.x / f64::from(sample.surface.width)),
        "y": sample.position.map(|point| point.y / f64::from(sample.surface.height)),
    });
    if let Some(movement) = sample.movement {
        fields["kind"] = movement.name().into();
    }
    if let Some(pupil) = sample.pupil {
        fields["pupil"] = pupil.into();
    }
    fields
}

fn word(word: &Word) -> Value {
    json!({ "start": word.start.seconds(), "end": word.end.seconds(), "text": word.text, "speaker": word.speaker })
}

fn audio(chunk: &Audio) -> Value {
    let energy: f64 = chunk.samples.iter().map(|&sample| f64::from(sample).powi(2)).sum();
    json!({
        "time": chunk.time.seconds(),
        "rate": chunk.rate,
        "samples": chunk.samples.len(),
        "rms": (energy / chunk.samples.len() as f64).sqrt(),
    })
}
