//! The figures that are about labels: shares, timelines, transitions and thumbnails.

use std::fmt::Write;

use maud::{Markup, html};
use scanpath_io::formats::transcript::utterances::Utterance;

use super::classes::Classes;
use super::comparison::Cell;
use super::speech::Lane;
use super::study::{Recording, Study};
use crate::paint::text_width;
use crate::study::figure::{
    Anchor, FAINT, FONT_SIZE, INK, Scale, Svg, data_url, line, printable, rect, shortened, tenths, text,
    turned_text,
};
use crate::study::text::grouped;

const WIDTH: f64 = 880.0;
/// A timeline has this many steps, so that its file stays small however long a recording is.
const TIMELINE_STEPS: usize = 1500;
pub const THUMBNAILS_IN_A_ROW: usize = 10;

/// A bar for each label's mean share of the fixation time, and a dot for each recording's.
pub fn shares(study: &Study, labels: &[usize]) -> Svg {
    let mut svg = Svg::new(560.0);
    let classes = Classes(study);
    let percentages = Vec::from_iter(labels.iter().map(|&label| {
        Vec::from_iter(
            study.recordings.iter().filter_map(|recording| Some(100.0 * recording.metrics.share(label)?)),
        )
    }));
    let middle = |row: usize| 20.0 + 26.0 * row as f64;
    let left =
        svg.row_names(0.0, &Vec::from_iter(labels.iter().map(|&label| study.label_name(label))), middle);
    let most = percentages.iter().flatten().copied().fold(1.0, f64::max);
    let scale = Scale { values: [0.0, (most / 10.0).ceil() * 10.0], places: [left, svg.width - 16.0] };
    svg.height = svg.axis(scale, [4.0, middle(labels.len()) - 10.0], "Share of fixation time (%)");
    for (row, (&label, values)) in labels.iter().zip(&percentages).enumerate() {
        let mean = values.iter().sum::<f64>() / values.len().max(1) as f64;
        let colour = Classes::colour(classes.of(label));
        svg.add(rect([left, middle(row) - 9.0, scale.place(mean) - left, 18.0], colour));
        if values.len() > 1 {
            svg.add(dots(values, scale, middle(row)));
        }
    }
    svg
}

/// A dot for each of `values`, spread around the height `middle`.
fn dots(values: &[f64], scale: Scale, middle: f64) -> Markup {
    let (radius, opacity) = if values.len() > 50 { (1.3, 0.4) } else { (2.3, 0.85) };
    // Steps of the golden ratio spread any number of dots evenly.
    let y_of = |index: usize| middle + 13.0 * ((index as f64 * 0.618_034).fract() - 0.5);
    html! {
        g fill="white" stroke=(INK) stroke-width=".8" opacity=(opacity) {
            @for (index, &value) in values.iter().enumerate() {
                circle cx=(tenths(scale.place(value))) cy=(tenths(y_of(index))) r=(radius) {}
            }
        }
    }
}

/// A row for each of `cells`, which are of one measure, with its mean, its interval and its participants.
pub fn comparison(study: &Study, levels: &[String], cells: &[&Cell], title: &str) -> Svg {
    let mut svg = Svg::new(640.0);
    let groups = Vec::from_iter(cells.chunk_by(|a, b| a.label == b.label));
    let mut middles = Vec::new();
    let mut tops = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        let top = 18.0 + 22.0 * middles.len() as f64 + 12.0 * index as f64;
        tops.push(top);
        middles.extend((0..group.len()).map(|row| top + 22.0 * row as f64));
    }
    let labels = Vec::from_iter(groups.iter().map(|group| study.label_name(group[0].label)));
    let left = svg.row_names(0.0, &labels, |group| tops[group]);
    let left =
        svg.row_names(left, &Vec::from_iter(cells.iter().map(|it| &levels[it.level])), |row| middles[row]);
    let drawn =
        cells.iter().flat_map(|cell| cell.values.iter().chain(cell.estimate.interval.iter().flatten()));
    let [low, high] = drawn.fold([0.0, 1e-3], |[low, high]: [f64; 2], &it| [low.min(it), high.max(it)]);
    let scale = Scale { values: [low * 1.05, high * 1.05], places: [left + 4.0, svg.width - 16.0] };
    svg.height = svg.axis(scale, [4.0, middles.last().map_or(4.0, |last| last + 16.0)], title);
    for (cell, &y) in cells.iter().zip(&middles) {
        let colour = Classes::colour(Classes(study).of(cell.label));
        let x = scale.place(cell.estimate.mean);
        svg.add(html! {
            g opacity=".55" { (dots(&cell.values, scale, y)) }
            @if let Some([from, to]) = cell.estimate.interval {
                g stroke-width="2" { (line([scale.place(from), y], [scale.place(to), y], INK)) }
            }
            path d=(format!("M{x:.1} {y:.1}m-6 0l6-7l6 7l-6 7z")) fill=(colour) stroke=(INK) {}
        });
    }
    svg
}

/// The class that has most of each step of `span`. A step that is mostly between fixations has none.
fn steps(recording: &Recording, classes: Classes, span: [f64; 2]) -> Vec<Option<usize>> {
    let scale = Scale { values: span, places: [0.0, TIMELINE_STEPS as f64] };
    let mut parts = vec![[0.0; Classes::COUNT]; TIMELINE_STEPS];
    for fixation in &recording.fixations {
        let [from, to] = [fixation.start, fixation.end].map(|time| scale.place(time.seconds()));
        for (step, parts) in parts.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
            parts[classes.of(fixation.label)] += to.min(step as f64 + 1.0) - from.max(step as f64);
        }
    }
    let largest = |parts: &[f64; Classes::COUNT]| {
        let is_filled = parts.iter().sum::<f64>() >= 0.5;
        (0..Classes::COUNT).max_by(|&a, &b| parts[a].total_cmp(&parts[b])).filter(|_| is_filled)
    };
    parts.iter().map(largest).collect()
}

/// A box for each text of `lane`, with as much of the text as fits. `place` turns seconds into pixels.
fn texts(lane: &Lane, middle: f64, place: impl Fn(f64) -> f64) -> Markup {
    let mut boxes = Vec::<([f64; 2], String)>::new();
    for Utterance { start, end, text, .. } in &lane.texts {
        let [from, to] = [start, end].map(|time| place(time.seconds()));
        match boxes.last_mut() {
            // Those that are too near to draw apart share a box, so that a long recording's figure stays small.
            Some(([first, last], _)) if from < *first + 3.0 => *last = last.max(to),
            _ => boxes.push(([from, to], printable(text))),
        }
    }
    html! {
        @for ([from, to], said) in boxes {
            g {
                title { (said) }
                (rect([from, middle - 7.5, (to - from - 1.0).max(1.0), 15.0], FAINT))
                @if to - from > 30.0 {
                    (text([from + 2.0, middle], Anchor::Start, &shortened(&said, FONT_SIZE, to - from - 5.0)))
                }
            }
        }
    }
}

/// One row for each recording, with its fixations in their labels' colours, and below it any speech and captions.
pub fn timeline(study: &Study, recordings: &[Recording]) -> Svg {
    let mut svg = Svg::new(WIDTH);
    let classes = Classes(study);
    let pitch = if recordings.len() < 5 { 32.0 } else { 19.0 };
    let middle = |row: usize| 6.0 + pitch * (row as f64 + 0.5);
    let names =
        recordings.iter().flat_map(|it| [&*it.name].into_iter().chain(it.lanes.iter().map(|lane| lane.name)));
    let names = Vec::from_iter(names);
    let left = svg.row_names(0.0, &names, middle);
    let spans = recordings.iter().filter_map(Recording::span);
    let [start, end] = spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
    let span = [start, end.max(start + 0.1)];
    let (unit, title) = if end - start > 600.0 { (60.0, "Time (min)") } else { (1.0, "Time (s)") };
    let scale = Scale { values: span.map(|time| time / unit), places: [left, WIDTH - 16.0] };
    let below = svg.axis(scale, [4.0, middle(names.len()) - pitch / 2.0 + 3.0], title);
    let step_width = (scale.places[1] - left) / TIMELINE_STEPS as f64;
    let height = pitch - 5.0;
    let mut is_shown = [false; Classes::COUNT];
    let mut next_row = 0;
    for recording in recordings {
        let row = next_row;
        next_row += 1 + recording.lanes.len();
        for (row, lane) in (row + 1..).zip(&recording.lanes) {
            svg.add(texts(lane, middle(row), |time| scale.place(time.clamp(span[0], span[1]) / unit)));
        }
        if let Some([from, to]) = recording.span().map(|span| span.map(|time| scale.place(time / unit))) {
            svg.add(line([from, middle(row)], [to, middle(row)], "#999999"));
        }
        let mut paths = [const { String::new() }; Classes::COUNT];
        let mut passed = 0;
        for run in steps(recording, classes, span).chunk_by(PartialEq::eq) {
            if let Some(class) = run[0] {
                is_shown[class] = true;
                write!(paths[class], "M{passed} 0h{}", run.len()).expect("a string takes any text");
            }
            passed += run.len();
        }
        let transform = format!("translate({left:.1} {:.1}) scale({step_width:.5} 1)", middle(row));
        svg.add(html! {
            g transform=(transform) stroke-width=(height) {
                @for (class, path) in paths.iter().enumerate().filter(|(_, path)| !path.is_empty()) {
                    path d=(path) stroke=(Classes::colour(class)) {
                        title { (printable(&classes.name(class))) }
                    }
                }
            }
        });
    }
    let shown = (0..Classes::COUNT).filter(|&class| is_shown[class]);
    svg.height = svg.legend(&classes.legend(shown), [left, below]);
    svg
}

/// The matrix of all recordings' transitions.
pub fn transitions(study: &Study) -> Svg {
    const CELL: f64 = 46.0;
    let mut svg = Svg::default();
    let classes = Classes(study);
    let mut counts = [[0; Classes::COUNT]; Classes::COUNT];
    for (&[from, to], count) in study.recordings.iter().flat_map(|recording| &recording.metrics.transitions) {
        counts[classes.of(from)][classes.of(to)] += count;
    }
    let shown = classes.all();
    let most = counts.as_flattened().iter().copied().fold(1, usize::max);
    let names = Vec::from_iter(shown.iter().map(|&class| shortened(&classes.name(class), FONT_SIZE, 180.0)));
    let top = 4.0;
    let side = CELL * shown.len() as f64;
    svg.add(turned_text([10.0, top + side / 2.0], Anchor::Middle, 90, "From"));
    let left = svg.row_names(22.0, &names, |row| top + CELL * (row as f64 + 0.5));
    for (row, &from) in shown.iter().enumerate() {
        svg.add(turned_text(
            [left + CELL * (row as f64 + 0.5), top + side + 10.0],
            Anchor::End,
            45,
            &names[row],
        ));
        for (column, &to) in shown.iter().enumerate() {
            let count = counts[from][to];
            let [x, y] = [left + CELL * column as f64, top + CELL * row as f64];
            let strength = count as f64 / most as f64;
            let [r, g, b] = [8.0, 69.0, 148.0].map(|dark| (255.0 + (dark - 255.0) * strength) as u8);
            let number = if from == to && count == 0 { "–".to_owned() } else { grouped(count) };
            let size = FONT_SIZE * ((CELL - 4.0) / text_width(&number, FONT_SIZE)).min(1.0);
            let ink = if strength > 0.6 { "white" } else { INK };
            svg.add(html! {
                g stroke=(FAINT) { (rect([x, y, CELL, CELL], &format!("rgb({r},{g},{b})"))) }
                g font-size=(tenths(size)) fill=(ink) {
                    (text([x + CELL / 2.0, y + CELL / 2.0], Anchor::Middle, &number))
                }
            });
        }
    }
    let below = top + side + 0.71 * left + 5.0;
    svg.add(text([left + side / 2.0, below], Anchor::Middle, "To"));
    svg.width = left + side + 4.0;
    svg.height = below + 12.0;
    svg
}

pub struct Thumbnail {
    /// Which fixation it shows.
    pub title: String,
    pub jpeg: Vec<u8>,
}

/// Rows of thumbnails for each label, with a ring where the gaze was.
pub fn thumbnails(study: &Study, labels: &[(usize, Vec<Thumbnail>)]) -> Svg {
    const PITCH: f64 = WIDTH / THUMBNAILS_IN_A_ROW as f64;
    const SIDE: f64 = PITCH - 3.0;
    let mut svg = Svg::new(WIDTH);
    let classes = Classes(study);
    for (label, thumbnails) in labels {
        let top = svg.height + 24.0;
        let colour = Classes::colour(classes.of(*label));
        svg.add(rect([0.0, top - 17.5, 11.0, 11.0], colour));
        let all = study.recordings.iter().map(|recording| recording.metrics.of_label(*label).fixations).sum();
        let name = shortened(study.label_name(*label), FONT_SIZE, 600.0);
        svg.add(text(
            [16.0, top - 12.0],
            Anchor::Start,
            &format!("{name} ({} of {})", thumbnails.len(), grouped(all)),
        ));
        for (index, Thumbnail { title, jpeg }) in thumbnails.iter().enumerate() {
            let x = PITCH * (index % THUMBNAILS_IN_A_ROW) as f64;
            let y = top + PITCH * (index / THUMBNAILS_IN_A_ROW) as f64;
            svg.add(html! {
                g transform=(format!("translate({x} {y})")) {
                    title { (printable(title)) }
                    image width=(SIDE) height=(SIDE) preserveAspectRatio="none"
                        xlink:href=(data_url("jpeg", jpeg)) {}
                    circle cx=(SIDE / 2.0) cy=(SIDE / 2.0) r="7" fill="none"
                        stroke="black" stroke-width="3" opacity=".7" {}
                    circle cx=(SIDE / 2.0) cy=(SIDE / 2.0) r="7" fill="none"
                        stroke="#ffe600" stroke-width="1.5" {}
                }
            });
            svg.height = y + PITCH + 4.0;
        }
    }
    svg
}
