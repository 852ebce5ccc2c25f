//! Corrections as the files that graphs and commands take, for use with other recordings.

use std::path::Path;

use scanpath_engine::config::YamlFile;
use scanpath_engine::data::Time;
use scanpath_engine::error::Result;
use scanpath_io::formats::areas::Areas;
use scanpath_io::formats::study::corrections::Correction;
use scanpath_io::formats::study::examples::{Example, NONE, Spot};
use scanpath_io::formats::write::label_table::{self, Row};
use scanpath_io::formats::write::with_formula_guard;
use scanpath_io::recording::Recording;
use serde_json::json;

/// A recording's name or path, with the corrections that hold for it.
pub type Corrected = (String, Vec<Correction>);

fn time(seconds: f64) -> Time {
    Time::from_seconds(seconds).unwrap_or_default()
}

/// A table for `examples`. Columns that no row needs are left out.
pub fn examples_table<'a>(examples: impl Iterator<Item = &'a Example>) -> Vec<u8> {
    let number = |number: Option<f64>| number.map(|number| number.to_string()).unwrap_or_default();
    let row = |source: &str, spot: Spot, label: &str| {
        let [source, label] = [source, label].map(with_formula_guard);
        let none = String::new;
        match spot {
            Spot::At(at) => {
                [source, number(Some(at.x)), number(Some(at.y)), none(), none(), label, none(), none()]
            }
            Spot::When(time, place) => {
                let [x, y] = [0, 1].map(|axis| number(place.map(|place| place[axis])));
                [none(), none(), none(), source, number(Some(time.seconds())), label, x, y]
            }
        }
    };
    let row = |it: &Example| row(&it.path.to_string_lossy(), it.spot, it.label.as_deref().unwrap_or(NONE));
    let rows = Vec::from_iter(examples.map(row));
    let header = ["picture", "x", "y", "recording", "time", "label", "frame_x", "frame_y"].map(str::to_owned);
    let used =
        Vec::from_iter((0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())));
    let mut table = csv::Writer::from_writer(Vec::new());
    for row in [&header].into_iter().chain(&rows) {
        table.write_record(used.iter().map(|&column| &row[column])).expect("it writes to memory");
    }
    table.into_inner().expect("it writes to memory")
}

/// A table for `dataset build --labels`.
pub fn label_table(all: &[Corrected]) -> Option<Vec<u8>> {
    let row = |one: &Correction| match one.clone() {
        Correction::Caption { start, end, class, text, .. } => {
            Some(Row { span: time(start)..time(end), class, caption: text })
        }
        _ => None,
    };
    let lines = |(recording, corrections): &Corrected| {
        label_table::lines(recording, "", corrections.iter().filter_map(row).collect())
    };
    let lines = Vec::from_iter(all.iter().flat_map(lines));
    (!lines.is_empty()).then(|| [label_table::HEADER.as_bytes(), &lines].concat())
}

/// A file of areas, which also has those of the file `before`.
pub fn areas_file(corrections: &[Correction], before: Option<&Path>) -> Result<Option<String>> {
    let known = before.map(Areas::read).transpose()?;
    let mut file = None;
    for correction in corrections {
        let Correction::Area { name, is_ellipse, at, size, whole } = correction else { continue };
        let file = match &mut file {
            Some(file) => file,
            None => file.insert(YamlFile::open(before, &json!({ "version": 1, "size": whole }).to_string())?),
        };
        let corner = |share: f64| {
            let pixels = [0, 1].map(|axis| at[axis] + share * size[axis]);
            known.as_ref().map_or(pixels, |known| {
                known.pixel_at([0, 1].map(|axis| pixels[axis] / f64::from(whole[axis])))
            })
        };
        let (from, to) = (corner(0.0), corner(1.0));
        // Enough digits for a file whose areas are in fractions.
        let rounded = |pair: [f64; 2]| pair.map(|number| (number * 1e5).round() / 1e5);
        let size = rounded([0, 1].map(|axis| to[axis] - from[axis]));
        let area = match is_ellipse {
            true => json!({ "name": name, "ellipse": { "centre": rounded(corner(0.5)), "size": size } }),
            false => json!({ "name": name, "rectangle": { "at": rounded(from), "size": size } }),
        };
        file.add(&["areas"], &area.to_string())?;
    }
    Ok(file.as_ref().map(YamlFile::text))
}

/// The recording.yaml of `folder`, with the gaze's new place and the regions to redact.
pub fn manifest(corrections: &[Correction], folder: &Path) -> Result<Option<String>> {
    if !corrections.iter().any(|one| matches!(one, Correction::Gaze { .. } | Correction::Region { .. })) {
        return Ok(None);
    }
    let mut file = YamlFile::open(Recording::open(folder)?.manifest_file().as_deref(), "version: 1")?;
    let mut change = |op: &str, stream: &str, key: &str, yaml: String| {
        let section = if stream == op { vec![op] } else { vec!["streams", stream] };
        if stream != op {
            file.set(&["streams", stream, "op"], op)?;
        }
        let keys = [&section[..], &[key]].concat();
        if key == "redact" { file.add(&keys, &yaml) } else { file.set(&keys, &yaml) }
    };
    for correction in corrections {
        match correction {
            Correction::Region { stream, at, size, .. } => {
                change("video", stream, "redact", json!({ "at": at, "size": size }).to_string())?
            }
            Correction::Gaze { stream, offset, shift } => {
                offset
                    .iter()
                    .try_for_each(|offset| change("gaze", stream, "offset", format!("{offset}s")))?;
                shift
                    .iter()
                    .try_for_each(|shift| change("gaze", stream, "shift", json!(shift).to_string()))?;
            }
            _ => {}
        }
    }
    Ok(Some(file.text()))
}
