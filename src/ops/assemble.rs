//! Turns a checked graph into the tasks of one run.

use super::demand::Demands;
use super::{Context, Graph, Node};
use crate::engine::{self, Monitor, Options, Stop, Summary, Task};
use crate::error::{Error, Result};
use crate::graph::Stream;

impl From<&Stream> for engine::Stream {
    fn from(stream: &Stream) -> Self {
        Self { node: stream.node, port: stream.port }
    }
}

/// One task for each node, in the graph's order, and then the stages that stand before some of their inputs.
///
/// Inputs are opened first, so that a bad one is reported before a model is fetched, and outputs
/// last, so that a run that cannot start leaves the results of the one before it alone.
pub fn assemble(graph: &Graph, context: &mut Context) -> Result<Vec<Task>> {
    context.keeps_packets = graph.nodes.iter().any(|node| node.op.is_a_log());
    let mut order: Vec<(usize, &Node)> = graph.nodes.iter().enumerate().collect();
    order.sort_by_key(|(_, node)| {
        (node.writes.is_some(), !node.inputs.is_empty(), !node.op.sets_the_clock(), node.name != "video")
    });
    let named = |node: &Node, error: Error| error.within(format_args!("node `{}`", node.name));

    let (mut tasks, mut stages, mut is_guarded) = (Vec::new(), Vec::new(), false);
    for (index, node) in order {
        if node.writes.is_some() && !std::mem::replace(&mut is_guarded, true) {
            for writer in graph.nodes.iter().filter(|node| !node.op.is_a_log()) {
                writer
                    .writes
                    .iter()
                    .try_for_each(|path| context.guard_inputs(path))
                    .map_err(|error| named(writer, error))?;
            }
        }
        context.demands = Demands::on(graph, index, context.may_skip);
        let behaviour = node.op.open(node, context).map_err(|error| named(node, error))?;
        let mut inputs: Vec<Option<engine::Stream>> =
            node.inputs.iter().map(|input| input.as_ref().map(Into::into)).collect();
        for (port, input) in inputs.iter_mut().enumerate() {
            if let Some(stage) = node.op.stage(node, port, context).map_err(|error| named(node, error))? {
                let from = input.replace(engine::Stream { node: graph.nodes.len() + stages.len(), port: 0 });
                stages.push(Task::hidden(node.name.clone(), stage, from));
            }
        }
        let sheds = context.is_live() && node.op.sheds_when_live();
        tasks.push((index, Task { name: node.name.clone(), behaviour, inputs, listed: true, sheds }));
    }
    context.warn_of_unread_files();
    tasks.sort_by_key(|(index, _)| *index);
    Ok(tasks.into_iter().map(|(_, task)| task).chain(stages).collect())
}

/// Runs the tasks, and closes any run logs.
pub async fn execute(tasks: Vec<Task>, context: &mut Context, monitor: Monitor, stop: Stop) -> Summary {
    let mut summary = engine::run(tasks, Options { monitor, ..context.options() }, stop).await;
    if let Err(error) = context.logs.close()
        && summary.errors.is_empty()
    {
        summary.errors.push(error);
    }
    summary
}
