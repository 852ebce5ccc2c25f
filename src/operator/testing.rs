//! Runs an operator over a list of messages, as its tests do.

use scanpath_engine::clock::run::Clock;
use scanpath_engine::config::{Keys, Problems, Value};
use scanpath_engine::data::Message;
use scanpath_engine::engine::Output;
use scanpath_engine::notices::Notices;
use scanpath_models::compute::DeviceChoice;

use super::definition::{Definition, Operator};
use super::setup::{InputStream, Inputs, LazyDevice, Outputs, Setup};

/// What `T`, with the `keys` of this YAML mapping, makes of `messages`. Each is numbered with its input, and
/// the stream of an input that takes a list is called `listed`.
pub fn run<T: Operator>(keys: &str, messages: impl IntoIterator<Item = (usize, Message)>) -> Output {
    run_to::<T>(keys, messages, Outputs::default())
}

pub fn run_to<T: Operator>(
    keys: &str,
    messages: impl IntoIterator<Item = (usize, Message)>,
    outputs: Outputs,
) -> Output {
    let messages = Vec::from_iter(messages);
    let mut problems = Problems::default();
    let value = Value::parse("keys", keys, &mut problems).unwrap();
    let mut keys = Keys::of(&value, "the node".to_owned(), "{}", &mut problems).unwrap();
    let (ports, configured) = (Definition::typed::<T>().0.configure)(&mut keys);
    keys.raw("in", "");
    keys.finish();
    problems.into_result(Some(())).unwrap();

    let stream = |(number, port): (usize, &scanpath_engine::graph::InputPort)| {
        let (_, first) = messages.iter().find(|(input, _)| *input == number)?;
        Some(InputStream {
            input: port.name,
            name: "listed".to_owned(),
            kind: first.kind(),
            carries: Vec::new(),
            is_absent: false,
            source: "listed".to_owned(),
        })
    };
    let device = &LazyDevice(DeviceChoice::Cpu, Default::default());
    let notices = &Notices::default();
    let streams = ports.inputs.iter().enumerate().map(stream).collect();
    let inputs = Inputs {
        streams,
        camera: None,
        recording: None,
        device,
        source: None,
        notices,
        stop: Default::default(),
        privacy: Default::default(),
        drawn_areas: Vec::new(),
        has_ongoing: false,
        about: Default::default(),
    };
    let mut setup =
        Setup { name: "node", inputs, clock: Clock::new(0, None), outputs, receivers: Vec::new() };
    let behaviour = (configured.open)(&mut setup).unwrap();
    let mut file = setup.outputs.created.take();
    file.iter_mut().for_each(|file| file.start().unwrap());
    let out = Output::of(behaviour, messages);
    file.into_iter().for_each(|file| file.finish().unwrap());
    out
}
