//! A data set's plots, as SVG.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use maud::html;
use scanpath_engine::error::{Error, Result};

use super::stats::{Counted, Stats, commonest};
use super::store::PLOTS;
use crate::paint::text_width;
use crate::study::figure::{Anchor, Scale, Svg, rect, tenths, text};

const WIDTH: f64 = 800.0;
/// Below the title.
const TOP: f64 = 48.0;
const ROW: f64 = 22.0;
const CLOUD_HEIGHT: f64 = 470.0;
const BLUE: &str = "#266096";
const CLOUD_COLOURS: [&str; 4] = [BLUE, "#298e82", "#29398e", "#5a298e"];
/// The parts into which a caption is divided, to show where a word falls.
const PLACES: usize = 10;

/// Draws the plots in `out`, or else inside the data set, and gives their folder.
pub fn write(stats: &Stats, data_set: &Path, out: Option<PathBuf>) -> Result<PathBuf> {
    let folder = out.unwrap_or_else(|| data_set.join(PLOTS));
    std::fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
    draw(stats, &folder).map(|()| folder)
}

fn draw(stats: &Stats, folder: &Path) -> Result<()> {
    let plot = |name: &str, title: &str, mut svg: Svg| {
        svg.add(html! { g font-size="20" { (text([WIDTH / 2.0, TOP / 2.0], Anchor::Middle, title)) } });
        svg.save(&folder.join(name).with_extension("svg"))
    };
    let classes = stats.classes.iter().map(|(class, row)| Counted { text: class.clone(), count: row.clips });
    let mut lengths = BTreeMap::<usize, usize>::new();
    stats.captions.iter().for_each(|words| *lengths.entry(words.len()).or_default() += 1);
    let lengths = lengths.into_iter().map(|(length, count)| Counted { text: length.to_string(), count });
    let classes = Vec::from_iter(classes);
    let lengths = Vec::from_iter(lengths);

    plot("classes", "Clips of each class", bars(&classes))?;
    plot("lengths", "Captions of each length, in words", bars(&lengths))?;
    plot("words", "The commonest words", bars(&stats.common_words))?;
    plot("pairs", "The commonest pairs of words", bars(&stats.common_pairs))?;
    plot("cloud", "The vocabulary", cloud(&commonest(&stats.captions, 1, 100)))?;
    let title = "Where in a caption a word falls, from its start to its end";
    plot("positions", title, positions(&stats.captions, &commonest(&stats.captions, 1, 25)))
}

fn middle_of(row: usize) -> f64 {
    TOP + ROW * (row as f64 + 0.5)
}

/// A figure with a named row for each item, and where the names end.
fn rows(items: &[Counted]) -> (Svg, f64) {
    let mut svg = Svg::new(WIDTH);
    svg.height = middle_of(items.len());
    let names = Vec::from_iter(items.iter().map(|item| &item.text));
    let left = svg.row_names(10.0, &names, middle_of);
    (svg, left)
}

fn bars(items: &[Counted]) -> Svg {
    let (mut svg, left) = rows(items);
    let most = items.iter().map(|item| item.count).fold(1, usize::max);
    let scale = Scale { values: [0.0, most as f64], places: [left, WIDTH - 70.0] };
    for (row, item) in items.iter().enumerate() {
        let end = scale.place(item.count as f64);
        svg.add(rect([left, middle_of(row) - 8.0, end - left, 16.0], BLUE));
        svg.add(text([end + 6.0, middle_of(row)], Anchor::Start, &item.count.to_string()));
    }
    svg
}

fn positions(captions: &[Vec<String>], words: &[Counted]) -> Svg {
    let (mut svg, left) = rows(words);
    let pitch = (WIDTH - 20.0 - left) / PLACES as f64;
    for (row, item) in words.iter().enumerate() {
        let mut counts = [0; PLACES];
        for caption in captions {
            for (index, _) in caption.iter().enumerate().filter(|(_, word)| **word == item.text) {
                counts[(2 * index + 1) * PLACES / (2 * caption.len())] += 1;
            }
        }
        let most = counts.into_iter().fold(1, i32::max);
        for (place, count) in counts.into_iter().enumerate() {
            let cell = [left + pitch * place as f64, middle_of(row) - 10.0, pitch - 2.0, 20.0];
            let opacity = 0.04 + 0.96 * f64::from(count) / f64::from(most);
            svg.add(html! { g opacity=(format!("{opacity:.2}")) { (rect(cell, BLUE)) } });
        }
    }
    svg
}

/// Puts each word at the first free place on a spiral from the middle.
fn cloud(words: &[Counted]) -> Svg {
    let mut svg = Svg::new(WIDTH);
    svg.height = TOP + CLOUD_HEIGHT;
    let reach = [WIDTH / 2.0, CLOUD_HEIGHT / 2.0];
    // The middle of each word so far, and half its width and height.
    let mut taken = Vec::<([f64; 2], [f64; 2])>::new();
    for (index, word) in words.iter().enumerate() {
        let size = 14.0 + 66.0 * (word.count as f64 / words[0].count as f64).sqrt();
        let half = [text_width(&word.text, size) / 2.0 + 3.0, 0.48 * size];
        let spiral = (0..6000)
            .map(|step| f64::from(step) * 0.1)
            .map(|turn| [0.65 * turn * turn.cos(), 0.42 * turn * turn.sin()]);
        let is_free = |at: &[f64; 2]| {
            (0..2).all(|axis| at[axis].abs() + half[axis] <= reach[axis])
                && taken.iter().all(|(other, extent)| {
                    (0..2).any(|axis| (at[axis] - other[axis]).abs() >= half[axis] + extent[axis])
                })
        };
        if let Some(at) = spiral.into_iter().find(is_free) {
            let place = [reach[0] + at[0], TOP + reach[1] + at[1]];
            let colour = CLOUD_COLOURS[index % CLOUD_COLOURS.len()];
            svg.add(html! {
                g font-size=(tenths(size)) fill=(colour) { (text(place, Anchor::Middle, &word.text)) }
            });
            taken.push((at, half));
        }
    }
    svg
}
