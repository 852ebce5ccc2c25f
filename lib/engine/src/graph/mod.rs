//! Reads and checks graphs. It knows nothing about running them.

mod cameras;
mod draw;
mod expand;
mod hiding;
mod model;
mod overrides;
mod params;
mod parse;
mod ports;
mod reference;
mod schema;
#[cfg(test)]
mod tests;
mod text;
mod wire;

pub use model::{Graph, Node, OpKind, Stream};
pub use params::{Param, ParamChange};
pub use parse::NOTICE_STREAMS;
pub use ports::{Carries, InputPort, OutputPort, Ports, added_fields};
pub use reference::reference;
pub use schema::schema;
pub use text::GraphText;

use crate::config::Problems;
use crate::error::Result;

impl<T> Graph<T> {
    /// Checks `graph` with the settings of `--set` applied. The error shows every fault.
    pub fn check(graph: &GraphText, overrides: &[String], catalog: &[OpKind<T>]) -> Result<Self> {
        let mut problems = Problems::default();
        let graph = expand::expand(graph, overrides, &mut problems).map(|expanded| {
            let expand::Expanded { nodes, aliases, params, texts } = expanded;
            let nodes = parse::nodes(&nodes, catalog, &mut problems);
            let named = nodes.iter().filter(|node| !node.is_implicit);
            let stored = named.map(|node| (node.name.clone(), node.public_keys.clone().into())).collect();
            let nodes = wire::connect(nodes, &aliases, &mut problems);
            Self { nodes, params, texts, settings: overrides.to_vec(), aliases, stored }
        });
        problems.into_result(graph)
    }
}
