//! Gives a run the corrections of its recording, as the same files that can be downloaded.

use std::path::PathBuf;

use super::{Corrected, areas_file, examples_table, manifest};
use crate::error::{Error, Result};
use crate::formats::{Tally, examples};
use crate::run::Plan;
use crate::server::provenance::{AREA_KEYS, areas_of};

/// Which corrections a run takes.
#[derive(Clone, Copy, PartialEq, Default, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Taken {
    #[default]
    None,
    /// Those of its own recording.
    Own,
    /// Also the labels of all other recordings, as examples.
    All,
}

/// `all` are by their recordings' paths, with the plan's own first.
pub fn apply(plan: &mut Plan, all: &[Corrected]) -> Result<()> {
    let (graph, own, folder) = (plan.check()?, &all[0].1, plan.request.out.join("corrections"));
    let save = |name: &str, bytes: &[u8]| -> Result<PathBuf> {
        let path = std::path::absolute(folder.join(name)).map_err(|cause| Error::writing(&folder, cause))?;
        let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, bytes));
        written.map(|()| path.clone()).map_err(|cause| Error::writing(&path, cause))
    };
    if let Some(recording) = &plan.request.recording {
        let text = manifest(own, recording)?;
        plan.request.manifest = text.map(|text| save("recording.yaml", text.as_bytes())).transpose()?;
    }
    if let Some(text) = areas_file(own, areas_of(&graph).map(|(path, _)| path))? {
        let path = save("areas.yaml", text.as_bytes())?;
        for node in &graph.nodes {
            let key = AREA_KEYS.iter().find(|(op, _)| *op == node.operator);
            plan.overrides.extend(key.map(|(_, key)| format!("{}.{key}={}", node.name, path.display())));
        }
    }
    for (index, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.operator == "label") {
        let before = node.reads.iter().find_map(|path| examples::read(path, &mut Tally::default()).ok());
        let Some(table) = examples_table(all, &before.unwrap_or_default()) else { continue };
        let path = save(&format!("examples-{index}.csv"), &table)?;
        plan.overrides.push(format!("{}.examples={}", node.name, path.display()));
        plan.overrides.extend(["choices", "endpoint", "model"].map(|key| format!("{}.{key}=~", node.name)));
    }
    Ok(())
}
