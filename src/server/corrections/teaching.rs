//! Gives a run the labels that people have corrected, as examples to learn from.

use std::path::Path;

use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices;
use scanpath_io::formats::Tally;
use scanpath_io::formats::study::corrections::Correction;
use scanpath_io::formats::study::examples::{self, Example, Spot};
use scanpath_io::recording::{Moments, Sources, is_usual};

use super::examples_table;
use crate::run::Plan;

/// The corrected labels of `recording` that a model can be shown, as rows for the recording called `name`.
pub fn moments_of(recording: &Path, name: &Path) -> Result<Vec<Example>> {
    let sources = notices::quietly(|| Sources::of(recording))?;
    let mut clocks = std::collections::HashMap::new();
    let mut labels = Vec::<(Time, &str)>::new();
    for correction in &sources.corrections.all {
        if let Correction::Label { stream, time, label, .. } = correction
            && is_usual(stream)
        {
            if !clocks.contains_key(stream) {
                clocks.insert(stream, sources.clock(stream)?);
            }
            labels.push((clocks[stream].recording_time(*time), label));
        }
    }
    if labels.is_empty() {
        return Ok(Vec::new());
    }
    let count = labels.len();
    let moments = Moments::open(recording, labels.iter().map(|(time, _)| *time));
    labels.retain(|(time, _)| {
        let seen = moments.as_ref().ok().and_then(|moments| moments.at(*time, None).ok());
        seen.is_some_and(|(picture, at)| picture.size().pixel_at(at).is_some())
    });
    if labels.len() < count {
        let unseen = count - labels.len();
        let text = format!(
            "{unseen} labels of {} are on no picture, so nothing is learnt from them",
            name.display()
        );
        notices::warn("not-seen", text);
    }
    let example = |(time, label): (Time, &str)| Example {
        path: name.to_owned(),
        name: name.to_string_lossy().into_owned(),
        spot: Spot::When(time, None),
        label: (!label.trim().is_empty()).then(|| label.into()),
        row: String::new(),
    };
    Ok(labels.into_iter().map(example).collect())
}

/// Has each node that can learn labels take `lessons` as examples, after any of its own.
pub fn teach(plan: &mut Plan, lessons: &[Example]) -> Result<()> {
    if lessons.iter().all(|lesson| lesson.label.is_none()) {
        return Ok(());
    }
    let folder = plan.request.out.join("corrections");
    for (index, node) in plan.check()?.nodes.iter().enumerate() {
        let Some(own) = &node.op.declaration.learns_from else { continue };
        let own =
            own.table.as_deref().map(|table| examples::read(table, &mut Tally::default())).transpose()?;
        let mut own = own.unwrap_or_default();
        own.iter_mut()
            .for_each(|example| example.path = std::path::absolute(&example.path).unwrap_or_default());
        let save = || {
            let path = std::path::absolute(folder.join(format!("examples-{index}.csv")))?;
            std::fs::create_dir_all(&folder)?;
            std::fs::write(&path, examples_table(own.iter().chain(lessons))).map(|()| path)
        };
        let path = save().map_err(|cause| Error::writing(&folder, cause))?;
        plan.overrides.push(format!("{}.examples={}", node.name, path.display()));
        plan.overrides.extend(["choices", "endpoint", "model"].map(|key| format!("{}.{key}=~", node.name)));
    }
    Ok(())
}
