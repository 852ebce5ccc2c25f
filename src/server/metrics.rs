//! The page `/metrics`, for Prometheus. It is computed on request, so it costs a run nothing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use prometheus::{CounterVec, GaugeVec, Opts, Registry, Result, TEXT_FORMAT, TextEncoder};
use scanpath_models::package::shared;

use super::hub::Hub;
use super::lock;
use super::proto::{Run, RunState};
use super::run::ServedRun;

struct Page(Registry);

impl Page {
    /// Registers one metric: a counter if its name ends in `_total`, or else a gauge.
    fn add<'a, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        rows: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) -> Result<()> {
        let options = Opts::new(name, help).namespace("scanpath");
        if name.ends_with("_total") {
            let counters = CounterVec::new(options, &labels)?;
            rows.into_iter().for_each(|(labels, value)| counters.with_label_values(&labels).inc_by(value));
            self.0.register(Box::new(counters))
        } else {
            let gauges = GaugeVec::new(options, &labels)?;
            rows.into_iter().for_each(|(labels, value)| gauges.with_label_values(&labels).add(value));
            self.0.register(Box::new(gauges))
        }
    }

    fn runs(&self, runs: &[Run]) -> Result<()> {
        let count = |state| runs.iter().filter(|run| run.state() == state).count() as f64;
        self.add(
            "runs",
            "Runs that have not ended.",
            ["state"],
            [(["running"], count(RunState::Running)), (["paused"], count(RunState::Paused))],
        )?;
        self.add(
            "run_position_seconds",
            "How far in its recording a run has come.",
            ["run"],
            runs.iter().map(|run| ([&*run.id], run.position)),
        )?;

        let nodes =
            || runs.iter().flat_map(|run| run.nodes.iter().map(|node| ([&*run.id, &*node.name], node)));
        let labels = ["run", "node"];
        self.add(
            "node_received_total",
            "Messages that a node has read.",
            labels,
            nodes().map(|(at, node)| (at, node.received as f64)),
        )?;
        self.add(
            "node_sent_total",
            "Messages that a node has made.",
            labels,
            nodes().map(|(at, node)| (at, node.sent as f64)),
        )?;
        self.add(
            "node_busy_seconds_total",
            "The time that a node has worked.",
            labels,
            nodes().map(|(at, node)| (at, node.busy)),
        )?;
        let drops = nodes().flat_map(|([run, name], node)| {
            node.dropped.iter().map(move |(what, &count)| ([run, name, what], count as f64))
        });
        self.add("node_dropped_total", "What a node has left out.", ["run", "node", "what"], drops)?;

        let edges = || {
            runs.iter()
                .flat_map(|run| run.edges.iter().map(|edge| ([&*run.id, &*edge.writer, &*edge.reader], edge)))
        };
        let labels = ["run", "writer", "reader"];
        self.add(
            "edge_passed_total",
            "Messages read from an edge.",
            labels,
            edges().map(|(at, edge)| (at, edge.passed as f64)),
        )?;
        self.add(
            "edge_queued",
            "Messages that wait in an edge.",
            labels,
            edges().map(|(at, edge)| (at, edge.queued as f64)),
        )?;
        self.add(
            "edge_dropped_total",
            "Messages that were never read.",
            labels,
            edges().map(|(at, edge)| (at, edge.dropped as f64)),
        )
    }

    fn delays(&self, runs: &[Arc<ServedRun>]) -> Result<()> {
        let all = || runs.iter().flat_map(|run| run.delays().map(|delay| (&*run.id, delay)));
        self.add(
            "run_delay_seconds",
            "How long after its end a live run's latest frame was served.",
            ["run"],
            all().filter_map(|(run, (_, delay, is_main))| is_main.then_some(([run], delay))),
        )?;
        self.add(
            "stream_delay_seconds",
            "The same for the latest message of each stream.",
            ["run", "stream"],
            all().map(|(run, (stream, delay, _))| ([run, stream], delay)),
        )
    }

    fn subscribers(&self, hub: &Hub) -> Result<()> {
        let all = Vec::from_iter(
            lock(&hub.subscribers)
                .iter()
                .map(|(number, subscriber)| (number.to_string(), subscriber.clone())),
        );
        let each = || all.iter().map(|(number, one)| ([&*one.run, &*one.feed.name, number], one));
        let labels = ["run", "stream", "subscriber"];
        self.add("subscribers", "Open subscriptions.", [], [([], all.len() as f64)])?;
        self.add(
            "subscriber_sent_total",
            "Messages sent to a subscriber.",
            labels,
            each().map(|(at, one)| (at, one.sent.load(Relaxed) as f64)),
        )?;
        self.add(
            "subscriber_missed_total",
            "Messages in the gaps sent to a subscriber.",
            labels,
            each().map(|(at, one)| (at, one.missed.load(Relaxed) as f64)),
        )?;
        let lags = each()
            .map(|(at, one)| (at, one.feed.last_seq().saturating_sub(one.position.load(Relaxed)) as f64));
        self.add("subscriber_lag", "Messages that a subscriber has yet to be sent.", labels, lags)
    }
}

fn text(hub: &Hub) -> Result<String> {
    let page = Page(Registry::new());
    page.runs(&Vec::from_iter(hub.in_memory().iter().map(|run| run.describe())))?;
    page.delays(&hub.in_memory())?;
    page.subscribers(hub)?;
    page.add(
        "models_loaded",
        "Models in memory, however many runs use each.",
        [],
        [([], shared::loaded() as f64)],
    )?;
    TextEncoder::new().encode_to_string(&page.0.gather())
}

pub async fn page(State(hub): State<Arc<Hub>>) -> impl IntoResponse {
    let text = tokio::task::block_in_place(|| text(&hub));
    text.map(|text| ([(header::CONTENT_TYPE, TEXT_FORMAT)], text))
        .map_err(|cause| (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))
}
