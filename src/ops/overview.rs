use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::sync::{Arc, Mutex};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use scanpath_engine::graph::Carries;
use scanpath_engine::locks::lock;
use scanpath_io::formats::study::overview::{self, Bytes, Overview, Thumbnail};
use scanpath_models::compute::{Compute, Cpu, jpeg};

use crate::operator::declaration::PixelUse;
use crate::operator::typed::*;
use frames::FrameSurvey;
use precision::Precision;

mod frames;
mod precision;
#[cfg(test)]
mod tests;

const MOST_THUMBNAILS: usize = 500;

pub struct KeepOverview;

impl Operator for KeepOverview {
    const NAME: &str = "overview";
    const ABOUT: &str = "Writes `overview.json`, which has all that [`scanpath report`](reports.md) shows \
                         besides the fixations: one frame, thumbnails of up to 500 of the `looks`, the \
                         quality of the gaze, and the run's warnings. Give it the frames after any `crop`.";

    fn configure(_: &mut Keys) -> (Self, Declaration) {
        let declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]).needs(Carries::GAZE))
            .input(InputPort::new("looks", &[Kind::Events]));
        (Self, declaration.writes(overview::FILE_NAME).pixels(PixelUse::OnDemand))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let (file, path) = setup.outputs.create()?;
        let notices = setup.inputs.notices.summed();
        let overview = Arc::new(Mutex::new(Overview { version: overview::VERSION, ..Overview::default() }));
        // A fixation is known only when it has ended. Until then its frames wait as small patches.
        let behaviour = Behaviour::thread(LookSurvey::new(overview.clone()))
            .with_stage(0, Behaviour::thread(FrameSurvey::new(overview.clone())?));
        // Other nodes may still warn after this one has finished.
        let privacy = setup.inputs.privacy.clone();
        setup.outputs.closer = Some(Box::new(move |_| {
            let mut overview = lock(&overview);
            let mut file = BufWriter::new(file);
            let warnings = notices.take().into_iter().filter(|notice| notice.level == Level::Warning);
            overview.warnings = warnings.map(|notice| privacy.anonymous(&notice.text)).collect();
            overview.warnings.sort();
            let written = serde_json::to_writer(&mut file, &*overview).map_err(Into::into);
            written.and_then(|()| file.flush()).map_err(|cause| Error::writing(&path, cause))
        }));
        Ok(behaviour)
    }
}

/// Gives each fixation the patch of its middle, keeps a random sample of each label's, and measures
/// the precision.
struct LookSurvey {
    overview: Arc<Mutex<Overview>>,
    patch: Option<Arc<Frame>>,
    /// The middle and the label of each fixation for which a later patch may still come.
    waiting: Vec<(Time, Option<Arc<str>>)>,
    /// Each label's thumbnails, by a random key. Those with the lowest keys stay.
    kept: BTreeMap<Option<Arc<str>>, BTreeMap<u64, Thumbnail>>,
    random: ChaCha8Rng,
    precision: Precision,
}

impl LookSurvey {
    fn new(overview: Arc<Mutex<Overview>>) -> Self {
        Self {
            overview,
            patch: None,
            waiting: Vec::new(),
            kept: BTreeMap::new(),
            precision: Precision::default(),
            random: ChaCha8Rng::seed_from_u64(0),
        }
    }

    /// Settles the fixations whose middles are before `time`.
    fn settle(&mut self, time: Time) -> Result<()> {
        for (middle, label) in self.waiting.extract_if(.., |(middle, _)| *middle < time) {
            let Some(patch) = self.patch.as_ref().filter(|patch| middle <= patch.end) else { continue };
            let size = patch.picture.size();
            let jpeg = Bytes(jpeg(&Cpu.rgb(&patch.picture, size)?, size).map_err(Error::failed)?);
            let thumbnail = Thumbnail { time: middle.seconds(), jpeg };
            self.kept.entry(label).or_default().insert(self.random.random(), thumbnail);
            // The commonest label gives way, so that a rare one keeps all of its few.
            if self.kept.values().map(BTreeMap::len).sum::<usize>() > MOST_THUMBNAILS {
                self.kept.values_mut().max_by_key(|kept| kept.len()).and_then(BTreeMap::pop_last);
                self.kept.retain(|_, kept| !kept.is_empty());
            }
        }
        Ok(())
    }
}

impl Processor for LookSurvey {
    type Input = Message;

    fn message(&mut self, _: usize, message: Message, _: &mut Output) -> Result<()> {
        self.settle(message.time())?;
        match message {
            Message::Frame(patch) => self.patch = Some(patch),
            Message::Gaze(sample) => self.precision.see(sample),
            Message::Event(look) => {
                self.precision.begin_fixation(look.start..=look.end);
                self.waiting.push((look.start.midpoint(look.end), look.label.and_then(|label| label.text)));
            }
            _ => unreachable!("the graph check lets nothing else in"),
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        self.settle(Time::MAX)?;
        let Overview { thumbnails, quality, .. } = &mut *lock(&self.overview);
        quality.precision_pixels = self.precision.pixels.finish();
        quality.precision_degrees = self.precision.degrees.finish();
        thumbnails.extend(std::mem::take(&mut self.kept).into_values().flat_map(BTreeMap::into_values));
        thumbnails.sort_by(|a, b| a.time.total_cmp(&b.time));
        Ok(())
    }
}
