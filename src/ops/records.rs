use std::time::Duration;

use scanpath_io::devices::Reading;
use tokio_stream::StreamExt;

use crate::operator::live::read_wait;
use crate::operator::source::Source;
use crate::operator::typed::*;

pub struct PushedRecords {
    source: Source,
    wait: Duration,
}

impl Operator for PushedRecords {
    const NAME: &str = "records";
    const ABOUT: &str = "Gives the records that a server's clients [push](live.md#your-own-program), such as the \
                         boxes of things that move on their screen.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let (source, declaration) = Source::pushed(Self::NAME, Kind::Records);
        (Self { source, wait: read_wait(keys) }, declaration)
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        self.source.open(setup, |mut source, clock| {
            let Some(readings) = self.source.readings(&mut source)? else {
                return self.source.absent("the run log has none");
            };
            let placed = source.live_stream(Kind::Records, clock, self.wait).place(readings);
            Ok(Behaviour::source(placed.map(|placed| placed.map(emit))))
        })
    }
}

fn emit(Placed { samples, bound, mut out }: Placed<Reading>) -> Output {
    for (time, reading) in samples {
        if let Reading::Record(record) = reading {
            out.emit(Record { start: time, end: time + record.end.since(record.start), ..record });
        }
    }
    out.advance(bound);
    out
}
