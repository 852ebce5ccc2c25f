//! A stream as LSL markers, with two channels: a short text, and all fields as JSON.

use std::time::{Duration, Instant};

use scanpath_io::devices::lsl::Outlet;
use scanpath_io::devices::machine_time;

use crate::operator::typed::*;

const POLL: Duration = Duration::from_millis(20);
/// liblsl throws away what is still unsent when a stream closes, and does not tell when all has gone.
const LINGER: Duration = Duration::from_millis(500);

pub fn open(name: &str, wait: Duration, clock: Clock) -> Result<Behaviour> {
    let outlet = Outlet::new(name, ["text", "json"])?;
    let began = Instant::now();
    while began.elapsed() < wait && !outlet.has_listeners() {
        note("waiting", format_args!("waiting for a listener of lsl://{name}"));
        std::thread::sleep(POLL);
    }
    Ok(Behaviour::thread(Markers { outlet, clock }))
}

struct Markers {
    outlet: Outlet<2>,
    clock: Clock,
}

impl Processor for Markers {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, out: &mut Output) -> Result<()> {
        let json = serde_json::to_string(&message).map_err(Error::failed)?;
        let text = match &message {
            Message::Caption(caption) => &caption.text,
            Message::Word(word) => &word.text,
            Message::Event(Event { label: Some(label), .. }) => label.text.as_deref().unwrap_or_default(),
            Message::Event(event) => &event.kind,
            _ => &json,
        };
        // A recording's times are not those of the lab's other streams, so its results are stamped with the
        // present.
        let now = Instant::now();
        let age = self
            .clock
            .time_of(now)
            .filter(|_| self.clock.is_live)
            .map(|now| now.counted_from(message.time()));
        out.count_dropped(
            usize::from(!self.outlet.has_listeners()),
            "no-listener",
            "messages that nobody listened to",
        );
        self.outlet.send(machine_time(now).counted_from(age.unwrap_or_default()), [text, &json])
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        if self.outlet.has_listeners() {
            std::thread::sleep(LINGER);
        }
        Ok(())
    }
}
