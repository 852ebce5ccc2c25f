//! Shares a machine's GPUs among the runs of a batch.

use std::sync::Arc;

use scanpath_cache::CudaBuild;
use scanpath_models::compute::cuda::Gpu;

use crate::operator::definition::Graph;

/// CUDA shows a process only the GPUs that this variable lists.
pub const VISIBLE: &str = "CUDA_VISIBLE_DEVICES";
const MOST_USUAL_JOBS: usize = 16;

pub struct Gpus {
    /// What [`VISIBLE`] calls each one that runs can be given. A run holds a copy of its GPU's name.
    names: Vec<Arc<str>>,
    run_models: bool,
}

impl Gpus {
    /// Those that `--device` asks for: with `auto` or `cuda`, all.
    pub fn of(device: &str, graph: &Graph) -> Self {
        let count = if ["auto", "cuda"].contains(&device) { Gpu::detect().unwrap_or(0) } else { 0 };
        let names = match std::env::var(VISIBLE) {
            Ok(listed) => listed.split(',').take(count).map(|name| name.trim().into()).collect(),
            Err(_) => (0..count).map(|index| index.to_string().into()).collect(),
        };
        let takes_models =
            device.starts_with("cuda") || (count > 0 && CudaBuild::fetched(Gpu::driver_major()).is_some());
        let has_model = graph.nodes.iter().any(|node| node.op.declaration.runs_a_model);
        Self { names, run_models: takes_models && has_model }
    }

    pub fn are_there(&self) -> bool {
        !self.names.is_empty()
    }

    /// How many recordings run at once, unless the user says. Each has its own copy of the models.
    pub fn usual_jobs(&self) -> usize {
        match self.run_models {
            true => self.names.len().max(1),
            false => std::thread::available_parallelism().map_or(1, usize::from).min(MOST_USUAL_JOBS),
        }
    }

    /// The one with the fewest runs. It counts as taken until the result is dropped.
    pub fn take(&self) -> Option<Arc<str>> {
        self.names.iter().min_by_key(|name| Arc::strong_count(name)).cloned()
    }
}

#[test]
fn each_gpu_that_runs_models_has_one_run_and_gets_the_next_when_that_ends() {
    let gpus = Gpus { names: ["4", "5", "7"].map(Arc::from).into(), run_models: true };
    let mut running = Vec::from_iter((0..gpus.usual_jobs()).filter_map(|_| gpus.take()));
    assert_eq!(running, gpus.names);
    drop(running.remove(1));
    assert_eq!(gpus.take().as_deref(), Some("5"));
}
