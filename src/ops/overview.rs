use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::sync::{Arc, Mutex};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use scanpath_engine::graph::Carries;
use scanpath_engine::locks::lock;
use scanpath_io::formats::study::overview::{self, Bytes, Overview, Thumbnail};
use scanpath_io::recording::Trials;
use scanpath_models::compute::{Compute, Cpu, jpeg};

use crate::operator::declaration::PixelUse;
use crate::operator::typed::*;
use frames::FrameSurvey;
use precision::Precision;
use trials::{TrialGaze, TrialPictures};

mod frames;
mod precision;
#[cfg(test)]
mod tests;
pub mod trials;

const MOST_THUMBNAILS: usize = 500;
/// Of a recording's stimuli, about this many are decoded for thumbnails.
const SAMPLED_TRIALS: usize = 6;
const GAZE: usize = 2;

pub struct KeepOverview;

impl Operator for KeepOverview {
    const NAME: &str = "overview";
    const ABOUT: &str = "Writes `overview.json`, which has all that [`scanpath report`](reports.md) shows \
                         besides the fixations: one frame, thumbnails of up to 500 of the `looks`, the \
                         quality of the gaze, and the run's warnings. Give it the frames after any `crop`. With the \
                         `gaze`, it keeps the recording's [trials](trials.md) too.";

    fn configure(_: &mut Keys) -> (Self, Declaration) {
        let declaration = Declaration::new()
            .input(InputPort::new("frames", &[Kind::Frames]).needs(Carries::GAZE).for_one_viewer())
            .input(InputPort::new("looks", &[Kind::Events]))
            .input(InputPort::new("gaze", &[Kind::Gaze]).optional());
        (Self, declaration.writes(overview::FILE_NAME).pixels(PixelUse::OnDemand))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let (file, path) = setup.outputs.create()?;
        let notices = setup.inputs.notices.summed();
        let inputs = &setup.inputs;
        let recording = inputs.recording.filter(|_| inputs.stream(GAZE).is_some() && !setup.clock.is_live);
        let trials = recording.map(|recording| recording.trials()).transpose()?.flatten();
        let records = trials.as_deref().map(trials::records).unwrap_or_default();
        let overview = Arc::new(Mutex::new(Overview {
            version: overview::VERSION,
            trials: records,
            ..Overview::default()
        }));
        let mut looks = LookSurvey::new(overview.clone());
        let mut frames = FrameSurvey::new(overview.clone())?;
        looks.slides = inputs.slides().cloned();
        if let Some(trials) = trials {
            looks.trials = Some(TrialGaze::new(trials.clone()));
            let hiding = inputs.camera.as_ref().map(|camera| &camera.hiding);
            frames.trials = Some((trials.clone(), TrialPictures::new(trials, hiding)));
        }
        // A fixation is known only when it has ended. Until then its frames wait as small patches.
        let behaviour = Behaviour::thread(looks).with_stage(0, Behaviour::thread(frames));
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
    trials: Option<TrialGaze>,
    /// The trials whose stimuli the frames show.
    slides: Option<Arc<Trials>>,
}

impl LookSurvey {
    fn new(overview: Arc<Mutex<Overview>>) -> Self {
        Self {
            overview,
            patch: None,
            waiting: Vec::new(),
            kept: BTreeMap::new(),
            precision: Precision::default(),
            trials: None,
            slides: None,
            random: ChaCha8Rng::seed_from_u64(0),
        }
    }

    /// Settles the fixations whose middles are before `time`.
    fn settle(&mut self, time: Time) -> Result<()> {
        for (middle, label) in self.waiting.extract_if(.., |(middle, _)| *middle < time) {
            let Some(patch) = self.patch.as_ref().filter(|patch| middle <= patch.end) else { continue };
            let is_sampled = |trials: &Arc<Trials>| {
                trials
                    .at(middle)
                    .is_some_and(|index| index.is_multiple_of(trials.all.len().div_ceil(SAMPLED_TRIALS)))
            };
            let is_new = !self.kept.contains_key(&label) && self.kept.len() < 25;
            if !is_new && !self.slides.as_ref().is_none_or(is_sampled) {
                continue;
            }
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

    fn message(&mut self, input: usize, message: Message, _: &mut Output) -> Result<()> {
        self.settle(message.time())?;
        match message {
            Message::Frame(patch) => self.patch = Some(patch),
            Message::Gaze(sample) if input == GAZE => {
                self.trials.iter_mut().for_each(|trials| trials.see(&sample))
            }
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
        let mut overview = lock(&self.overview);
        self.trials.iter_mut().for_each(|trials| trials.finish(&mut overview));
        let Overview { thumbnails, quality, trials, .. } = &mut *overview;
        if let unseen @ 1.. = trials.extract_if(.., |trial| trial.place.is_none()).count() {
            note(
                "unseen-trials",
                format_args!("{unseen} trials are left out, since no frame of them was shown"),
            );
        }
        quality.precision_pixels = self.precision.pixels.finish();
        quality.precision_degrees = self.precision.degrees.finish();
        thumbnails.extend(std::mem::take(&mut self.kept).into_values().flat_map(BTreeMap::into_values));
        thumbnails.sort_by(|a, b| a.time.total_cmp(&b.time));
        Ok(())
    }
}
