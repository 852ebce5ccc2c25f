//! The YAML of a file of areas.

use std::path::Path;
use std::time::Duration;

use scanpath_engine::config::{Data, Keys, Prose, Shape, parse_manifest};
use scanpath_engine::data::{Label, LabelId, Size, Time};
use scanpath_engine::error::Result;

use super::{Area, Areas, Outline};

const AREA: &str = "{ name: logo, rectangle: { at: [40, 30], size: [200, 100] } }";
const KEY_FRAME: &str = "{ time: 2.5s, rectangle: { at: [40, 30], size: [200, 100] } }";
const SHAPES: [&str; 3] = ["rectangle", "ellipse", "polygon"];

pub fn parse(path: &Path, text: &str) -> Result<Areas> {
    let example = format!("{{ version: 1, size: [1920, 1080], areas: [{AREA}] }}");
    parse_manifest(&path.display().to_string(), text, "the file of areas", &example, 1, |mut keys| {
        let about = "write the size of the picture that the areas were drawn on, such as `size: [1920, 1080]`, \
                     or `size: [1, 1]` if they are in fractions of it";
        let size: Option<Size> = keys.required("size", about);
        let video = keys.section("video_on_screen", "{ at: [152, 96], size: [720, 576] }", |video| {
            let at = video.required("at", "write where the video's top left corner stood, as `[x, y]`");
            at.zip(video.required("size", "write the size at which it was shown, as `[width, height]`"))
        });
        let areas = list(&mut keys, "areas", "an area", AREA, area);
        keys.finish();
        let frame = video.unwrap_or(([0.0; 2], size?));
        Some(Areas { path: path.to_owned(), frame, places_video: video.is_some(), areas: areas? })
    })
}

impl Areas {
    /// The areas that a node's own keys list, if they do. There may be none in the list.
    pub fn listed_in(keys: &mut Keys) -> Option<Self> {
        let about =
            "Instead of `path`: a list of areas as in that file, which a `remote` parameter can give.";
        let given = keys.raw_shaped("areas", Shape::List(Shape::Mapping.into(), None), about);
        let size = keys.or("size", "[1, 1]", "The size of the picture that those `areas` are on.");
        let Some(given) = given else {
            if keys.has("size") {
                keys.reject("size", "it is for a list of `areas`; a file has its own");
            }
            return None;
        };
        let is_empty = matches!(&given.data, Data::List(items) if items.is_empty());
        let areas = if is_empty { Vec::new() } else { list(keys, "areas", "an area", AREA, area)? };
        let is_off = |area: &&Area| {
            area.key_frames
                .iter()
                .all(|(_, outline)| outline.polygon().iter().all(|&[x, y]| x > 1.0 || y > 1.0))
        };
        if let Some(area) = areas.iter().find(is_off).filter(|_| !keys.has("size")) {
            let fault =
                format!("`{}` is off the frame; write it in fractions, or give the node a `size`", area.name);
            keys.reject("areas", &fault);
        }
        Some(Self { path: "`areas`".into(), frame: ([0.0; 2], size), places_video: false, areas })
    }
}

/// Reads each mapping in the list `name`, so that the faults of all are reported.
fn list<T>(
    keys: &mut Keys,
    name: &str,
    owner: &str,
    example: &str,
    mut read: impl FnMut(&mut Keys) -> Option<T>,
) -> Option<Vec<T>> {
    let items = match keys.raw(name, "").map(|value| &value.data) {
        Some(Data::List(items)) if !items.is_empty() => items,
        _ => {
            keys.reject(name, &format!("write a list of at least one, with lines like `- {example}`"));
            return None;
        }
    };
    let one = |item| {
        let mut keys = Keys::of(item, owner.to_owned(), example, keys.problems)?;
        let item = read(&mut keys);
        keys.finish();
        item
    };
    Vec::from_iter(items.iter().map(one)).into_iter().collect()
}

fn area(keys: &mut Keys) -> Option<Area> {
    let name = keys.required("name", "write the label that it gives, such as `name: logo`");
    let name = name.map(|Prose(name)| name);
    if let Some(Err(fault)) = name.as_deref().map(LabelId::check) {
        keys.reject("name", &fault);
    }
    let [from, until] = ["from", "until"].map(|name| keys.optional::<Time>(name, ""));
    let moves = keys.raw("key_frames", "").is_some();
    let key_frames = match moves {
        true => key_frames(keys),
        false => outline(keys).map(|outline| vec![(Time::ZERO, outline)]),
    }?;
    let (first, last) = if moves { (key_frames[0].0, key_frames.last()?.0) } else { (Time::MIN, Time::MAX) };
    let shown = from.unwrap_or(first)..=until.map_or(last, |until| until - Duration::from_nanos(1));
    if shown.start() >= shown.end() {
        let key = ["until", "from"].into_iter().find(|name| keys.has(name)).unwrap_or("key_frames");
        keys.reject(key, "the area is there for no time; it must end after it begins");
    }
    Some(Area { name: Label::spelling(&name?), shown, key_frames })
}

fn key_frames(keys: &mut Keys) -> Option<Vec<(Time, Outline)>> {
    for shape in SHAPES {
        if keys.raw(shape, "").is_some() {
            keys.reject(shape, "an area that has `key_frames` has its shape in each of them");
        }
    }
    let mut before: Option<(Time, Outline)> = None;
    list(keys, "key_frames", "a key frame", KEY_FRAME, |keys| {
        let time = keys.required("time", "write when the area has this shape, such as `time: 2.5s`");
        let key_frame = time.zip(outline(keys))?;
        if let Some((time, outline)) = before.replace(key_frame.clone()) {
            if key_frame.0 <= time {
                keys.reject("time", &format!("it must be after that of the key frame before, {time}"));
            }
            if !outline.can_become(&key_frame.1) {
                let fault = "it must be the same shape as in the key frame before, with as many points";
                keys.reject(SHAPES.into_iter().find(|shape| keys.has(shape))?, fault);
            }
        }
        Some(key_frame)
    })
}

fn outline(keys: &mut Keys) -> Option<Outline> {
    let rectangle = keys.section("rectangle", "{ at: [40, 30], size: [200, 100] }", |keys| {
        let at = keys.required("at", "write its top left corner, as `at: [x, y]`");
        at.zip(sides(keys)).map(|(at, sides)| Outline::rectangle(at, sides))
    });
    let ellipse = keys.section("ellipse", "{ centre: [140, 80], size: [200, 100] }", |keys| {
        let centre = keys.required("centre", "write its middle, as `centre: [x, y]`");
        let radii = sides(keys)?.map(|side| side / 2.0);
        Some(Outline::Ellipse { centre: centre?, radii })
    });
    let polygon = keys.optional("polygon", "").map(Outline::Polygon);
    if polygon.as_ref().is_some_and(|polygon| polygon.area() == 0.0) {
        keys.reject("polygon", "it encloses nothing; list at least three `[x, y]`, in order around it");
    }
    match Vec::from_iter(SHAPES.into_iter().filter(|shape| keys.has(shape)))[..] {
        [] => keys.reject_all("has no shape", "give it a `rectangle`, an `ellipse` or a `polygon`"),
        [_, second, ..] => keys.reject(second, "it has a shape already; add another area of the same name"),
        [_] => {}
    }
    rectangle.or(ellipse).or(polygon)
}

fn sides(keys: &mut Keys) -> Option<[f64; 2]> {
    let sides: [f64; 2] = keys.required("size", "write its whole width and height, as `size: [200, 100]`")?;
    if sides.iter().any(|&side| side <= 0.0) {
        keys.reject("size", "the width and the height must be above 0");
    }
    Some(sides)
}
