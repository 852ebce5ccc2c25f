//! The keys that say which model a node runs, and where.

use super::endpoint::Endpoint;
use super::package::ModelName;
use crate::config::Keys;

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

    /// How many requests are worth having in flight. A model in this process takes every core, so a second
    /// one would only wait for it.
    pub fn requests(&self) -> usize {
        if let Self::Endpoint(endpoint) = self { endpoint.requests } else { 1 }
    }
}
