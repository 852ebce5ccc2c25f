//! Runs the part of a graph that makes one stream, and hands that stream to an operator.

use std::collections::BTreeMap;

use super::{Context, Graph, Request, assemble};
use crate::engine::{self, Behaviour, Operator, Stop, Task};
use crate::error::{Error, Result};
use crate::graph::Stream;

/// What was left out, by what it was.
pub type Dropped = BTreeMap<String, u64>;

pub struct Extraction {
    graph: Graph,
    stream: Stream,
}

impl Extraction {
    pub fn new(graph: Graph, stream: &Stream) -> Self {
        let (graph, stream) = graph.upstream_of(stream);
        Self { graph, stream }
    }

    pub fn tasks(&self, context: &mut Context, sink: impl Operator + 'static) -> Result<Vec<Task>> {
        let mut tasks = assemble(&self.graph, context)?;
        if context.is_live() {
            return Err(Error::input("the graph has a live source; record it in a run log, and use that"));
        }
        tasks.push(Task::hidden(
            self.stream.name.clone(),
            Behaviour::operator(sink),
            [(&self.stream).into()],
        ));
        Ok(tasks)
    }

    pub async fn run(
        &self,
        request: Request,
        sink: impl Operator + 'static,
        dropped: &mut Dropped,
    ) -> Result<()> {
        let mut context = Context::new(request)?;
        let tasks = self.tasks(&mut context, sink)?;
        let summary = engine::run(tasks, context.options(), Stop::default()).await;
        for (what, count) in summary.rows.iter().flat_map(|row| &row.counts.dropped) {
            *dropped.entry((*what).to_owned()).or_default() += count;
        }
        summary.errors.into_iter().next().map_or(Ok(()), Err)
    }
}
