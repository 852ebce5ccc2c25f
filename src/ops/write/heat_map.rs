//! The sum of a recording's attention maps, drawn over one of its frames.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use scanpath_engine::data::{Frame, Picture, Size};
use scanpath_engine::engine::{Output, Processor};
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::{note, warn};
use scanpath_io::formats::write::write_png;
use scanpath_models::compute::Compute;

use super::array::MapBatch;
use crate::operator::spot_checks::is_checked;
use crate::paint::Canvas;

pub struct HeatMap {
    file: File,
    path: PathBuf,
    compute: Arc<dyn Compute>,
    maps: MapBatch,
    /// For each map in the batch: how many looked at the picture, if the frame has several viewers.
    viewers: Vec<Option<usize>>,
    heat: Vec<f32>,
    size: Size,
    /// How many frames have had gaze, and how many spot checks have fallen on those.
    gazed: u64,
    checks: u64,
    /// The first frame with gaze is kept, and then one at each power of two checks. The older of the last two
    /// is then between a quarter and a half of the way through, wherever the end turns out to be.
    backgrounds: Option<[Picture; 2]>,
    /// Whether the frames are of several trials' pictures, for which one map would mean nothing.
    pub mixes_pictures: bool,
}

impl HeatMap {
    pub fn new(file: File, path: PathBuf, compute: Arc<dyn Compute>) -> Self {
        let maps = MapBatch::new(compute.clone());
        Self {
            file,
            path,
            compute,
            maps,
            viewers: Vec::new(),
            heat: Vec::new(),
            size: Size::new(0, 0),
            gazed: 0,
            checks: 0,
            backgrounds: None,
            mixes_pictures: false,
        }
    }

    fn add_maps(&mut self) -> Result<()> {
        let Some((_, values)) = self.maps.draw()? else { return Ok(()) };
        for (map, viewers) in values.chunks_exact(self.heat.len()).zip(self.viewers.drain(..)) {
            // A map's peak is 1 however many looked there, so agreement would else count for less.
            let weight = viewers.map_or(1.0, |viewers| viewers as f32 / map.iter().sum::<f32>().max(1e-9));
            self.heat.iter_mut().zip(map).for_each(|(sum, value)| *sum += weight * value);
        }
        Ok(())
    }
}

impl Processor for HeatMap {
    type Input = Arc<Frame>;

    fn message(&mut self, _: usize, frame: Arc<Frame>, _: &mut Output) -> Result<()> {
        if self.mixes_pictures {
            return Ok(());
        }
        let map = frame.attention.as_ref().expect("the graph check asks for maps");
        let has_gaze = !map.marks.is_empty();
        self.gazed += u64::from(has_gaze);
        let is_a_check = has_gaze && is_checked(&(frame.time..frame.end));
        self.checks += u64::from(is_a_check);
        let is_due = (has_gaze && self.gazed == 1) || (is_a_check && self.checks.is_power_of_two());
        if self.backgrounds.is_none() || is_due {
            let picture = &frame.picture;
            let newer = if picture.is_lazy() { picture.clone() } else { picture.detach()? };
            let older = self
                .backgrounds
                .take()
                .filter(|_| self.gazed > 1)
                .map_or_else(|| newer.clone(), |[_, older]| older);
            self.backgrounds = Some([older, newer]);
        }
        self.size = map.size;
        self.heat.resize(map.size.area(), 0.0);
        if has_gaze {
            self.viewers.push(frame.viewers().map(|_| frame.pixels_by_viewer().len()));
            if self.maps.push(map.clone()) {
                self.add_maps()?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        self.add_maps()?;
        let Some([background, _]) = &self.backgrounds else {
            let unwritten = format!("so {} is not written", self.path.display());
            match self.mixes_pictures {
                true => note(
                    "several-pictures",
                    format_args!(
                        "the trials show several pictures, {unwritten}; `scanpath report` draws a map for each"
                    ),
                ),
                false => warn("empty-output", format_args!("there were no frames, {unwritten}")),
            }
            let unfinished = scanpath_io::formats::write::unfinished_name(&self.path);
            return std::fs::remove_file(&unfinished).map_err(|cause| Error::writing(&unfinished, cause));
        };
        if self.gazed == 0 {
            warn(
                "empty-output",
                format_args!("no frame had gaze on it, so {} shows the bare frame", self.path.display()),
            );
        }
        let mut canvas =
            Canvas { rgb: self.compute.rgb(background, background.size())?, size: background.size() };
        canvas.draw_heat(&self.heat, self.size, 1.0);
        let mut file = BufWriter::new(&self.file);
        write_png(&mut file, &canvas.rgb, canvas.size)
            .and_then(|()| file.flush())
            .map_err(|cause| Error::writing(&self.path, cause))
    }
}
