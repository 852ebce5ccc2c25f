use crate::operator::source::{MessageReader, Source};
use crate::operator::typed::*;
use crate::recording::Series;

pub struct EventList(Source);

impl Operator for EventList {
    const NAME: &str = "events";
    const ABOUT: &str = "Reads trials and markers: a table with `start`, `end` and `kind`, an XDF marker \
                         stream, or a tracker's messages or its own fixations. See [Signals and \
                         events](signals-and-events.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let (source, declaration) = Source::declare(Self::NAME, Kind::Events, keys, None);
        (Self(source), declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.0.open(setup, |source, _| {
            let Series { messages, tally, .. } = Series::events(&source.stream, false)?;
            let mut reader = MessageReader::new(messages, tally);
            reader.filtered = "events of other kinds";
            Ok(Behaviour::reader(reader))
        })
    }
}
