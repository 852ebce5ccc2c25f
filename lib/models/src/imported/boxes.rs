//! Reads the boxes in the outputs of the DETR and YOLO families of detectors.

use scanpath_engine::data::Size;

use super::{Outputs, Port};
use crate::labels::vectors::softmax;
use crate::runtime::onnx::DataType;

/// Ultralytics' defaults: of two boxes of a class that overlap more than this, the less probable goes.
const MOST_OVERLAP: f32 = 0.7;
const MOST_BOXES: usize = 300;
/// A model that has removed its own duplicates gives no more rows than this.
const MOST_FINAL_ROWS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    pub class: usize,
    pub probability: f32,
    /// Left, top, right and bottom, in fractions of the model's input.
    pub edges: [f32; 4],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// `logits` and `pred_boxes`. DETR's logits end with "no object", and those of its successors do not.
    Queries { has_background: bool },
    /// YOLOv8 and later: a row for each of the centre's and size's four numbers, and then for each class.
    Columns,
    /// YOLOv5: rows of centre, size, objectness and the classes.
    Rows,
    /// Rows of two corners, score and class, as after `nms=True`.
    Final,
}

impl Format {
    /// The format of a model with these `outputs` for this many `classes`. `None` if a length that tells them
    /// apart is left open.
    pub fn of(outputs: &[Port], classes: usize) -> Result<Option<Self>, String> {
        let named = |name| outputs.iter().find(|port| port.name == name);
        let logits = named("pred_boxes").and(named("logits"));
        let found = match (logits.map(|port| &port.shape[..]), &outputs[0].shape[..]) {
            (Some([.., Some(width)]), _) if [classes, classes + 1].contains(width) => {
                Self::Queries { has_background: *width > classes }
            }
            (Some([.., None] | []), _) | (None, [] | [_, None, _] | [_, _, None]) => return Ok(None),
            (None, &[_, Some(..=MOST_FINAL_ROWS), Some(6)]) => Self::Final,
            (None, &[_, Some(rows), _]) if rows == 4 + classes => Self::Columns,
            (None, &[_, _, Some(width)]) if width == 5 + classes => Self::Rows,
            _ => {
                let all = Vec::from_iter(outputs.iter().map(Port::to_string)).join(", ");
                return Err(format!("{all} are not the outputs of a DETR or a YOLO with {classes} `labels`"));
            }
        };
        Ok(Some(found))
    }
}

fn around([x, y, width, height]: [f32; 4]) -> [f32; 4] {
    [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
}

fn likeliest(scores: impl Iterator<Item = f32>, edges: [f32; 4]) -> Option<Detection> {
    let (class, probability) = scores.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Detection { class, probability, edges })
}

/// Their intersection over their union.
fn overlap(a: [f32; 4], b: [f32; 4]) -> f32 {
    let area = |[left, top, right, bottom]: [f32; 4]| (right - left).max(0.0) * (bottom - top).max(0.0);
    let both = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    both / (area(a) + area(b) - both)
}

fn candidates(format: Format, outputs: &Outputs, classes: usize, size: Size) -> Vec<Detection> {
    let sides = [size.width as f32, size.height as f32];
    let in_fractions = |pixels: [f32; 4]| [0, 1, 2, 3].map(|index| pixels[index] / sides[index % 2]);
    let first_four = |row: &[f32]| [row[0], row[1], row[2], row[3]];
    let values = &outputs[0].1.values;
    match format {
        Format::Queries { has_background } => {
            let named =
                |name| outputs.iter().find(|(own, _)| own == name).map_or(&[][..], |(_, it)| &it.values);
            let queries = named("logits").chunks_exact(classes + usize::from(has_background));
            let read = |(logits, place): (&[f32], &[f32])| {
                let mut scores = logits.to_vec();
                match has_background {
                    true => softmax(&mut scores),
                    false => scores.iter_mut().for_each(|score| *score = 1.0 / (1.0 + (-*score).exp())),
                }
                likeliest(scores.into_iter().take(classes), around(first_four(place)))
            };
            queries.zip(named("pred_boxes").chunks_exact(4)).filter_map(read).collect()
        }
        Format::Columns => {
            let count = values.len() / (4 + classes);
            let read = |column| {
                let at = |row: usize| values[row * count + column];
                likeliest((4..4 + classes).map(at), in_fractions(around([0, 1, 2, 3].map(at))))
            };
            (0..count).filter_map(read).collect()
        }
        Format::Rows => {
            let read = |row: &[f32]| {
                likeliest(row[5..].iter().map(|score| score * row[4]), in_fractions(around(first_four(row))))
            };
            values.chunks_exact(5 + classes).filter_map(read).collect()
        }
        Format::Final => {
            let read = |row: &[f32]| Detection {
                class: row[5] as usize,
                probability: row[4],
                edges: in_fractions(first_four(row)),
            };
            values.chunks_exact(6).map(read).collect()
        }
    }
}

/// The boxes in one picture's `outputs` that are more probable than `threshold`, the likeliest first.
pub fn read(outputs: &Outputs, classes: usize, size: Size, threshold: f32) -> Result<Vec<Detection>, String> {
    let port = |(name, tensor): &(String, super::Tensor)| Port {
        name: name.clone(),
        element: DataType::Float,
        shape: [&1].into_iter().chain(&tensor.shape).copied().map(Some).collect(),
    };
    let format = Format::of(&Vec::from_iter(outputs.iter().map(port)), classes)?;
    let format = format.expect("all lengths are known");
    let mut found = candidates(format, outputs, classes, size);
    found.retain(|detection| detection.probability > threshold);
    found.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let has_duplicates = matches!(format, Format::Columns | Format::Rows);
    let mut kept = Vec::<Detection>::new();
    for new in found {
        if new.class >= classes {
            return Err(format!("it found the class {}, and there are {classes} `labels`", new.class));
        }
        let repeats =
            |old: &Detection| old.class == new.class && overlap(old.edges, new.edges) > MOST_OVERLAP;
        if kept.len() < MOST_BOXES && !(has_duplicates && kept.iter().any(repeats)) {
            kept.push(new);
        }
    }
    Ok(kept)
}
