use std::path::PathBuf;
use std::sync::Arc;

use crate::formats::{self, Tally};
use crate::graph::Carries;
use crate::models::labeller::Labeller;
use crate::models::matching::Lessons;
use crate::models::package::ModelName;
use crate::models::patches::PatchFeatures;
use crate::operator::spool::Spool;
use crate::operator::typed::*;
use pairing::Pairing;

mod examples;
mod pairing;

/// Frames wait on disk, at most this large, until the fixation that they are in has ended.
const KEPT: Size = Size::new(1024, 1024);

pub struct Labelling {
    examples: Option<PathBuf>,
    features: ModelName,
    strictness: f64,
}

impl Operator for Labelling {
    const NAME: &str = "label";
    const ABOUT: &str = "Says what each fixation was on, by the frame that was shown in its middle. A fixation \
                         that is like none of the `examples`, or off the picture, has the label `null`.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let about = "A table of `picture,x,y,label` or of `recording,time,label`, whose paths start from its \
                     own folder.";
        let examples = keys.required("examples", about);
        let about =
            "The model that compares pictures: a name from `scanpath models list`, or a package's folder.";
        let features = keys.or("features", "dinov2-small", about);
        PatchFeatures::check(&features).unwrap_or_else(|fault| keys.reject("features", &fault));
        let about = "From -1 to 1. At 0.1, more of the fixations that are little like the examples get no label; \
                     at -1, all get the nearest one.";
        let strictness = keys.or("strictness", "0", about);
        if !(-1.0..=1.0).contains(&strictness) {
            keys.reject("strictness", "it must be from -1 to 1");
        }
        let fixations = InputPort::new("fixations", &[Kind::Events]).gives(Carries::ScoredLabel);
        let declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]))
            .input(InputPort { prefers: Some("table"), ..fixations })
            .output(Kind::Events);
        (Self { examples, features, strictness }, declaration.runs_a_model())
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let model = self.model(setup)?;
        let spool = Spool::new(|frame| frame.shrunk_to_fit(KEPT), setup.inputs.imaging()?.0);
        Ok(Behaviour::thread(Pairing::new(setup.name, model)).with_stage(0, Behaviour::thread(spool)))
    }
}

impl Labelling {
    fn model(&self, setup: &Setup) -> Result<Arc<dyn Labeller>> {
        let (path, mut tally) = (self.examples.as_ref().expect("the key is required"), Tally::default());
        let examples = formats::examples::read(path, &mut tally)?;
        for (reason, count) in tally.dropped {
            warn(reason.code, format_args!("{}: {count} {} are left out", path.display(), reason.what));
        }
        let features = PatchFeatures::open(&self.features, setup.inputs.device.get()?)?;
        let mut lessons = Lessons::new(features);
        examples::teach(&mut lessons, examples)?;
        Ok(Arc::new(lessons.into_model(self.strictness)))
    }
}
