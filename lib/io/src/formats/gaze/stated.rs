//! What a gaze file, or one beside it, states of the screen and the camera.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use scanpath_engine::clock::mapping::median;
use scanpath_engine::data::{Point, Size};
use serde_json::Value;

use super::presented::{place_columns, place_in};
use super::scene_camera::Optics;
use super::{EYELINK, bids, sidecars};
use crate::formats::Tally;
use crate::formats::text::lines::Text;
use crate::formats::text::table::{Header, Table};

/// How many samples with the eye's place are looked at.
const SURVEYED_SAMPLES: usize = 2000;

#[derive(Debug, Clone, Copy, Default)]
pub struct Stated {
    /// The screen's size in pixels.
    pub screen: Option<Size>,
    /// The width and the height of the screen's middle pixel as the eye sees it, in radians.
    pub pixel: Option<[f64; 2]>,
    /// The video's corner and size on the screen.
    pub shown: Option<(Point, Size)>,
    /// The calibration of a head-worn camera.
    pub optics: Option<Optics>,
}

impl Stated {
    /// `path` is a file of `format` that has given the `screen`, or a Neon's folder. What cannot be read counts
    /// as not stated.
    pub fn read(path: &Path, format: &str, screen: Option<Size>, video: Option<Size>) -> Self {
        let mut stated = Self { screen, ..Self::default() };
        match format {
            EYELINK => stated.pixel = eyelink_pixel(path),
            bids::FORMAT => stated.pixel = screen.and_then(|screen| bids_pixel(path, screen)),
            "Tobii Pro Lab" | "Tobii Studio" => {
                stated.pixel = tobii_pixel(path);
                let sizes = screen.zip(video).filter(|(screen, video)| screen != video);
                stated.shown = sizes.and_then(|(screen, video)| tobii_stimulus(path, screen, video));
            }
            _ if format.starts_with("Pupil") => stated.optics = pupil_optics(path),
            _ => {}
        }
        // From a ten-thousandth of a degree to a whole one.
        stated.pixel.take_if(|pixel| !pixel.iter().all(|side| (2e-6..0.02).contains(side)));
        stated
    }
}

/// The line that ends each block of samples gives the pixels in a degree, after `RES`.
fn eyelink_pixel(path: &Path) -> Option<[f64; 2]> {
    let in_text = |bytes: &[u8]| {
        String::from_utf8_lossy(bytes).lines().filter(|line| line.starts_with("END")).find_map(|line| {
            let mut numbers =
                line.split_once("RES")?.1.split_whitespace().map(|word| word.parse::<f64>().ok());
            Some([numbers.next()??, numbers.next()??].map(|pixels| pixels.recip().to_radians()))
        })
    };
    in_text(&Text::open(path).ok()?.head).or_else(|| {
        let mut file = std::fs::File::open(path).ok()?;
        let mut tail = Vec::new();
        file.seek(SeekFrom::End(-(128 << 10))).and_then(|_| file.read_to_end(&mut tail)).ok()?;
        in_text(&tail)
    })
}

fn bids_pixel(path: &Path, screen: Size) -> Option<[f64; 2]> {
    let of = |suffix| {
        let shown = &sidecars::merged(&sidecars::find(path, suffix)).ok()?["StimulusPresentation"];
        // Given as a place, its last part is the distance straight ahead.
        let distance = shown["ScreenDistance"].as_f64().or(shown["ScreenDistance"][2].as_f64())?;
        let side = |axis: usize, pixels: u32| {
            Some(shown["ScreenSize"][axis].as_f64()? / f64::from(pixels) / distance)
        };
        Some([side(0, screen.width)?, side(1, screen.height)?])
    };
    of("events").or_else(|| of("physio"))
}

/// The table at `path` and the columns that `find` finds in its header.
fn table_with<T>(path: &Path, find: impl Fn(&Header) -> Option<T>) -> Option<(Table, T)> {
    let text = Text::open(path).ok()?;
    let (columns, header) = text.headers().find_map(|header| Some((find(&header)?, header)))?;
    Some((text.into_table(header).ok()?, columns))
}

/// The column whose name is one of `stems`, with a `unit` in one of Tobii's systems or with none.
pub(super) fn tobii_column(header: &Header, stems: &[&str], unit: &str) -> Option<usize> {
    let systems = ["dacs", "adcs", "rcs"].map(|system| format!("{system}{unit}"));
    let endings = systems.iter().map(String::as_str).chain((unit == "px").then_some(""));
    endings
        .flat_map(|ending| stems.iter().map(move |stem| format!("{stem}{ending}")))
        .find_map(|key| header.find(&[&key]))
}

/// Tobii's exports give the gaze in both pixels and millimetres, and the eye's distance.
fn tobii_pixel(path: &Path) -> Option<[f64; 2]> {
    let (mut table, columns) = table_with(path, |header| {
        let [pixels, millimetres] = ["px", "mm"].map(|unit| tobii_column(header, &["gazepointleftx"], unit));
        Some([pixels?, millimetres?, tobii_column(header, &["eyepositionleftz", "eyeposleftz"], "mm")?])
    })?;
    let mut rows = Vec::new();
    while rows.len() < SURVEYED_SAMPLES && table.next_row(&mut Tally::default()).ok()? {
        if let [Some(pixels), Some(millimetres), Some(distance @ 100.0..)] =
            columns.map(|at| table.float(at).ok()?)
        {
            rows.push([pixels, millimetres, distance]);
        }
    }
    rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let (left, right) = rows.first().zip(rows.last()).filter(|(left, right)| right[0] - left[0] >= 50.0)?;
    let width = ((right[1] - left[1]) / (right[0] - left[0])).abs();
    Some([width / median(rows.iter().map(|row| row[2]).collect()); 2])
}

/// Where the stimulus stood that is the `video`. One of the screen's shape is more likely a screen recording,
/// unless a stimulus has its very size.
fn tobii_stimulus(path: &Path, screen: Size, video: Size) -> Option<(Point, Size)> {
    let (mut table, (place, original)) = table_with(path, |header| {
        let column = |stems: &[&str]| tobii_column(header, stems, "px");
        Some((place_columns(header)?, [column(&["originalmediawidth"]), column(&["originalmediaheight"])]))
    })?;
    let has_its_shape = |size: Size| (size.shape() / video.shape() - 1.0).abs() < 0.02;
    let mut found = None;
    while table.next_row(&mut Tally::default()).ok()? {
        let Some(shown) = place_in(&mut table, place) else { continue };
        let is_its_size = original.map(|at| table.float(at?).ok()?)
            == [video.width, video.height].map(|side| Some(side.into()));
        if (is_its_size || (has_its_shape(shown.1) && !has_its_shape(screen)))
            && *found.get_or_insert(shown) != shown
        {
            return None;
        }
    }
    found
}

/// A Neon's folder has `calibration.bin`, and Pupil Cloud's export `scene_camera.json`.
fn pupil_optics(path: &Path) -> Option<Optics> {
    let beside = |name: &str| if path.is_dir() { path.join(name) } else { path.with_file_name(name) };
    let exported = || {
        let camera: Value =
            serde_json::from_slice(&Text::open(&beside("scene_camera.json")).ok()?.head).ok()?;
        let row = &camera["camera_matrix"][0];
        Optics::of_pupil_camera(row[0].as_f64()?, row[2].as_f64()?)
    };
    let mut calibration = Vec::new();
    let read = std::fs::File::open(beside("calibration.bin"))
        .and_then(|file| file.take(1024).read_to_end(&mut calibration));
    read.ok().and_then(|_| Optics::of_neon_calibration(&calibration)).or_else(exported)
}
