//! What the page says of trials: their pictures, and the comparison of conditions.

use maud::{Markup, html};
use scanpath_engine::error::Result;

use super::charts;
use super::comparison::{Cell, Comparison, Estimate, MEASURES};
use super::maps::{self, MOST_OVERLAID};
use super::metrics::Fixation;
use super::page::Page;
use super::pictures;
use super::scenes::Space;
use super::sections::{MOST_MAPS, note, other_maps, sigma_on, slug, table};
use super::study::Study;
use crate::study::text::counted;

/// The page compares this many labels and levels. The table has more.
const MOST_LABELS: usize = 8;
const MOST_LEVELS: usize = 10;

/// `first_id` is the lowest that no other background has.
pub fn pictures(study: &Study, sigma: Option<f64>, first_id: usize, page: &mut Page) -> Result<Markup> {
    let pictures = pictures::of(study);
    let mut figures = Vec::new();
    for (index, picture) in pictures.iter().enumerate() {
        let size = picture.size();
        let sigma = sigma_on(size, sigma);
        let paths = picture.paths();
        let paths = Vec::from_iter(paths.iter().map(Vec::as_slice));
        let background = picture.background(first_id + index)?;
        let heat = maps::heat_map(&paths, size, Space::Picture, background.clone(), sigma, "trial")?;
        let overlaid = maps::overlaid(study, &paths, size, background);
        let name = |kind: &str| format!("{kind}-picture-{}-{}", index + 1, slug(picture.name));
        if index >= MOST_MAPS {
            page.save(&name("heat"), &heat)?;
            page.save(&name("scanpath"), &overlaid)?;
            continue;
        }
        let fixations = || paths.iter().copied().flatten();
        let drawn = fixations().filter_map(Fixation::on_picture).count();
        let mut caption = format!(
            "{}: {} in {}, σ = {sigma:.0} px on {size} px.",
            picture.name,
            counted(drawn, "fixation"),
            counted(paths.len(), "trial")
        );
        if let off @ 1.. = fixations().count() - drawn {
            caption += &format!(" Left out: {} off the picture.", counted(off, "fixation"));
        }
        figures.push(page.figure(&name("heat"), &heat, caption)?);
        let which = if paths.len() > MOST_OVERLAID { "the first " } else { "" };
        let caption =
            format!("{}: {which}{}.", picture.name, counted(paths.len().min(MOST_OVERLAID), "scanpath"));
        figures.push(page.figure(&name("scanpath"), &overlaid, caption)?);
    }
    let about = "In a heat map, each fixation is weighted by its duration and spread by a Gaussian with a height \
                 of 1. In a scanpath, a disc’s area is in proportion to the duration. A film is shown by its \
                 first frame.";
    Ok(html! { (note(about)) div.grid { @for figure in figures { (figure) } } (other_maps(pictures.len())) })
}

fn estimate(estimate: Option<Estimate>) -> Markup {
    html! {
        @if let Some(Estimate { mean, interval, .. }) = estimate {
            (format!("{mean:.3}"))
            @if let Some([low, high]) = interval { " " small { (format!("{low:.3} to {high:.3}")) } }
        }
    }
}

pub fn comparison(study: &Study, comparison: &Comparison, page: &mut Page) -> Result<Markup> {
    let Comparison { variable, levels, cells, .. } = comparison;
    let labels = study.leading_labels(MOST_LABELS);
    let is_shown = |cell: &&Cell| cell.level < MOST_LEVELS && labels.contains(&cell.label);
    let mut parts = Vec::new();
    for measure in &MEASURES {
        let own =
            Vec::from_iter(cells.iter().filter(is_shown).filter(|it| it.measure.column == measure.column));
        if own.is_empty() {
            continue;
        }
        let svg = charts::comparison(study, levels, &own, measure.title);
        let caption = format!(
            "{} by {variable}. Diamonds are means over participants, lines their 95 % intervals, and dots \
             participants.",
            measure.title
        );
        let row = |cell: &&Cell| {
            vec![
                html! { (study.label_name(cell.label)) },
                html! { (levels[cell.level]) },
                html! { (cell.estimate.participants) },
                estimate(Some(cell.estimate)),
                estimate(cell.difference),
            ]
        };
        let header = ["Label", variable, "Participants", measure.title, &format!("Minus {}", levels[0])];
        let figure = page.figure(&format!("comparison-{}", slug(measure.column)), &svg, caption)?;
        parts.push(html! { h3 { (measure.title) } (figure) (table(&header, own.iter().map(row))) });
    }
    Ok(html! {
        (note(
            "Each recording is one participant, who gives their mean over trials. Intervals are Student’s, of \
             95 %, with no correction for their number. A difference is paired if any participant has both \
             levels, and else Welch’s. A trial with no look at a label counts as 0, but not in the first \
             fixation and the pupil.",
        ))
        @if levels.len() > MOST_LEVELS || study.named_labels() > MOST_LABELS {
            (note("These are the first levels, and the labels that were looked at longest; comparison.csv has more."))
        }
        @for part in parts { (part) }
    })
}
