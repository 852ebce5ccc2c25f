use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::operator::declaration::Supply;
use crate::operator::typed::*;

pub struct RunNotices;

impl Operator for RunNotices {
    const NAME: &str = "notices";
    const ABOUT: &str = "Gives the run's [notes, warnings and drops](notices.md) as they come. Every graph \
                         has the stream `notices` without naming this operator, unless one of its nodes has \
                         that name.";

    fn configure(_: &mut Keys) -> (Self, Declaration) {
        (Self, Declaration { supply: Supply::Notices, ..Declaration::new().output(Kind::Notices) })
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let notices = UnboundedReceiverStream::new(setup.inputs.notices.stream());
        Ok(Behaviour::source(notices.map(|notice| Ok(Output::from_iter([notice.into()])))))
    }
}
