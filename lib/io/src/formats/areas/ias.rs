//! EyeLink's interest areas: the lines of an .ias file, which its messages can hold too. They are in the
//! screen's pixels.

use std::path::Path;

use scanpath_engine::data::{Label, LabelId, Size, Time};
use scanpath_engine::error::{Error, Result};

use super::{Area, Areas, Outline};
use crate::formats::files::lower_name;
use crate::formats::text::lines::Text;

pub fn is_named_as_one(path: &Path) -> bool {
    lower_name(path).ends_with(".ias")
}

fn number(word: &str) -> Option<f64> {
    word.parse().ok().filter(|number: &f64| number.is_finite())
}

/// `SHAPE ID NUMBERS... LABEL`. One with no label is called by its id.
fn area(line: &str) -> Result<Area, String> {
    let words = Vec::from_iter(line.split_whitespace());
    let [shape, id, rest @ ..] = &words[..] else {
        return Err("it needs a shape, an id and a place".to_owned());
    };
    let corners = || {
        let [left, top, right, bottom] = rest.first_chunk()?.map(number);
        Some([[left?, top?], [right?, bottom?]])
    };
    let (outline, used) = match (shape.to_uppercase().as_str(), corners()) {
        ("RECTANGLE", Some([from, to])) => {
            // The far corner is the last pixel inside.
            (Outline::rectangle(from, [0, 1].map(|axis| to[axis] - from[axis] + 1.0)), 4)
        }
        ("ELLIPSE", Some([from, to])) => {
            let centre = [0, 1].map(|axis| from[axis].midpoint(to[axis]));
            (Outline::Ellipse { centre, radii: [0, 1].map(|axis| (to[axis] - from[axis]).abs() / 2.0) }, 4)
        }
        ("FREEHAND", _) => {
            let point = |word: &&str| word.split_once(',').and_then(|(x, y)| Some([number(x)?, number(y)?]));
            let points = Vec::from_iter(rest.iter().map_while(point));
            let used = points.len();
            (Outline::Polygon(points), used)
        }
        ("RECTANGLE" | "ELLIPSE", None) => return Err("it needs its left, top, right and bottom".to_owned()),
        _ if number(shape).is_some() => {
            return Err(
                "areas with times are not read from .ias; write them as `key_frames` in a .yaml file"
                    .to_owned(),
            );
        }
        _ => return Err("its shape must be RECTANGLE, ELLIPSE or FREEHAND".to_owned()),
    };
    let label = rest[used..].join(" ");
    let name = if label.is_empty() { id } else { label.trim_matches('"') };
    LabelId::check(name)?;
    if outline.area() == 0.0 {
        return Err("it encloses nothing".to_owned());
    }
    Ok(Area {
        name: Label::spelling(name),
        shown: Time::MIN..=Time::MAX,
        key_frames: vec![(Time::ZERO, outline)],
    })
}

/// Each of `lines` comes with its place, for an error.
pub fn parse<'a>(path: &Path, lines: impl Iterator<Item = (String, &'a str)>, screen: Size) -> Result<Areas> {
    let lines = lines.filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let one = |(place, line)| {
        area(line).map_err(|fault| Error::input(format!("{place}: an area is wrong: {fault}")))
    };
    Ok(Areas { areas: lines.map(one).collect::<Result<_>>()?, ..Areas::on_screen(path, screen) })
}

pub fn read(path: &Path, screen: Size) -> Result<Areas> {
    let is_empty = path.metadata().is_ok_and(|file| file.len() <= 2);
    let text = if is_empty { String::new() } else { Text::open(path)?.into_string()? };
    parse(
        path,
        (1..).zip(text.lines()).map(|(number, line)| (format!("{}:{number}", path.display()), line)),
        screen,
    )
}

#[test]
fn each_shape_has_its_label_or_else_its_id() {
    let lines = [
        "# areas",
        "RECTANGLE 1 0 0 9 9 left eye",
        "ELLIPSE\t2\t20 0 40 10",
        "FREEHAND 3 50,0 60,0 50,10 nose",
    ];
    let areas = parse(Path::new(""), lines.into_iter().map(|line| (String::new(), line)), Size::new(100, 10))
        .unwrap();
    let name = |x: f64| areas.name_at(Time::ZERO, [x / 100.0, 0.5]).map(|name| name.to_string());
    assert_eq!([9.5, 30.0, 52.0].map(|x| name(x).unwrap()), ["left eye", "2", "nose"]);
    assert_eq!(name(10.0), None);
}
