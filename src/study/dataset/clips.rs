//! Gives each window its caption and class, and stores it.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use scanpath_engine::data::{Size, Time, Window};
use scanpath_engine::engine::{Output, Processor};
use scanpath_engine::error::Result;
use scanpath_io::formats::study::labels::Labels;
use scanpath_io::formats::write::label_table::Row;
use scanpath_models::captions::clip::{OTHER, window_maps};
use scanpath_models::compute::Compute;

use super::store::{self, Clip, Shape, Store};
use super::words::without_markers;
use crate::run::said::Said;
use crate::study::lexicon::{WordLists, words_of};

pub struct Clips {
    /// What messages call the recording.
    pub name: String,
    /// What the data set calls the recording and its patient.
    pub recording: String,
    pub patient: Option<String>,
    /// The recording's place among all.
    pub number: usize,
    pub labels: Labels,
    pub said: Said,
    pub lists: Arc<WordLists>,
    pub compute: Arc<dyn Compute>,
    pub folder: PathBuf,
    pub count: usize,
    /// The middle of each window so far.
    pub middles: Vec<Time>,
    pub made: mpsc::Sender<(Shape, Clip)>,
    pub rows: mpsc::Sender<Row>,
}

impl Processor for Clips {
    type Input = Arc<Window>;

    fn message(&mut self, _: usize, window: Arc<Window>, out: &mut Output) -> Result<()> {
        let middle = window.start.midpoint(window.end);
        self.middles.push(middle);
        let said = || self.said.around(window.start..window.end);
        let words =
            words_of(&without_markers(&self.labels.caption.at(middle).map_or_else(said, str::to_owned)));
        let labelled = self.labels.class.at(middle);
        let class = labelled.or_else(|| self.lists.class_of(&words));
        let row = Row {
            span: window.start..window.end,
            class: class.unwrap_or("").into(),
            caption: words.join(" "),
        };
        self.rows.send(row).expect("the receiver outlives the run");
        if words.is_empty() && labelled != Some(OTHER) {
            out.count_dropped(1, "no-words", "windows in which nothing was said");
            return Ok(());
        }
        let Some(class) = class else {
            out.count_dropped(1, "no-class", "windows with no label, whose words are of no one class");
            return Ok(());
        };
        let map_size = window.frames[0].attention.as_ref().map(|map| map.size);
        let map_size =
            map_size.or(window.predicted.as_ref().map(|maps| maps.size)).unwrap_or(Size::new(1, 1));
        let [size, map_sides] = [window.size, map_size].map(|size| [size.width, size.height]);
        let shape = Shape { frames: window.frames.len(), size, map_size: map_sides };
        let frames = window.frames.iter().map(|frame| self.compute.rgb(&frame.picture, window.size));
        let frames = frames.collect::<Result<Vec<_>>>()?.concat();
        self.count += 1;
        let file = Store::clip_file(self.number, self.count);
        store::write_arrays(
            &self.folder.join(&file),
            shape,
            &frames,
            &window_maps(&window, map_size, &*self.compute)?,
        )?;
        let clip = Clip {
            file,
            recording: self.recording.clone(),
            patient: self.patient.clone(),
            start: window.start.seconds(),
            end: window.end.seconds(),
            class: class.to_owned(),
            words,
            gaze_coverage: window.gaze_coverage,
            frame_numbers: window.frames.iter().map(|frame| frame.number).collect(),
        };
        self.made.send((shape, clip)).expect("the receiver outlives the run");
        Ok(())
    }

    fn finish(&mut self, _: &mut Output) -> Result<()> {
        for (span, value) in
            [&self.labels.class, &self.labels.caption].iter().flat_map(|it| it.unmatched(&self.middles))
        {
            let text = format!(
                "the label `{value}` of `{}` from {} to {} matches nothing: no window has its middle there",
                self.name, span.start, span.end
            );
            scanpath_engine::notices::warn("unused-label", text);
        }
        Ok(())
    }
}
