//! Turns a model's outputs into the fields of records.

use std::collections::BTreeMap;
use std::sync::Arc;

use scanpath_engine::config::read_text;
use scanpath_engine::data::{Place, Rect};
use scanpath_models::imported::boxes::{self, Detection, Format};
use scanpath_models::imported::{Outputs as ModelOutputs, Port, View, probabilities};
use serde_json::{Value, json};

use crate::operator::names::NameList;
use crate::operator::typed::*;

/// The most numbers in one record of plain values.
const MOST_VALUES: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Gives {
    Classes,
    Boxes,
    Values,
}

/// The model's `view` of a picture of this `size`, which shows this `place` in its camera's frame.
pub struct Seen {
    pub place: Place,
    pub size: Size,
    pub view: View,
}

#[derive(Clone)]
pub struct Reading {
    pub gives: Gives,
    /// If there are none, a class is called by its number.
    labels: Arc<[String]>,
    top: usize,
    threshold: f32,
}

fn fields(object: Value) -> Fields {
    if let Value::Object(fields) = object { fields } else { unreachable!("it is written as an object") }
}

/// The labels in the order of their classes.
fn labels_in(list: NameList) -> Result<Vec<String>, String> {
    #[derive(serde::Deserialize)]
    struct Config {
        id2label: BTreeMap<usize, String>,
    }
    let path = match list {
        NameList::Listed(labels) => return Ok(labels),
        NameList::InFile(path) => path,
    };
    let text = read_text(&path).map_err(|error| error.to_string())?;
    if !text.trim_start().starts_with('{') {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        return Ok(lines.map(str::to_owned).collect());
    }
    let Config { id2label } =
        serde_json::from_str(&text).map_err(|cause| format!("{}: {cause}", path.display()))?;
    match id2label.keys().enumerate().find(|(expected, class)| expected != *class) {
        Some((missing, _)) => Err(format!("{}: its `id2label` lacks the class {missing}", path.display())),
        None => Ok(id2label.into_values().collect()),
    }
}

impl Reading {
    /// `outputs` are the model's, if it could be read.
    pub fn read(keys: &mut Keys, outputs: Option<&[Port]>) -> Self {
        let about = "`classes` are records with `label` and `probability`. `boxes` add `left`, `top`, `width` and \
                     `height`. `values` have a field for each of the model's outputs.";
        let options = [("classes", Gives::Classes), ("boxes", Gives::Boxes), ("values", Gives::Values)];
        let gives = keys.choice("gives", &options, about);
        let about = "The classes' names in their order: a list, a file with one on each line, or the model's \
                     config.json from Hugging Face.";
        let labels = keys.optional("labels", about).map(labels_in).transpose();
        let labels = labels.map_err(|fault| keys.reject("labels", &fault));
        let top = keys.or::<u32>("top", "1", "How many classes are given, the likeliest first.") as usize;
        if top == 0 {
            keys.reject("top", "it must be at least 1");
        }
        let threshold: f64 = keys.or("threshold", "0.5", "The probability that a box must be over.");
        if !(0.0..1.0).contains(&threshold) {
            keys.reject("threshold", "it must be at least 0, and under 1");
        }
        let unused: &[&str] = match gives {
            Gives::Classes => &["threshold"],
            Gives::Boxes => &["top"],
            Gives::Values => &["threshold", "top", "labels"],
        };
        for key in Vec::from_iter(unused.iter().filter(|key| keys.has(key))) {
            keys.reject(key, "it has no effect on what the node `gives`");
        }
        let is_readable = labels.is_ok();
        let labels = labels.ok().flatten().unwrap_or_default().into();
        let reading = Self { gives, labels, top, threshold: threshold as f32 };
        if let Some(Err(fault)) = outputs.filter(|_| is_readable).map(|outputs| reading.check(outputs)) {
            keys.reject(if keys.has("labels") { "labels" } else { "gives" }, &fault);
        }
        reading
    }

    fn check(&self, outputs: &[Port]) -> Result<(), String> {
        match self.gives {
            Gives::Classes => self.check_classes(outputs[0].shape.get(1..).unwrap_or_default(), &outputs[0]),
            Gives::Boxes if self.labels.is_empty() => Err("boxes need `labels`".to_owned()),
            Gives::Boxes => Format::of(outputs, self.labels.len()).map(drop),
            Gives::Values => Ok(()),
        }
    }

    /// `shape` is that of one picture's part of the `output`.
    fn check_classes(&self, shape: &[Option<usize>], output: &dyn std::fmt::Display) -> Result<(), String> {
        let count = self.labels.len();
        match Vec::from_iter(shape.iter().filter(|&&length| length != Some(1)))[..] {
            [&Some(classes)] if count != classes && count > 0 => Err(format!(
                "there are {count} labels, and the model's output {output} has {classes} classes"
            )),
            [_] => Ok(()),
            [] if shape.is_empty() => Ok(()),
            _ => Err(format!("the model's output {output} is no score for each class; set `gives`")),
        }
    }

    fn label(&self, class: usize) -> String {
        self.labels.get(class).cloned().unwrap_or_else(|| class.to_string())
    }

    /// The likeliest classes by the mean probabilities of all `results`.
    fn classes(&self, results: &[ModelOutputs]) -> Result<Vec<Fields>, String> {
        let mut means = Vec::new();
        for (name, scores) in results.iter().map(|outputs| &outputs[0]) {
            let shape = Vec::from_iter([1].iter().chain(&scores.shape).copied().map(Some));
            self.check_classes(&shape, &format_args!("`{name}`"))?;
            means.resize(scores.values.len(), 0.0);
            for (mean, probability) in means.iter_mut().zip(probabilities(&scores.values)) {
                *mean += probability / results.len() as f32;
            }
        }
        let mut ranked = Vec::from_iter(means.into_iter().enumerate());
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let row =
            |(class, probability)| fields(json!({ "label": self.label(class), "probability": probability }));
        Ok(ranked.into_iter().take(self.top).map(row).collect())
    }

    /// `found` in fractions of the camera's whole frame, cut to the part that the model saw.
    fn box_of(&self, found: &Detection, seen: &Seen, input: Size) -> Fields {
        let Seen { place: shown, size, view: View { part, place } } = seen;
        let sides = |size: Size| [size.width, size.height].map(f64::from);
        let corner = |rect: Rect| [rect.x, rect.y].map(f64::from);
        let [left, top, right, bottom] = [0, 1, 2, 3].map(|edge| {
            let axis = edge % 2;
            let in_input = f64::from(found.edges[edge]) * sides(input)[axis];
            let share = ((in_input - corner(*place)[axis]) / sides(place.size)[axis]).clamp(0.0, 1.0);
            let in_picture = corner(*part)[axis] + share * sides(part.size)[axis];
            let in_part = in_picture / sides(*size)[axis] * sides(shown.part.size)[axis];
            (corner(shown.part)[axis] + in_part) / sides(shown.frame)[axis]
        });
        fields(json!({
            "label": self.label(found.class), "probability": found.probability,
            "left": left, "top": top, "width": right - left, "height": bottom - top,
        }))
    }

    /// The records of one subject, from the `results` of its samples. It has one even if nothing was found.
    pub fn rows(
        &self,
        results: &[ModelOutputs],
        seen: Option<&Seen>,
        input: Size,
    ) -> Result<Vec<Fields>, String> {
        let rows = match (self.gives, seen) {
            (_, None) => Vec::new(),
            (Gives::Classes, _) => self.classes(results)?,
            (Gives::Values, _) => vec![values(results)?],
            (Gives::Boxes, Some(seen)) => {
                let found = boxes::read(&results[0], self.labels.len(), input, self.threshold)?;
                found.iter().map(|found| self.box_of(found, seen, input)).collect()
            }
        };
        let names: &[&str] = match self.gives {
            Gives::Classes => &["label", "probability"],
            Gives::Boxes => &["label", "probability", "left", "top", "width", "height"],
            Gives::Values => &[],
        };
        let nothing = || names.iter().map(|&name| (name.to_owned(), Value::Null)).collect();
        Ok(if rows.is_empty() { vec![nothing()] } else { rows })
    }
}

/// A field for each output: a number or a flat list, and for several `results` a list of those.
fn values(results: &[ModelOutputs]) -> Result<Fields, String> {
    let count: usize = results.iter().flatten().map(|(_, tensor)| tensor.values.len()).sum();
    if count > MOST_VALUES {
        return Err(format!("the model gives {count} values at once, and the limit is {MOST_VALUES}"));
    }
    let unwrapped = |mut all: Vec<Value>| if all.len() == 1 { all.remove(0) } else { all.into() };
    let field = |(index, (name, _)): (usize, &(String, Tensor))| {
        let of =
            |outputs: &ModelOutputs| unwrapped(outputs[index].1.values.iter().map(|&it| it.into()).collect());
        (name.clone(), unwrapped(results.iter().map(of).collect()))
    };
    Ok(results[0].iter().enumerate().map(field).collect())
}
