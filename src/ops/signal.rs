use std::time::Duration;

use scanpath_io::devices::Reading;
use scanpath_io::recording::Series;
use tokio_stream::StreamExt;

use crate::operator::live::read_wait;
use crate::operator::source::{MessageReader, Source};
use crate::operator::typed::*;

pub struct Sensor {
    source: Source,
    wait: Duration,
}

impl Operator for Sensor {
    const NAME: &str = "signal";
    const ABOUT: &str = "Reads numeric channels, such as an IMU's, an ECG's or a probe's pose, from a table, \
                         an XDF file, a tracker's folder or a live device. See [Signals and \
                         events](signals-and-events.md).";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let (source, declaration) = Source::declare(Self::NAME, Kind::Signal, keys, None);
        if keys.has("channels") && declaration.is_pushed() {
            keys.reject("channels", "a pushed signal has the channels that it is sent with");
        }
        (Self { source, wait: read_wait(keys) }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.source.open(setup, |mut source, clock| {
            let Some(readings) = self.source.readings(&mut source)? else {
                let Series { messages, tally, .. } = Series::signal(&source.stream, false)?;
                return Ok(Behaviour::reader(MessageReader::new(messages, tally)));
            };
            let mut channels = None;
            Ok(Behaviour::source(source.live_stream(Kind::Signal, clock, self.wait).place(readings).map(
                move |placed| {
                    let Placed { samples, bound, mut out } = placed?;
                    for (time, reading) in samples {
                        match reading {
                            Reading::Signal(sample)
                                if *channels.get_or_insert_with(|| sample.channels.clone())
                                    == sample.channels =>
                            {
                                out.emit(Signal { time, ..sample });
                            }
                            _ => out.count_dropped(
                                1,
                                "other-channels",
                                "signal samples with other channels than the first",
                            ),
                        }
                    }
                    out.advance(bound);
                    Ok(out)
                },
            )))
        })
    }
}
