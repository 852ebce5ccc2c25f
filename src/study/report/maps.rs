//! The figures that are drawn on the picture: heat maps and scanpaths.

use maud::html;
use scanpath_engine::data::Size;
use scanpath_engine::error::{Error, Result};
use scanpath_io::formats::write::write_indexed_png;

use super::classes::Classes;
use super::metrics::Fixation;
use super::scenes::Space;
use super::study::{Recording, Study};
use crate::study::figure::{
    Anchor, FONT_SIZE, INK, Scale, SharedPicture, Svg, data_url, line, printable, rect, shortened, tenths,
    text, turned_text,
};

/// More numbers on one picture could not be read.
pub const MOST_NUMBERED: usize = 30;
/// More scanpaths on one picture could not be told apart.
pub const MOST_OVERLAID: usize = 15;
/// Colours along the viridis scale, which keeps its order in grey print and for colour-blind readers.
const VIRIDIS: [[f64; 3]; 9] = [
    [68., 1., 84.],
    [71., 45., 123.],
    [59., 82., 139.],
    [44., 114., 142.],
    [33., 145., 140.],
    [40., 174., 128.],
    [94., 201., 98.],
    [173., 220., 48.],
    [253., 231., 37.],
];
/// The Gaussian is cut off at this many standard deviations.
const REACH: f64 = 4.0;

/// The mean over viewings of the sum of their fixations' durations, each spread as a Gaussian of height 1.
struct Heat {
    size: Size,
    seconds: Vec<f32>,
}

impl Heat {
    /// `sigma` is in the pixels of `picture`.
    fn of(viewings: &[&[Fixation]], picture: Size, sigma: f64) -> Self {
        // Six cells to a standard deviation look smooth at any size.
        let cells = (6.0 * f64::from(picture.width.max(picture.height)) / sigma).clamp(32.0, 2048.0) as u32;
        let size = picture.shrunk_to_fit(Size::new(cells, cells));
        let weights = |at: f64, cells: u32, pixels: u32| {
            let at = at * f64::from(cells) - 0.5;
            let sigma = sigma * f64::from(cells) / f64::from(pixels);
            let first = (at - REACH * sigma).ceil() as usize;
            let near = first..=((at + REACH * sigma) as usize).min(cells as usize - 1);
            (
                first,
                Vec::from_iter(near.map(|cell| (-0.5 * ((cell as f64 - at) / sigma).powi(2)).exp() as f32)),
            )
        };
        let mut seconds = vec![0.0; size.area()];
        for fixation in viewings.iter().copied().flatten() {
            let Some([x, y]) = fixation.on_picture() else { continue };
            let (left, across) = weights(x, size.width, picture.width);
            let (top, down) = weights(y, size.height, picture.height);
            let height = fixation.duration().as_secs_f32() / viewings.len() as f32;
            for (row, down) in seconds.chunks_exact_mut(size.width as usize).skip(top).zip(down) {
                row.iter_mut()
                    .skip(left)
                    .zip(&across)
                    .for_each(|(sum, across)| *sum += height * down * across);
            }
        }
        Self { size, seconds }
    }
}

/// A picture of `levels` from 0 to 255 in the heat's colours. The lowest let the background through.
fn coloured(levels: &[u8], size: Size) -> Result<String> {
    let palette = std::array::from_fn(|level| {
        let share = level as f64 / 255.0;
        let along = share * (VIRIDIS.len() - 1) as f64;
        let stop = (along as usize).min(VIRIDIS.len() - 2);
        let mixed = |(from, to): (f64, f64)| (from + (to - from) * (along - stop as f64)).round() as u8;
        let [r, g, b] = [0, 1, 2].map(|channel| mixed((VIRIDIS[stop][channel], VIRIDIS[stop + 1][channel])));
        [r, g, b, (255.0 * (5.0 * share).min(0.55 + 0.3 * share)) as u8]
    });
    let mut png = Vec::new();
    write_indexed_png(&mut png, levels, &palette, size).map_err(Error::failed)?;
    Ok(data_url("png", &png))
}

/// The width and height of a picture of `size` that is as large as fits in `most`.
fn fitted(size: Size, most: [f64; 2]) -> [f64; 2] {
    let sides = [size.width, size.height].map(f64::from);
    sides.map(|side| (side * (most[0] / sides[0]).min(most[1] / sides[1])).round().max(1.0))
}

/// Draws the picture in `area`, paled so that what is drawn on it stands out.
fn backdrop(svg: &mut Svg, picture: Option<SharedPicture>, area: [f64; 4], is_grey: bool) {
    let [x, y, width, height] = area;
    if let Some(SharedPicture { id, size, .. }) = &picture {
        let transform = format!("translate({x} {y}) scale({:.6} {:.6})", width / size[0], height / size[1]);
        let filter = is_grey.then(|| format!("url(#grey-{id})"));
        svg.add(html! {
            @if is_grey {
                filter id={ "grey-" (id) } color-interpolation-filters="sRGB" {
                    feColorMatrix type="saturate" values="0" {}
                }
            }
            use xlink:href={ "#picture-" (id) } transform=(transform) filter=[filter] {}
        });
    }
    svg.add(html! { g fill-opacity=".3" stroke="#888888" { (rect(area, "white")) } });
    svg.picture = picture;
}

/// The caveat under a map, so that its positions are not taken for the things in its background.
fn coordinates(space: Space) -> Option<&'static str> {
    match space {
        Space::Picture => None,
        Space::Video | Space::Frames => Some("Positions in the video frame, not on things"),
        Space::HeadCamera => Some("Positions in the head-worn camera, not in the world"),
    }
}

/// `viewing` says what each of `viewings` is: a recording or a trial.
pub fn heat_map(
    viewings: &[&[Fixation]],
    size: Size,
    space: Space,
    picture: Option<SharedPicture>,
    sigma: f64,
    viewing: &str,
) -> Result<Svg> {
    let heat = Heat::of(viewings, size, sigma);
    let peak = heat.seconds.iter().copied().reduce(f32::max).filter(|&peak| peak > 0.0).unwrap_or(1.0);
    let levels = Vec::from_iter(heat.seconds.iter().map(|seconds| (seconds / peak * 255.0).round() as u8));
    let [width, height] = fitted(size, [480.0, 420.0]);
    let mut svg = Svg::new(width.max(300.0) + 90.0);
    let top = 8.0;
    let bar_height = height.max(220.0);
    // On grey, all colour is the heat's.
    backdrop(&mut svg, picture, [1.0, top, width, height], true);
    let left = width + 14.0;
    let map = coloured(&levels, heat.size)?;
    let bar = coloured(&Vec::from_iter((0..=255).rev()), Size::new(1, 256))?;
    svg.add(html! {
        image class="heat" x="1" y=(top) width=(width) height=(height) preserveAspectRatio="none"
            xlink:href=(map) {}
        image x=(left) y=(top) width="14" height=(bar_height) preserveAspectRatio="none" xlink:href=(bar) {}
        g stroke=(INK) stroke-width=".6" { (rect([left, top, 14.0, bar_height], "none")) }
    });
    for (y, value) in (Scale { values: [0.0, peak.into()], places: [top + bar_height, top] }).ticks(36.0) {
        svg.add(line([left + 14.0, y], [left + 18.0, y], INK));
        svg.add(text([left + 21.0, y], Anchor::Start, &value));
    }
    let each = if viewings.len() == 1 { String::new() } else { format!(" per {viewing}") };
    let title = format!("Fixation time (s{each})");
    svg.add(turned_text([left + 66.0, top + bar_height / 2.0], Anchor::Middle, 90, &title));
    svg.height = top + bar_height + 8.0;
    if let Some(caveat) = coordinates(space) {
        svg.add(text([1.0, svg.height + 6.0], Anchor::Start, caveat));
        svg.height += 16.0;
    }
    Ok(svg)
}

/// Where `position` lies on a picture of `sides`. One that is far off is brought near, but still out of sight.
fn near_place(position: [f64; 2], sides: [f64; 2]) -> [f64; 2] {
    [0, 1].map(|axis| position[axis].clamp(-9.0, 9.0) * sides[axis])
}

/// The first fixations of the first viewings, as thin lines with small discs.
pub fn overlaid(study: &Study, viewings: &[&[Fixation]], size: Size, picture: Option<SharedPicture>) -> Svg {
    let sides @ [width, height] = fitted(size, [480.0, 420.0]);
    let classes = Classes(study);
    let mut svg = Svg::new(width.max(300.0) + 90.0);
    let top = 8.0;
    backdrop(&mut svg, picture, [1.0, top, width, height], false);
    let paths = Vec::from_iter(viewings.iter().take(MOST_OVERLAID).map(|fixations| {
        let first = fixations.iter().take(MOST_NUMBERED);
        Vec::from_iter(first.filter_map(|fixation| Some((fixation, near_place(fixation.position?, sides)))))
    }));
    svg.add(html! {
        svg x="1" y=(top) width=(width) height=(height) stroke=(INK) stroke-width=".6" fill-opacity=".8" {
            @for path in &paths {
                @let points = String::from_iter(path.iter().map(|(_, [x, y])| format!("{x:.1},{y:.1} ")));
                polyline points=(points) fill="none" stroke-opacity=".6" {}
            }
            @for &(fixation, [x, y]) in paths.iter().flatten() {
                @let radius = 10.0 * fixation.duration().as_secs_f64().clamp(0.05, 2.0).sqrt();
                circle cx=(tenths(x)) cy=(tenths(y)) r=(tenths(radius))
                    fill=(Classes::colour(classes.of(fixation.label))) {}
            }
        }
    });
    let shown = paths.iter().flatten().map(|(fixation, _)| classes.of(fixation.label));
    svg.height = svg.legend(&classes.legend(shown), [1.0, top + height + 4.0]);
    svg
}

/// The first fixations as numbered discs, whose areas are in proportion to their durations.
pub fn scanpath(study: &Study, recording: &Recording, space: Space, picture: Option<SharedPicture>) -> Svg {
    let [width, height] = fitted(recording.size(), [440.0, 400.0]);
    let classes = Classes(study);
    let mut svg = Svg::new(width.max(330.0) + 2.0);
    let top = 26.0;
    let more = (recording.fixations.len() > MOST_NUMBERED)
        .then(|| format!(" (first {MOST_NUMBERED} of {})", recording.fixations.len()));
    let title = shortened(&recording.name, FONT_SIZE, svg.width - 210.0) + &more.unwrap_or_default();
    svg.add(text([1.0, 13.0], Anchor::Start, &title));
    let radius = |seconds: f64| 24.0 * seconds.clamp(0.05, 2.0).sqrt();
    let key = svg.width - 62.0;
    svg.add(html! { circle cx=(key) cy="12.5" r=(tenths(radius(0.2))) fill="none" stroke=(INK) {} });
    svg.add(text([key + 15.0, 13.0], Anchor::Start, "200 ms"));
    backdrop(&mut svg, picture, [1.0, top, width, height], false);

    let place = |position| near_place(position, [width, height]);
    let numbered = (1..=MOST_NUMBERED).zip(&recording.fixations);
    let stops = Vec::from_iter(
        numbered.filter_map(|(number, fixation)| Some((number, fixation, place(fixation.position?)))),
    );
    let points = String::from_iter(stops.iter().map(|(.., [x, y])| format!("{x:.1},{y:.1} ")));
    let mut number_places = Vec::new();
    for &(.., at) in &stops {
        number_places.push(free_place(at, &number_places));
    }
    svg.add(html! {
        svg x="1" y=(top) width=(width) height=(height) stroke-linejoin="round" {
            polyline points=(points) fill="none" stroke="white" stroke-width="2.8" {}
            polyline points=(points) fill="none" stroke=(INK) stroke-width="1.2" {}
            @for &(number, fixation, [x, y]) in &stops {
                @let seconds = fixation.duration().as_secs_f64();
                @let label = printable(study.label_name(fixation.label));
                circle cx=(tenths(x)) cy=(tenths(y)) r=(tenths(radius(seconds)))
                    fill=(Classes::colour(classes.of(fixation.label))) fill-opacity=".85"
                    stroke=(INK) stroke-width=".7"
                {
                    title {
                        (format!("{number}: {label}, {:.0} ms from {}", 1000.0 * seconds, fixation.start))
                    }
                }
            }
            g font-size="10" font-weight="bold" pointer-events="none" {
                @for (&(number, _, at), &place) in stops.iter().zip(&number_places) {
                    @if place != at { (line(at, place, INK)) }
                    @let digits = text(place, Anchor::Middle, &number.to_string());
                    g stroke="white" stroke-width="2.5" { (digits) }
                    g class="number" { (digits) }
                }
            }
        }
    });

    let shown = stops.iter().map(|(_, fixation, _)| classes.of(fixation.label));
    svg.height = svg.legend(&classes.legend(shown), [1.0, top + height + 4.0]);
    if let Some(caveat) = coordinates(space) {
        svg.add(text([1.0, svg.height + 6.0], Anchor::Start, caveat));
        svg.height += 16.0;
    }
    svg
}

/// The first place on a spiral from `at` where a number covers none of those at `taken`.
fn free_place(at: [f64; 2], taken: &[[f64; 2]]) -> [f64; 2] {
    let spiral = (0..2000).map(f64::from).map(|step| {
        let radius = 2.0 * step.sqrt();
        let angle = 2.4 * step;
        [at[0] + radius * angle.cos(), at[1] + radius * angle.sin()]
    });
    let is_free = |[x, y]: &[f64; 2]| taken.iter().all(|[a, b]| (x - a).abs() > 14.0 || (y - b).abs() > 10.0);
    spiral.into_iter().find(is_free).unwrap_or(at)
}
