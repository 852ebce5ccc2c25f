use crate::operator::source::{MessageReader, Source};
use crate::operator::typed::*;
use crate::recording::Series;

pub struct Sensor(Source);

impl Operator for Sensor {
    const NAME: &str = "signal";
    const ABOUT: &str = "Reads numeric channels, such as an IMU's, an ECG's or a probe's pose, from a table, \
                         an XDF file or a tracker's folder. See [Signals and events](signals-and-events.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let (source, declaration) = Source::declare(Self::NAME, Kind::Signal, keys, None);
        (Self(source), declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.0.open(setup, |source, _| {
            let Series { messages, tally, .. } = Series::signal(&source.stream, false)?;
            Ok(Behaviour::reader(MessageReader::new(messages, tally)))
        })
    }
}
