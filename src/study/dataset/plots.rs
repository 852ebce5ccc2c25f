//! A data set's plots, as SVG.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::stats::{Counted, Stats, commonest};
use super::store::PLOTS;
use crate::error::{Error, Result};

const SIZE: (u32, u32) = (800, 520);
const INK: RGBColor = RGBColor(38, 96, 150);
const FONT: &str = "sans-serif";
/// The parts into which a caption is divided, to show where a word falls.
const PLACES: usize = 10;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// Draws the plots in `out`, or else inside the data set, and gives their folder.
pub fn write(stats: &Stats, data_set: &Path, out: Option<PathBuf>) -> Result<PathBuf> {
    let folder = out.unwrap_or_else(|| data_set.join(PLOTS));
    std::fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
    draw(stats, &folder).map(|()| folder)
}

fn draw(stats: &Stats, folder: &Path) -> Result<()> {
    let plot = |name: &str, title: &str, fill: &dyn Fn(&Area) -> Drawn| {
        let path = folder.join(name).with_extension("svg");
        let page = SVGBackend::new(&path, SIZE).into_drawing_area();
        let drawn =
            page.fill(&WHITE).and_then(|()| fill(&page.margin(10, 10, 10, 20).titled(title, (FONT, 22))?));
        drawn.and_then(|()| page.present()).map_err(|cause| Error::writing(&path, cause))
    };
    let classes = stats.classes.iter().map(|(class, row)| Counted { text: class.clone(), count: row.clips });
    let mut lengths = BTreeMap::<usize, usize>::new();
    stats.captions.iter().for_each(|words| *lengths.entry(words.len()).or_default() += 1);
    let lengths = lengths.into_iter().map(|(length, count)| Counted { text: length.to_string(), count });
    let (classes, lengths) = (Vec::from_iter(classes), Vec::from_iter(lengths));

    plot("classes", "Clips of each class", &|area| bars(area, &classes))?;
    plot("lengths", "Captions of each length, in words", &|area| bars(area, &lengths))?;
    plot("words", "The commonest words", &|area| bars(area, &stats.common_words))?;
    plot("pairs", "The commonest pairs of words", &|area| bars(area, &stats.common_pairs))?;
    plot("cloud", "The vocabulary", &|area| cloud(area, &commonest(&stats.captions, 1, 100)))?;
    plot("positions", "Where in a caption a word falls, from its start to its end", &|area| {
        positions(area, &stats.captions, &commonest(&stats.captions, 1, 25))
    })
}

/// Divides `area` into one labelled row for each item, and has `fill` draw each.
fn rows(area: &Area, items: &[Counted], fill: impl Fn(&Area, &Counted) -> Drawn) -> Drawn {
    for (row, item) in area.split_evenly((items.len().max(8), 1)).iter().zip(items) {
        let (label, rest) = row.split_horizontally(170);
        label.draw_text(&item.text, &beside(HPos::Right), (160, row.dim_in_pixel().1 as i32 / 2))?;
        fill(&rest, item)?;
    }
    Ok(())
}

fn beside(side: HPos) -> TextStyle<'static> {
    TextStyle::from((FONT, 15)).pos(Pos::new(side, VPos::Center))
}

fn bars(area: &Area, items: &[Counted]) -> Drawn {
    let most = items.iter().map(|item| item.count).fold(1, usize::max);
    rows(area, items, |row, item| {
        let (width, height) = row.dim_in_pixel();
        let (end, height) = (((width as usize - 60) * item.count / most) as i32, height as i32);
        row.draw(&Rectangle::new([(0, height / 8), (end, height - height / 8)], INK.filled()))?;
        row.draw_text(&item.count.to_string(), &beside(HPos::Left), (end + 6, height / 2))
    })
}

fn positions(area: &Area, captions: &[Vec<String>], words: &[Counted]) -> Drawn {
    rows(area, words, |row, item| {
        let mut counts = [0; PLACES];
        for caption in captions {
            let places = caption.iter().enumerate().filter(|(_, word)| **word == item.text);
            places.for_each(|(index, _)| counts[(2 * index + 1) * PLACES / (2 * caption.len())] += 1);
        }
        let most = counts.into_iter().fold(1, i32::max);
        let mut cells = row.split_evenly((1, PLACES)).into_iter().zip(counts);
        cells.try_for_each(|(cell, count)| {
            cell.margin(1, 1, 1, 1).fill(&INK.mix(0.04 + 0.96 * f64::from(count) / f64::from(most)))
        })
    })
}

/// Puts each word at the first free place on a spiral from the middle.
fn cloud(area: &Area, words: &[Counted]) -> Drawn {
    let (width, height) = area.dim_in_pixel();
    let (reach, mut taken) = ([width as i32 / 2, height as i32 / 2], Vec::<([i32; 2], [i32; 2])>::new());
    for (index, word) in words.iter().enumerate() {
        let size = 14.0 + 66.0 * (word.count as f64 / words[0].count as f64).sqrt();
        let half =
            [0.27 * size * word.text.chars().count() as f64 + 3.0, 0.48 * size].map(|side| side as i32);
        let spiral = (0..6000)
            .map(|step| f64::from(step) * 0.1)
            .map(|turn| [0.65 * turn * turn.cos(), 0.42 * turn * turn.sin()]);
        let is_free = |at: &[i32; 2]| {
            (0..2).all(|axis| at[axis].abs() + half[axis] <= reach[axis])
                && taken.iter().all(|(other, extent)| {
                    (0..2).any(|axis| (at[axis] - other[axis]).abs() >= half[axis] + extent[axis])
                })
        };
        if let Some(at) = spiral.map(|at| at.map(|along| along as i32)).find(is_free) {
            let colour = HSLColor(0.47 + 0.045 * (index % 7) as f64, 0.55, 0.36);
            let style = (FONT, size).into_font().color(&colour).pos(Pos::new(HPos::Center, VPos::Center));
            area.draw_text(&word.text, &style, (reach[0] + at[0], reach[1] + at[1]))?;
            taken.push((at, half));
        }
    }
    Ok(())
}
