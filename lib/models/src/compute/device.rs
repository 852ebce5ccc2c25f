//! Chooses where a run computes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::str::FromStr;
use std::sync::{Arc, Mutex};

use scanpath_engine::error::Result;
use scanpath_engine::locks::lock;

use super::cuda::{Gpu, Kernels};
use super::{Compute, Cpu, agreement};

/// A GPU stays open once it is, so that all runs share its stream, and no model outlives that.
static GPUS: Mutex<BTreeMap<usize, Arc<Kernels<Gpu>>>> = Mutex::new(BTreeMap::new());

/// The value of `--device`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "auto" => Some(Self::Auto),
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            other => other
                .strip_prefix("cuda:")
                .and_then(|index| index.parse::<u8>().ok())
                .map(|index| Self::Cuda(index.into())),
        }
        .ok_or("expected auto, cpu, cuda or cuda:N")
    }
}

impl std::fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
        }
    }
}

#[derive(Clone)]
pub struct Device {
    pub compute: Arc<dyn Compute>,
    /// The index of the GPU, if it is one.
    pub gpu: Option<usize>,
    /// The address of its CUDA stream, or 0.
    pub stream: usize,
    /// Whether the user asked for this very device, so that nothing may fall back to another.
    pub demanded: bool,
    /// What was chosen and why.
    pub description: String,
}

impl Device {
    pub fn open(choice: DeviceChoice) -> Result<Self> {
        let demanded = choice != DeviceChoice::Auto;
        let cpu = |why: String| {
            let description = format!("cpu ({}){why}", Cpu::instructions());
            Self { compute: Arc::new(Cpu), gpu: None, stream: 0, demanded, description }
        };
        let cuda = |index| -> Result<Self> {
            let kernels = match lock(&GPUS).entry(index) {
                Entry::Occupied(open) => open.get().clone(),
                Entry::Vacant(place) => {
                    let kernels = Kernels(Gpu::open(index)?);
                    agreement::trial(&kernels)
                        .map_err(|error| error.within("a trial of the kernels failed"))?;
                    place.insert(kernels.into()).clone()
                }
            };
            let description = format!("cuda:{index} ({})", kernels.0.name);
            Ok(Self { stream: kernels.0.stream(), compute: kernels, gpu: Some(index), demanded, description })
        };
        match choice {
            DeviceChoice::Cpu => Ok(cpu(String::new())),
            DeviceChoice::Cuda(index) => {
                cuda(index).map_err(|error| error.within(format_args!("cannot use cuda:{index}")))
            }
            DeviceChoice::Auto => Ok(cuda(0).unwrap_or_else(|error| cpu(format!(", since {error}")))),
        }
    }
}
