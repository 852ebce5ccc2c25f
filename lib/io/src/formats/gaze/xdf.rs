//! Gaze in an XDF file or a live LSL stream: finds the stream and its channels by their descriptions.

use std::path::{Path, PathBuf};

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::sample::{GazeFile, PUPIL_CONFIDENCE, Sample, Samples, Space, TimeBase, mean, mean_pupil};
use super::scene_camera::{INVISIBLE_OR_NEON, NEON_OR_INVISIBLE};
use super::settings::GazeSettings;
use crate::formats::Tally;
use crate::formats::text::table::simplified;
use crate::formats::xdf::{self, Reader, XdfStream};

/// The labels of the x and y channels without that letter, best first. The channels of one entry are
/// averaged.
const STEMS: &[&[&str]] = &[
    &["normpos"],
    &["bpog"],
    &["gaze"],
    &["gazepoint"],
    &["gazepos"],
    &["screen"],
    &[""],
    &["left", "right"],
    &["leftgaze", "rightgaze"],
    &["gazeleft", "gazeright"],
    &["lefteye", "righteye"],
    &["leftgazepointondisplayarea", "rightgazepointondisplayarea"],
];

pub struct Channels {
    eyes: Vec<[usize; 2]>,
    pupils: Vec<usize>,
    valid: Option<usize>,
}

fn field(stream: &XdfStream, channel: usize, name: &str) -> String {
    stream.channels[channel].get(name).map(|text| simplified(text)).unwrap_or_default()
}

impl Channels {
    /// What its positions are measured in, by the label and the unit of x.
    pub fn space(&self, stream: &XdfStream) -> Space {
        let [label, unit] = ["label", "unit"].map(|name| field(stream, self.eyes[0][0], name));
        match () {
            () if label.starts_with("normpos") => Space::PUPIL_CORE,
            () if simplified(&stream.name).ends_with("neongaze") => Space::FRAME_PIXELS.of(NEON_OR_INVISIBLE),
            () if stream.name.starts_with("pupil_invisible") => Space::FRAME_PIXELS.of(INVISIBLE_OR_NEON),
            () if unit.starts_with("deg") => Space::DEGREES,
            () if unit.starts_with("norm")
                || unit == "screencoords"
                || label.starts_with("bpog")
                || label.contains("displayarea") =>
            {
                Space::SCREEN_FRACTIONS
            }
            () => Space::SCREEN_PIXELS,
        }
    }

    /// `values` has one for each channel of the stream.
    pub fn sample(&self, time: Time, values: &[f64]) -> Sample {
        let value = |channel: usize| values.get(channel).copied().filter(|value| value.is_finite());
        let is_good =
            self.valid.is_none_or(|channel| value(channel).is_some_and(|value| value >= PUPIL_CONFIDENCE));
        let position = mean(self.eyes.iter().map(|&[x, y]| value(x).zip(value(y)).map(Into::into)));
        let pupil = mean_pupil(self.pupils.iter().map(|&channel| value(channel)));
        Sample { time, position: position.filter(|_| is_good), pupil }
    }

    pub fn find(stream: &XdfStream, layout: &GazeSettings) -> Option<Self> {
        let all = || 0..stream.channels.len();
        let labelled =
            |label: &str| all().find(|&channel| field(stream, channel, "label") == simplified(label));
        if let Some(columns) = &layout.columns {
            let optional =
                |label: &Option<String>| label.as_ref().map_or(Some(None), |label| labelled(label).map(Some));
            let eyes = vec![[labelled(&columns.x)?, labelled(&columns.y)?]];
            return Some(Self {
                eyes,
                pupils: Vec::from_iter(optional(&columns.pupil)?),
                valid: optional(&columns.valid)?,
            });
        }
        let pair = |stem: &&str| {
            let axis =
                |axis| labelled(&format!("{stem}{axis}")).or_else(|| labelled(&format!("{axis}{stem}")));
            axis('x').zip(axis('y')).map(<[usize; 2]>::from)
        };
        let typed = |kind: &'static str| all().filter(move |&channel| field(stream, channel, "type") == kind);
        let by_type = typed("screenx").zip(typed("screeny")).map(<[usize; 2]>::from).collect();
        let is_a_point = stream.channel_count == 2 && stream.content.eq_ignore_ascii_case("gaze");
        let unlabelled = Vec::from_iter((is_a_point && stream.labels() == ["ch1", "ch2"]).then_some([0, 1]));
        let by_label = STEMS.iter().map(|stems| stems.iter().filter_map(pair).collect::<Vec<_>>());
        // A position in an eye camera's picture is the pupil's, and no gaze.
        let is_gaze = |&[x, _]: &[usize; 2]| !field(stream, x, "coordinate_system").starts_with("eye");
        let mut choices = by_label.chain([by_type, unlabelled]).filter(|eyes| eyes.iter().all(is_gaze));
        let is_pupil = |&channel: &usize| {
            let label = field(stream, channel, "label");
            label == "pupil"
                || ["pupilsize", "pupildiameter"].contains(&field(stream, channel, "type").as_str())
                || ["diameter", "pupilsize", "pupilarea"]
                    .iter()
                    .any(|word| label.contains(word) && !label.ends_with("3d"))
        };
        Some(Self {
            eyes: choices.find(|eyes| !eyes.is_empty())?,
            pupils: all().filter(is_pupil).collect(),
            valid: labelled("confidence").or_else(|| labelled("bpogv")),
        })
    }
}

/// Whether `stream` would be read as gaze. Other sensors have an x and a y too.
pub fn holds_gaze(stream: &XdfStream, layout: &GazeSettings) -> bool {
    let about = format!("{} {}", stream.name, stream.content).to_lowercase();
    let is_chosen = match &layout.select {
        Some(name) => stream.name.eq_ignore_ascii_case(name),
        None => {
            layout.columns.is_some()
                || ["gaze", "eye", "pupil", "tobii"].iter().any(|word| about.contains(word))
        }
    };
    is_chosen && !stream.is_text() && Channels::find(stream, layout).is_some()
}

pub fn open(path: &Path, layout: &GazeSettings) -> Result<GazeFile> {
    let streams = xdf::streams(path)?;
    let candidates: Vec<&XdfStream> = streams.iter().filter(|stream| holds_gaze(stream, layout)).collect();
    let ([stream], Some(channels)) =
        (&candidates[..], candidates.first().and_then(|stream| Channels::find(stream, layout)))
    else {
        let describe = |stream: &XdfStream| {
            let labels = stream.channels.iter().filter_map(|channel| channel.get("label")).take(12);
            let about: Vec<&str> = [&stream.content].into_iter().chain(labels).map(String::as_str).collect();
            format!("`{}` ({})", stream.name, about.join(", "))
        };
        let count = if candidates.is_empty() { "no" } else { "more than one" };
        let all = streams.iter().map(describe).collect::<Vec<_>>().join(", ");
        return Err(Error::in_file(
            path,
            format!(
                "it has {count} gaze stream; its streams are {all}; \
                 the gaze keys `select` and `columns` choose one"
            ),
        ));
    };
    let space = channels.space(stream);
    let markers = streams.iter().filter(|stream| stream.is_text()).cloned().collect();
    let samples = Gaze { path: path.to_owned(), reader: stream.read(path)?, channels, markers };
    Ok(GazeFile {
        used_keys: vec!["columns", "select"],
        ..GazeFile::new("XDF", TimeBase::Tracker, space, samples)
    })
}

struct Gaze {
    path: PathBuf,
    reader: Reader,
    channels: Channels,
    /// Streams of text that have not been searched for an event yet.
    markers: Vec<XdfStream>,
}

impl Samples for Gaze {
    fn next(&mut self, tally: &mut Tally) -> Result<Option<Sample>> {
        while tally.is_seeking()
            && let Some(stream) = self.markers.pop()
        {
            let mut reader = stream.read(&self.path)?;
            while let Some(time) = reader.next_time()? {
                tally.event(time, &reader.text);
            }
        }
        Ok(self.reader.next_time()?.map(|time| self.channels.sample(time, &self.reader.values)))
    }
}
