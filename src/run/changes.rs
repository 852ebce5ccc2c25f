//! Changes a running graph's parameters, each from a time on the recording clock.
//!
//! The graph is checked again with the new values. Each node whose keys then differ must have said that those
//! keys can change, and gets what it needs for them before the time is fixed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use scanpath_engine::config::nearest;
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::graph::{ParamChange, Stream};
use scanpath_engine::locks::lock;
use scanpath_engine::notices::{self, Notices};

use crate::operator::changing::{Prepared, Receiver};
use crate::operator::definition::{Graph, Node};
use crate::ops;

/// The most changes that may wait for their time in one node.
const MOST_WAITING: usize = 1000;
/// A client gets a change's time in seconds, which are exact to this.
const STEP: Duration = Duration::from_micros(1);

/// Why a change was not made.
pub enum Refusal {
    /// A name or a value is wrong.
    BadParameter(Error),
    /// This run cannot take it, or not at that time.
    CannotChange(Error),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let (Refusal::BadParameter(error) | Refusal::CannotChange(error)) = refusal;
        error
    }
}

fn cannot(why: String) -> Refusal {
    Refusal::CannotChange(Error::input(why))
}

struct State {
    /// The graph with all changes so far.
    graph: Graph,
    /// The time of the last of them.
    last: Time,
}

pub struct Changer {
    /// `None` until the first change, before which the run's own graph holds.
    state: Mutex<Option<State>>,
    text: scanpath_engine::graph::GraphText,
    settings: Vec<String>,
    /// What each node that runs can take, by the node's name.
    receivers: BTreeMap<String, Vec<Receiver>>,
    notices: Notices,
}

/// The keys whose values differ between two versions of a node.
fn changed_keys<'a>(old: &'a Node, new: &'a Node) -> impl Iterator<Item = &'a str> {
    let all = old.keys.keys().chain(new.keys.keys()).map(String::as_str);
    all.filter(|key| old.keys.get(*key) != new.keys.get(*key))
}

impl Changer {
    pub fn new(graph: &Graph, receivers: BTreeMap<String, Vec<Receiver>>, notices: Notices) -> Arc<Self> {
        let text = graph.texts[0].clone();
        Arc::new(Self { state: Mutex::default(), text, settings: graph.settings.clone(), receivers, notices })
    }

    /// `graph` with these `values` for its parameters.
    fn with<'a>(
        &self,
        graph: &Graph,
        values: impl IntoIterator<Item = (&'a String, &'a String)> + Clone,
    ) -> Result<Graph> {
        let is_replaced = |setting: &String| {
            let name = setting.split_once('=').map(|(name, _)| name.trim());
            values.clone().into_iter().any(|(changed, _)| Some(changed.as_str()) == name)
        };
        let mut settings = Vec::from_iter(graph.settings.iter().filter(|it| !is_replaced(it)).cloned());
        settings.extend(values.into_iter().map(|(name, value)| format!("{name}={value}")));
        ops::check(&self.text, &settings)
    }

    /// The receivers that must hear of the step from `old` to `new`, each with its node's new version. The
    /// error says why the step cannot be taken.
    fn affected<'a>(&'a self, old: &Graph, new: &'a Graph) -> Result<Vec<(&'a Receiver, &'a Node)>, String> {
        let names = |graph: &Graph| Vec::from_iter(graph.nodes.iter().map(|node| node.name.clone()));
        if names(old) != names(new) {
            return Err("the graph would have other nodes".to_owned());
        }
        let mut affected = Vec::new();
        for (old, new) in old.nodes.iter().zip(&new.nodes) {
            let Some(receivers) = self.receivers.get(&new.name) else { continue };
            let is_taken = |key: &&str| receivers.iter().any(|receiver| receiver.keys.contains(key));
            if let Some(key) = changed_keys(old, new).find(|key| !is_taken(key)) {
                return Err(format!("node `{}` reads its `{key}` only when it starts", new.name));
            }
            let columns = |node: &Node| Vec::from_iter(node.outputs.iter().flat_map(Stream::columns));
            if columns(old) != columns(new) {
                return Err(format!("the messages of node `{}` would have other fields", new.name));
            }
            let hears = |receiver: &&Receiver| changed_keys(old, new).any(|key| receiver.keys.contains(&key));
            affected.extend(receivers.iter().filter(hears).map(|receiver| (receiver, new)));
        }
        Ok(affected)
    }

    /// Names the one of `values` that is the cause of the `fault` of all together.
    fn blame(&self, old: &Graph, values: &BTreeMap<String, String>, fault: String) -> Refusal {
        let alone = |value @ (name, _): (&String, &String)| {
            Some((name.clone(), self.affected(old, &self.with(old, [value]).ok()?).err()?))
        };
        let all = || (Vec::from_iter(values.keys().cloned()).join("`, `"), fault);
        let (name, why) = values.iter().find_map(alone).unwrap_or_else(all);
        cannot(format!("`{name}` cannot change while the graph runs, since {why}; start another run"))
    }

    /// Gives the parameters their new `values` for all messages that start at `time` or later. Without one, that
    /// is as soon as it can be, and not before `now`. It blocks while the nodes' values are prepared.
    pub fn change(
        &self,
        values: &BTreeMap<String, String>,
        time: Option<Time>,
        now: impl FnOnce() -> Time,
    ) -> Result<ParamChange, Refusal> {
        let mut state = lock(&self.state);
        let state = match &mut *state {
            Some(state) => state,
            None => {
                let graph = ops::check(&self.text, &self.settings).map_err(Refusal::CannotChange)?;
                state.insert(State { graph, last: Time::MIN })
            }
        };
        let before = remote_values(&state.graph, values).map_err(Refusal::BadParameter)?;
        let graph = self.with(&state.graph, values).map_err(Refusal::BadParameter)?;
        let affected =
            self.affected(&state.graph, &graph).map_err(|fault| self.blame(&state.graph, values, fault))?;
        let prepare = |(receiver, node): &(&Receiver, &Node)| {
            let reporter = self.notices.reporter(Some(&node.name));
            let prepared = reporter.during(|| (receiver.prepare)(&*node.op.operator));
            prepared.map_err(|error| Refusal::BadParameter(reporter.name_in(error)))
        };
        let prepared = affected.iter().map(prepare).collect::<Result<Vec<Prepared>, _>>()?;

        // No node goes on while the time is chosen.
        let mut schedules = Vec::from_iter(affected.iter().map(|(receiver, _)| lock(&receiver.schedule)));
        if schedules.iter().any(|schedule| schedule.waiting.len() >= MOST_WAITING) {
            return Err(cannot(format!("the limit is {MOST_WAITING} changes that wait for their time")));
        }
        let reached = schedules.iter().filter_map(|schedule| schedule.reached).max();
        let soonest = reached.map_or(Time::MIN, |reached| reached + STEP);
        let time = time.unwrap_or_else(|| soonest.max(now()));
        if time < soonest {
            return Err(cannot(format!("the run has come to {soonest}; give a later `time`, or none")));
        } else if time < state.last {
            return Err(cannot(format!("a change is set for {}; give no earlier `time`", state.last)));
        }
        for (schedule, value) in schedules.iter_mut().zip(prepared) {
            schedule.waiting.push_back((time, value));
        }
        drop(schedules);
        let change = ParamChange { time: time.nanos(), values: values.clone(), before };
        self.notices.announce(&change);
        *state = State { graph, last: time };
        Ok(change)
    }

    /// Makes the `changes` of an earlier run again. One is left out unless it starts from this run's value.
    pub fn repeat(&self, graph: &Graph, changes: impl Iterator<Item = ParamChange>) -> Result<()> {
        let remote = graph.params.iter().filter(|param| param.remote);
        let mut current = BTreeMap::from_iter(remote.map(|param| (param.name.clone(), param.value.clone())));
        for ParamChange { time, mut values, before } in changes {
            values.retain(|name, _| {
                let is_alike = current.get(name) == before.get(name);
                if !is_alike && current.remove(name).is_some() {
                    let text =
                        format!("`{name}` changed in the logged run; this one has its own value throughout");
                    notices::note("params-changed", text);
                }
                is_alike
            });
            if values.is_empty() {
                continue;
            }
            self.change(&values, Some(Time::from_nanos(time)), || Time::MIN)?;
            let state = lock(&self.state);
            let changed = state.iter().flat_map(|state| &state.graph.params);
            let changed = changed.filter(|param| values.contains_key(&param.name));
            current.extend(changed.map(|param| (param.name.clone(), param.value.clone())));
        }
        Ok(())
    }
}

/// What the parameters that `values` names are in `graph`. It fails for one that clients cannot set.
fn remote_values(graph: &Graph, values: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
    let remote = || graph.params.iter().filter(|param| param.remote);
    let current = |name: &String| match remote().find(|param| param.name == *name) {
        Some(param) => Ok((name.clone(), param.value.clone())),
        None => {
            let help = nearest(name, remote().map(|param| param.name.as_str()));
            Err(Error::input(format!("the graph lets clients set no parameter `{name:.100}`; {help}")))
        }
    };
    if values.is_empty() {
        return Err(Error::input("`params` is empty"));
    }
    values.keys().map(current).collect()
}
