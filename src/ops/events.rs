use std::time::Duration;

use scanpath_io::devices::Reading;
use scanpath_io::formats::events::{EventSettings, is_kind};
use scanpath_io::recording::Series;
use tokio_stream::StreamExt;

use crate::operator::live::read_wait;
use crate::operator::source::{MessageReader, Source};
use crate::operator::typed::*;

const OTHERS: &str = "events of other kinds";

pub struct EventList {
    source: Source,
    wait: Duration,
}

impl Operator for EventList {
    const NAME: &str = "events";
    const ABOUT: &str = "Reads trials and markers: a table with `start`, `end` and `kind`, a marker stream of \
                         XDF or LSL, or a tracker's messages or its own fixations. See [Signals and \
                         events](signals-and-events.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let (source, declaration) = Source::declare(Self::NAME, Kind::Events, keys, None);
        (Self { source, wait: read_wait(keys) }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.source.open(setup, |mut source, clock| {
            if let Some(readings) = self.source.readings(&mut source)? {
                let mut chooser = Chooser::new(&source.stream.keys.events);
                let placed = source.live_stream(Kind::Events, clock, self.wait).place(readings);
                return Ok(Behaviour::source(placed.map(move |placed| Ok(chooser.take(placed?)))));
            }
            let Series { messages, tally, .. } = Series::events(&source.stream, false)?;
            let mut reader = MessageReader::new(messages, tally);
            reader.filtered = OTHERS;
            Ok(Behaviour::reader(reader))
        })
    }
}

/// Applies `match` and `until` to live events.
struct Chooser {
    matching: Option<String>,
    until: Option<String>,
    /// The events that wait for an `until` event.
    open: Vec<Event>,
}

impl Chooser {
    fn new(layout: &EventSettings) -> Self {
        let [matching, until] =
            [&layout.matching, &layout.until].map(|text| text.as_deref().map(str::to_lowercase));
        Self { matching, until, open: Vec::new() }
    }

    fn take(&mut self, Placed { samples, bound, mut out }: Placed<Reading>) -> Output {
        for (time, reading) in samples {
            let Reading::Event(event) = reading else { continue };
            let event = Event { start: time, end: time + event.end.since(event.start), ..event };
            if self.until.as_deref().is_some_and(|text| is_kind(&event.kind, text)) {
                for open in self.open.drain(..) {
                    out.emit(Event { end: time, ..open });
                }
            }
            match &self.matching {
                Some(text) if !is_kind(&event.kind, text) => out.count_filtered(1, OTHERS),
                _ if self.until.is_some() => self.open.push(event),
                _ => out.emit(event),
            }
        }
        if bound == Time::MAX {
            out.count_dropped(
                self.open.drain(..).count(),
                "unfinished-event",
                "events that no `until` event follows",
            );
        }
        out.advance(self.open.first().map_or(bound, |open| open.start));
        out
    }
}
