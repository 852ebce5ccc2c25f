//! scanpath with three more operators: a source, one with several inputs and outputs, and one with a model.
//!
//! `cargo run --release --example typed -- run examples/typed.yaml examples/two-cameras --tap motion`

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use scanpath::operator::typed::*;
use scanpath::operator::{Definition, json};

struct Blocks {
    length: Duration,
    count: u32,
}

impl Operator for Blocks {
    const NAME: &str = "blocks";
    const ABOUT: &str = "Gives back-to-back events of one length.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let length = keys.or("length", "1s", "How long each lasts.");
        (
            Self { length, count: keys.or("count", "5", "How many there are.") },
            Declaration::new().output(Kind::Events),
        )
    }

    fn open(&self, _: &mut Setup) -> Result<Behaviour> {
        let length = self.length;
        let block = move |index| {
            let start = Time::ZERO + length * index;
            Ok(Output::from_iter([Event::new(start..start + length, "block").into()]))
        };
        Ok(Behaviour::source(tokio_stream::iter((0..self.count).map(block))))
    }
}

const INSIDE: usize = 1;
const PEAKS: usize = 2;

#[derive(Clone)]
struct Motion {
    above: f64,
    /// The trial that is under way, and the highest value in it so far.
    trial: Option<(Event, f64)>,
}

impl Operator for Motion {
    const NAME: &str = "motion";
    const ABOUT: &str = "Gives each trial's highest value of a signal, the samples in trials, and those \
                         above a limit.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let declaration = Declaration::new()
            .input(InputPort::new("trials", &[Kind::Events]))
            .input(InputPort::new("signal", &[Kind::Signal]))
            .output(Kind::Records)
            .named_output("inside", Kind::Signal)
            .named_output("peaks", Kind::Events);
        (Self { above: keys.or("above", "19.9", "The limit."), trial: None }, declaration)
    }

    fn open(&self, _: &mut Setup) -> Result<Behaviour> {
        Ok(Behaviour::task(self.clone()))
    }
}

impl Processor for Motion {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        match (message, &mut self.trial) {
            (Message::Event(trial), None) => self.trial = Some((trial, 0.0)),
            (Message::Event(_), Some(_)) => out.count_dropped(
                1,
                "overlap",
                "trials that begin inside \
                another",
            ),
            (Message::Signal(sample), Some((_, highest))) => {
                let value = sample.values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
                *highest = highest.max(value);
                if value > self.above {
                    out.emit_on(PEAKS, Event::new(sample.time..sample.time, "peak"));
                }
                out.emit_on(INSIDE, sample);
            }
            _ => out.count_filtered(1, "samples outside trials"),
        }
        Ok(())
    }

    fn advance(&mut self, bound: Time, out: &mut Output) -> Result<()> {
        if let Some((trial, highest)) = self.trial.take_if(|(trial, _)| trial.end <= bound) {
            let fields = Fields::from_iter([("highest".to_owned(), json!(highest))]);
            out.emit(Record::new(trial.start..trial.end, fields).map_err(Error::failed)?);
        }
        // A trial's record is still to come, and starts with the trial. The other outputs hold nothing back.
        out.advance(self.trial.as_ref().map_or(bound, |(trial, _)| trial.start));
        [INSIDE, PEAKS].into_iter().for_each(|output| out.advance_on(output, bound));
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.advance(Time::MAX, out)
    }
}

struct Embed(PathBuf);

impl Operator for Embed {
    const NAME: &str = "embed";
    const ABOUT: &str = "Gives each frame's `features`, by an ONNX model that takes `pixels` of [32, 32, 3] \
                         from 0 to 255.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let declaration =
            Declaration::new().input(InputPort::new("frames", &[Kind::Frames])).output(Kind::Signal);
        (Self(keys.required("model", "The ONNX file.").unwrap_or_default()), declaration.runs_a_model())
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let model = Arc::new(Mutex::new(setup.inputs.model(&self.0)?));
        let imaging = setup.inputs.imaging()?;
        // While the model has one frame, the next ones are being shrunk. The results still come in order.
        Ok(Behaviour::requests(4, move |frame: Arc<Frame>| {
            let model = model.clone();
            let imaging = imaging.clone();
            on_thread(move || {
                let values =
                    imaging.rgb(&frame.picture, Size::new(32, 32))?.into_iter().map(f32::from).collect();
                let pixels = Tensor { shape: vec![32, 32, 3], values };
                let mut outputs = model.lock().map_err(Error::failed)?.run([("pixels", pixels)])?;
                let features =
                    outputs.remove("features").ok_or_else(|| Error::input("the model has no `features`"))?;
                let channels = (1..=features.values.len()).map(|number| format!("f{number}")).collect();
                let values = Vec::from_iter(features.values.into_iter().map(f64::from));
                Ok(Output::from_iter([Signal::new(frame.time, channels, values).into()]))
            })
        }))
    }
}

fn main() -> std::process::ExitCode {
    scanpath::main_with([
        Definition::typed::<Blocks>(),
        Definition::typed::<Motion>(),
        Definition::typed::<Embed>(),
    ])
}
