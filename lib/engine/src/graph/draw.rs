//! Pictures of a graph. Names hold only letters, digits and `_-/`, so none needs escaping.

use std::fmt::Write;

use layout::backends::svg::SVGWriter;
use layout::gv::{DotParser, GraphBuilder};

use super::model::{Graph, Node, Stream};
use crate::error::{Error, Result};

/// Laying out more takes long, and gives nothing that could be read.
const MOST_IN_SVG: usize = 150;

impl<T> Graph<T> {
    fn drawn_nodes(&self) -> impl Iterator<Item = (usize, &Node<T>)> {
        let nodes = self.nodes.iter().enumerate();
        nodes.filter(|(index, node)| !node.is_implicit || self.edges().any(|(from, ..)| from == *index))
    }

    /// The positions of each edge's writer and reader, and what to call it.
    fn edges(&self) -> impl Iterator<Item = (usize, usize, String)> {
        let label = |stream: &Stream| match stream.name.split_once('.') {
            Some((_, port)) => format!("{port}: {}", stream.kind),
            None => stream.kind.to_string(),
        };
        let readers = self.nodes.iter().enumerate();
        readers.flat_map(move |(to, node)| {
            node.inputs.iter().flatten().map(move |from| (from.node, to, label(from)))
        })
    }

    pub fn mermaid(&self) -> String {
        let mut text = "flowchart TD\n".to_owned();
        for (index, node) in self.drawn_nodes() {
            let _ = writeln!(text, "    n{index}[\"{}<br>({})\"]", node.name, node.operator);
        }
        for (from, to, label) in self.edges() {
            let _ = writeln!(text, "    n{from} -->|\"{label}\"| n{to}");
        }
        text
    }

    pub fn svg(&self) -> Result<String> {
        if self.drawn_nodes().count().max(self.edges().count()) > MOST_IN_SVG {
            return Err(Error::input(format!(
                "the limit for SVG is {MOST_IN_SVG} nodes or edges; draw it as Mermaid"
            )));
        }
        let mut dot = "digraph {\n".to_owned();
        for (index, node) in self.drawn_nodes() {
            let colour = match (node.inputs.is_empty(), node.outputs.is_empty()) {
                (true, _) => "#d9f2e3",
                (_, true) => "#fdebd0",
                _ => "#e1ecfb",
            };
            let name = &node.name;
            let kind = node.operator;
            let _ = writeln!(
                dot,
                "n{index} [shape=box, style=filled, fillcolor=\"{colour}\", label=\"{name}\n({kind})\"];"
            );
        }
        for (from, to, label) in self.edges() {
            let _ = writeln!(dot, "n{from} -> n{to} [label=\"{label}\"];");
        }
        let mut builder = GraphBuilder::new();
        let mut svg = SVGWriter::new();
        builder.visit_graph(&DotParser::new(&(dot + "}")).process().map_err(Error::failed)?);
        builder.get().do_it(false, false, false, &mut svg);
        Ok(svg.finalize())
    }
}
