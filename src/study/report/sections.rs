//! What the page says, section by section.

use std::collections::BTreeMap;

use maud::{Markup, html};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use scanpath_engine::data::Size;
use scanpath_engine::error::Result;
use scanpath_engine::terminal;

use super::accuracy::{Accuracy, LabelAccuracy};
use super::charts::{self, THUMBNAILS_IN_A_ROW, Thumbnail};
use super::classes::Classes;
use super::maps::{self, MOST_NUMBERED};
use super::page::Page;
use super::scenes::{self, Scene, Space};
use super::study::{Recording, Study};
use super::{Report, trial_sections};
use crate::mean::mean_and_variance;
use crate::study::figure::SharedPicture;
use crate::study::text::{counted, grouped, listed};

/// The page's tables and figures have the labels that were looked at longest. The CSV files have all.
const MOST_LABELS: usize = 25;
/// Further heat maps and scanpaths are only files, so that the page stays small enough to open and send.
pub const MOST_MAPS: usize = 60;
const TIMELINE_ROWS: usize = 45;
/// The heat's Gaussian, as a share of the picture's longer side.
const USUAL_SIGMA: f64 = 1.0 / 40.0;

type Content<'a> = &'a dyn Fn(&mut Page) -> Result<Markup>;

pub fn write(report: &Report, page: &mut Page) -> Result<()> {
    let &Report { study, accuracy: audited, comparison, sigma } = report;
    let scenes = scenes::of(study);
    let compared =
        |page: &mut Page| comparison.map(|it| trial_sections::comparison(study, it, page)).transpose();
    // Each scene and each recording may have a background of its own.
    let first_picture = scenes.len() + study.recordings.len() + 1;
    let has_pictures = study.recordings.iter().any(Recording::has_pictures);
    let sections: [(&str, bool, Content); _] = [
        ("Comparison", comparison.is_some(), &|page| Ok(compared(page)?.unwrap_or_default())),
        ("Labels", true, &|page| labels(study, page)),
        ("Accuracy", true, &|_| Ok(audited.map_or_else(unaudited, accuracy))),
        ("Pictures", has_pictures, &|page| trial_sections::pictures(study, sigma, first_picture, page)),
        ("Heat maps", !scenes.is_empty(), &|page| heat_maps(&scenes, sigma, page)),
        ("Timeline", true, &|page| timelines(study, page)),
        ("Transitions", true, &|page| transitions(study, page)),
        ("Scanpaths", !scenes.is_empty(), &|page| scanpaths(study, &scenes, page)),
        ("Thumbnails", true, &|page| thumbnails(study, page)),
        ("Data quality", true, &|_| Ok(quality(study))),
    ];
    let sections = Vec::from_iter(sections.into_iter().filter(|(_, is_wanted, _)| *is_wanted));
    page.add(introduction(report, sections.iter().map(|(title, ..)| *title)))?;
    for (title, _, content) in terminal::progress("drawing", sections.len() as u64).wrap_iter(sections.iter())
    {
        let content = content(page)?;
        page.add(html! { section id=(slug(title)) { h2 { (title) } (content) } })?;
    }
    page.add(note(concat!("Made by scanpath ", env!("CARGO_PKG_VERSION"), ".")))
}

/// The end of `name`, as it can stand in a file's name or an address.
pub fn slug(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let whole = Vec::from_iter(words).join("-").to_lowercase();
    whole[whole.len().saturating_sub(60)..].to_owned()
}

pub fn note(text: &str) -> Markup {
    html! { p.note { (text) } }
}

pub fn table(header: &[&str], rows: impl Iterator<Item = Vec<Markup>>) -> Markup {
    html! {
        table {
            thead { tr { @for name in header { th { (name) } } } }
            tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
        }
    }
}

fn introduction<'a>(report: &Report, titles: impl Iterator<Item = &'a str>) -> Markup {
    let study = report.study;
    let mut files = vec!["metrics.csv", "transitions.csv", "quality.csv"];
    files.extend(["trials.csv", "excluded.csv"].into_iter().filter(|_| study.has_trials()));
    files.extend(report.comparison.map(|_| "comparison.csv"));
    html! {
        h1 { "What was looked at" }
        p {
            (study.describe()) ". Tables: "
            @for (index, file) in files.iter().enumerate() { @if index > 0 { ", " } a href=(file) { (file) } }
            "."
        }
        nav { @for title in titles { a href={ "#" (slug(title)) } { (title) } " " } }
        @if !study.warnings.is_empty() {
            ul.warnings { @for warning in &study.warnings { li { (warning) } } }
        }
    }
}

/// The mean, and the sample standard deviation if there are several values.
fn mean_and_deviation(values: impl Iterator<Item = f64>, decimals: usize) -> Markup {
    let values = Vec::from_iter(values);
    let (mean, variance) = mean_and_variance(&values);
    if values.is_empty() {
        return html! { "–" };
    }
    let deviation = (values.len() > 1).then(|| variance.sqrt());
    html! {
        (format!("{mean:.decimals$}"))
        @if let Some(deviation) = deviation { " " small { (format!("± {deviation:.decimals$}")) } }
    }
}

fn labels(study: &Study, page: &mut Page) -> Result<Markup> {
    let shown = study.leading_labels(MOST_LABELS);
    let is_one = study.recordings.len() == 1;
    if shown.is_empty() {
        return Ok(note("There are no fixations."));
    }
    let row = |&label: &usize| {
        let all = || study.recordings.iter().map(|recording| &recording.metrics);
        let own = || all().map(|metrics| metrics.of_label(label));
        let colour = Classes::colour(Classes(study).of(label));
        let mut cells = vec![
            html! { i style={ "background: " (colour) } {} (study.label_name(label)) },
            mean_and_deviation(own().map(|own| own.fixations as f64), usize::from(!is_one)),
            mean_and_deviation(own().map(|own| own.dwell.as_secs_f64()), 2),
            mean_and_deviation(all().filter_map(|metrics| Some(100.0 * metrics.share(label)?)), 1),
            mean_and_deviation(own().filter_map(|own| own.first.value()), 2),
            mean_and_deviation(own().map(|own| own.visits as f64), usize::from(!is_one)),
        ];
        if !is_one {
            cells.push(html! { (grouped(own().filter(|own| own.fixations > 0).count())) });
        }
        cells
    };
    let header = ["Label", "Fixations", "Dwell (s)", "Share (%)", "First (s)", "Visits", "Looked at in"];
    let table = table(&header[..header.len() - usize::from(is_one)], shown.iter().map(row));
    let mut text = "Dwell is the sum of the fixations’ durations, and share is its part of all fixation \
                    time. First is when the first fixation began. A visit is an unbroken run of fixations on \
                    a label."
        .to_owned();
    if study.has_trials() {
        text += " Only time in trials counts, and First is the mean time from a trial’s onset.";
    }
    if !is_one {
        text += &format!(
            " Cells are the mean ± SD over {}. One that never looked at a label counts as 0, but not in \
             First.",
            counted(study.recordings.len(), "recording")
        );
    }
    if study.named_labels() > MOST_LABELS {
        text +=
            &format!(" These are the {MOST_LABELS} labels that were looked at longest; metrics.csv has all.");
    }
    let dots = if is_one { "" } else { " Bars are means, and dots are recordings." };
    let caption = format!("Each label’s share of the fixation time.{dots}");
    Ok(html! { (table) (note(&text)) (page.figure("shares", &charts::shares(study, &shown), caption)?) })
}

fn unaudited() -> Markup {
    html! {
        p.note {
            "These labels have not been checked. " code { "scanpath label --audit 100" } " draws a sample to check, \
             and " code { "scanpath report --audit" } " then says how right they are."
        }
    }
}

fn accuracy(accuracy: &Accuracy) -> Markup {
    let cell = |value: Option<f64>, decimals: usize| mean_and_deviation(value.into_iter(), decimals);
    let row = |own: &LabelAccuracy| {
        let interval =
            own.share.map(|share| format!("{:.1} to {:.1}", 100.0 * share.low, 100.0 * share.high));
        vec![
            html! { (if own.label.is_empty() { "(no label)" } else { &own.label }) },
            html! { (own.audited) },
            cell(own.precision(), 2),
            cell(own.recall(), 2),
            cell(own.table_share.map(|share| 100.0 * share), 1),
            cell(own.share.map(|share| 100.0 * share.value), 1),
            html! { (interval.as_deref().unwrap_or("–")) },
        ]
    };
    let header = ["Label", "Audited", "Precision", "Recall", "Share (%)", "Corrected (%)", "95 % interval"];
    let shown =
        accuracy.labels.iter().enumerate().filter(|(rank, own)| *rank < MOST_LABELS || own.label.is_empty());
    html! {
        p { (accuracy.describe()) ". Table: " a href="accuracy.csv" { "accuracy.csv" } "." }
        (table(&header, shown.map(|(_, own)| row(own))))
        (note(
            "Precision is how many of the fixations that were given a label truly have it, and recall is how many \
             that truly have it were given it. Shares are of all recordings’ fixation time together. The \
             corrected one adds the audit’s errors, scaled up to the study (a difference estimator). Its \
             interval is for these recordings, and says nothing of other viewers.",
        ))
    }
}

/// The background of `recording`. `id` is the same for all figures that have it.
fn background(recording: &Recording, id: usize) -> Result<Option<SharedPicture>> {
    let size = [recording.size().width, recording.size().height].map(f64::from);
    let view = recording.overview()?.and_then(|overview| overview.view);
    Ok(view.map(|view| SharedPicture { id, size, jpeg: view.background.jpeg.0.into() }))
}

/// What a map's positions and background mean, if it is not that of one still picture.
fn caveat(scene: &Scene) -> String {
    let first = scene.recordings[0].view.as_ref().filter(|_| scene.has_one_background());
    let frame =
        first.map(|view| format!(" The background is only the frame at {:.1} s.", view.background.time));
    let meaning = match scene.space {
        Space::Picture => return String::new(),
        Space::Video | Space::Frames => " Positions are in the video frame, whatever it showed at the time.",
        Space::HeadCamera => {
            " The camera moved with the head, so this shows where the eyes pointed within its view, not \
             which things they were on."
        }
    };
    meaning.to_owned() + &frame.unwrap_or_default()
}

/// Says where those of `count` maps are that the page does not show.
pub fn other_maps(count: usize) -> Markup {
    html! {
        @if count > MOST_MAPS {
            p.note {
                "The other " (grouped(count - MOST_MAPS)) " are in the folder "
                a href="figures/" { "figures" } "."
            }
        }
    }
}

/// The heat's Gaussian on a picture of `size`.
pub fn sigma_on(size: Size, given: Option<f64>) -> f64 {
    given.unwrap_or(USUAL_SIGMA * f64::from(size.width.max(size.height)))
}

fn heat_maps(scenes: &[Scene], sigma: Option<f64>, page: &mut Page) -> Result<Markup> {
    let mut figures = Vec::new();
    for (index, scene) in scenes.iter().enumerate() {
        let first = scene.recordings[0];
        let size = scene.recordings[0].size();
        let sigma = sigma_on(size, sigma);
        let picture = if scene.has_one_background() { background(first, index)? } else { None };
        let name = format!("heat-{}", index + 1);
        let viewings = Vec::from_iter(scene.recordings.iter().map(|recording| &recording.fixations[..]));
        let svg = maps::heat_map(&viewings, size, scene.space, picture, sigma, "recording")?;
        if index >= MOST_MAPS {
            page.save(&name, &svg)?;
            continue;
        }
        let fixations = || scene.recordings.iter().flat_map(|recording| &recording.fixations);
        let drawn = fixations().filter(|fixation| fixation.on_picture().is_some()).count();
        let names = listed(&Vec::from_iter(scene.recordings.iter().map(|recording| recording.name.as_str())));
        let degrees = first.view.as_ref().and_then(|view| view.pixels_per_degree);
        let mut caption = format!(
            "{} of {} ({names}), each weighted by its duration and spread by a Gaussian with a height of 1 and σ \
             = {sigma:.0} px{} on {size} px.",
            counted(drawn, "fixation"),
            counted(scene.recordings.len(), "recording"),
            degrees.map(|pixels| format!(" ({:.1}° at the centre)", sigma / pixels)).unwrap_or_default(),
        );
        if let off @ 1.. = fixations().count() - drawn {
            caption += &format!(" Left out: {} off the picture.", counted(off, "fixation"));
        }
        figures.push(page.figure(&name, &svg, caption + &caveat(scene))?);
    }
    let pooling =
        "Recordings are pooled only if they show the same picture or video, or else the same kind of view.";
    Ok(html! {
        @if scenes.len() > 1 { (note(pooling)) }
        div.grid[scenes.len() > 1] { @for figure in figures { (figure) } }
        (other_maps(scenes.len()))
    })
}

fn timelines(study: &Study, page: &mut Page) -> Result<Markup> {
    let caption = "What was looked at when. Between fixations there is only a line. Where fixations are too \
                   short to draw apart, the label with the most time is shown.";
    Ok(html! {
        @for (index, recordings) in study.recordings.chunks(TIMELINE_ROWS).enumerate() {
            @let caption = if index == 0 { caption } else { "Continued." };
            (page.figure(&format!("timeline-{}", index + 1), &charts::timeline(study, recordings), caption)?)
        }
    })
}

fn transitions(study: &Study, page: &mut Page) -> Result<Markup> {
    let caption =
        "How often a fixation on one label was followed by one on another, in all recordings together.";
    page.figure("transitions", &charts::transitions(study), caption)
}

fn scanpaths(study: &Study, scenes: &[Scene], page: &mut Page) -> Result<Markup> {
    let about = format!(
        "Up to {MOST_NUMBERED} fixations of each recording, numbered in order. A disc’s area is in proportion \
         to the duration, from 50 ms to 2 s."
    );
    let mut figures = Vec::new();
    let mut number = 0;
    for (index, scene) in scenes.iter().enumerate() {
        let shared =
            if scene.has_one_background() { Some(background(scene.recordings[0], index)?) } else { None };
        for recording in &scene.recordings {
            number += 1;
            let picture = shared.clone().map_or_else(|| background(recording, scenes.len() + number), Ok)?;
            let svg = maps::scanpath(study, recording, scene.space, picture);
            let name = format!("scanpath-{number}-{}", slug(&recording.name));
            if number <= MOST_MAPS {
                figures.push(page.figure(&name, &svg, "")?);
            } else {
                page.save(&name, &svg)?;
            }
        }
    }
    Ok(html! { (note(&about)) div.grid { @for figure in figures { (figure) } } (other_maps(number)) })
}

fn thumbnails(study: &Study, page: &mut Page) -> Result<Markup> {
    // Each label keeps those with the lowest random keys.
    let labels = study.leading_labels(MOST_LABELS).into_iter();
    let mut chosen = BTreeMap::from_iter(labels.map(|label| (label, BTreeMap::<u64, Thumbnail>::new())));
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for recording @ Recording { name, fixations, .. } in &study.recordings {
        for thumbnail in recording.overview()?.into_iter().flat_map(|overview| overview.thumbnails) {
            let begun = &fixations
                [..fixations.partition_point(|fixation| fixation.start.seconds() <= thumbnail.time)];
            let Some(fixation) = begun.last().filter(|fixation| thumbnail.time <= fixation.end.seconds())
            else {
                continue;
            };
            let Some(kept) = chosen.get_mut(&fixation.label) else { continue };
            kept.insert(
                random.random(),
                Thumbnail { title: format!("{name}, {}", fixation.start), jpeg: thumbnail.jpeg.0 },
            );
            if kept.len() > 2 * THUMBNAILS_IN_A_ROW {
                kept.pop_last();
            }
        }
    }
    chosen.retain(|_, kept| !kept.is_empty());
    if chosen.is_empty() {
        return Ok(note("The results hold no thumbnails."));
    }
    let chosen =
        Vec::from_iter(chosen.into_iter().map(|(label, kept)| (label, kept.into_values().collect())));
    let caption = html! {
        "A random sample of each label’s fixations, by which to check the labels. The ring is the gaze. Point at "
        "a picture for its recording and the " code { "start" } " of its row in looks.csv."
    };
    page.figure("thumbnails", &charts::thumbnails(study, &chosen), caption)
}

fn quality(study: &Study) -> Markup {
    let cell = |value: Option<f64>, decimals: usize| mean_and_deviation(value.into_iter(), decimals);
    let row = |recording: &Recording| {
        let quality = recording.quality.as_ref();
        let length = recording.length();
        vec![
            html! { (recording.name) },
            cell(length, 1),
            cell(quality.and_then(|quality| quality.rate), 0),
            cell(quality.and_then(|quality| Some(100.0 * quality.valid_share()?)), 1),
            cell(length.map(|length| 100.0 * recording.metrics.fixation_time.as_secs_f64() / length), 1),
            cell(quality.map(|quality| quality.gaps as f64), 0),
            cell(quality.and_then(|quality| quality.longest_gap), 2),
            cell(quality.and_then(|quality| quality.precision_degrees), 3),
            cell(quality.and_then(|quality| quality.precision_pixels), 2),
            html! { (recording.warnings.len()) },
        ]
    };
    let header = [
        "Recording",
        "Length (s)",
        "Rate (Hz)",
        "Valid (%)",
        "In fixations (%)",
        "Gaps",
        "Longest gap (s)",
        "Precision (°)",
        "Precision (px)",
        "Warnings",
    ];
    let about = "Valid is the share of gaze samples that have a position. A gap is a time without one that is over \
         2.5 times the usual interval, as in a blink. Precision is the root mean square of the steps from \
         sample to sample (RMS-S2S), as the median over fixations. Accuracy needs known targets, and is not \
         measured.";
    let mut warned = BTreeMap::<&str, Vec<&str>>::new();
    for recording in &study.recordings {
        recording.warnings.iter().for_each(|text| warned.entry(text).or_default().push(&recording.name));
    }
    html! {
        (table(&header, study.recordings.iter().map(row)))
        (note(about))
        ul.noted { @for (text, names) in warned { li { b { (names.join(", ")) } ": " (text) } } }
    }
}
