//! The keys that say which model a node runs, and where.

use scanpath_engine::config::Keys;

use super::endpoint::Endpoint;
use super::package::ModelName;
use super::runtime::models_use_the_gpu;
use crate::compute::Device;

const GPU_REQUESTS: usize = 5;

pub enum ModelSource {
    /// It runs in this process.
    Package(ModelName),
    Endpoint(Endpoint),
}

impl ModelSource {
    /// Reads `model`, which `about` describes, and the keys of an endpoint.
    pub fn read(keys: &mut Keys, default: &'static str, about: &'static str) -> Self {
        if keys.has("endpoint") {
            let model = keys.optional("model", about);
            // The stand-in is never opened, since a fault has been reported.
            let stand_in = || Self::Package(ModelName::Folder(Default::default()));
            return Endpoint::read(keys, model).map_or_else(stand_in, Self::Endpoint);
        }
        let package = Self::Package(keys.or("model", default, about));
        Endpoint::read(keys, None);
        package
    }

    pub fn is_local(&self) -> bool {
        matches!(self, Self::Package(_))
    }

    /// How many requests are worth having in flight. A GPU runs the waiting ones as one batch, which adds too
    /// much latency for a live run. On a CPU a model takes every core, and its results must not depend on the
    /// batch.
    pub fn requests(&self, device: &Device, is_live: bool) -> usize {
        match self {
            Self::Endpoint(endpoint) => endpoint.requests,
            Self::Package(_) if models_use_the_gpu(device) && !is_live => GPU_REQUESTS,
            Self::Package(_) => 1,
        }
    }
}
