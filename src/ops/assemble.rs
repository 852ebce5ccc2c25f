//! Turns a checked graph into the tasks of one run.

use super::{Context, Graph, Node};
use crate::engine::{self, Task};
use crate::error::Result;
use crate::graph::Stream;

impl From<&Stream> for engine::Stream {
    fn from(stream: &Stream) -> Self {
        Self { node: stream.node, port: stream.port }
    }
}

/// One task for each node, in the graph's order.
///
/// Inputs are opened first, so that a bad one is reported before a model is fetched, and outputs
/// last, so that a run that cannot start leaves the results of the one before it alone.
pub fn assemble(graph: &Graph, context: &mut Context) -> Result<Vec<Task>> {
    let mut order: Vec<(usize, &Node)> = graph.nodes.iter().enumerate().collect();
    order.sort_by_key(|(_, node)| {
        (node.writes.is_some(), !node.inputs.is_empty(), !node.op.sets_the_clock(), node.name != "video")
    });
    let (sources, rest) = order.split_at(order.partition_point(|(_, node)| node.inputs.is_empty()));
    let open = |&(index, node): &(usize, &Node), context: &mut Context| {
        let behaviour = node
            .op
            .open(node, context)
            .map_err(|error| error.within(format_args!("node `{}`", node.name)))?;
        let inputs = node.inputs.iter().map(|input| input.as_ref().map(Into::into)).collect();
        Ok((index, Task { name: node.name.clone(), behaviour, inputs, listed: true }))
    };
    let mut tasks = sources.iter().map(|node| open(node, context)).collect::<Result<Vec<_>>>()?;
    context.warn_of_unread_files();
    for node in &graph.nodes {
        node.writes
            .iter()
            .try_for_each(|path| context.guard_inputs(path))
            .map_err(|error| error.within(format_args!("node `{}`", node.name)))?;
    }
    for node in rest {
        tasks.push(open(node, context)?);
    }
    tasks.sort_by_key(|(index, _)| *index);
    Ok(tasks.into_iter().map(|(_, task)| task).collect())
}
