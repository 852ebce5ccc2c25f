//! Turns a graph and those that it includes into one flat list of nodes.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::GraphText;
use super::model::VERSION;
use super::overrides::Overrides;
use super::params::{self, Filling, Param, is_name};
use crate::config::{Data, Entry, FromValue, Keys, Place, Problems, Value, nearest};

/// The most nodes, counting those of included graphs and the nodes that include them.
const MAX_NODES: usize = 1000;
const MAX_DEPTH: usize = 16;
/// The most bytes of all files together, each counted as often as it is included.
const MAX_BYTES: usize = 8 << 20;
const EXAMPLE: &str = "{ version: 1, nodes: { video: { op: video } } }";

#[derive(Default)]
pub struct Expanded {
    pub nodes: Vec<ExpandedNode>,
    pub aliases: super::model::Aliases,
    /// The parameters of the outermost graph.
    pub params: Vec<Param>,
    pub texts: Vec<GraphText>,
}

pub struct ExpandedNode {
    /// The node under its full name, with the full names of the streams in its `in`.
    pub entry: Entry,
    /// False after a fault that has been reported.
    pub is_sound: bool,
    pub scope: Rc<Scope>,
}

/// What the names of streams mean in one file.
pub struct Scope {
    prefix: String,
    inputs: BTreeMap<String, Value>,
}

/// A node that is a graph.
struct Include<'a> {
    name: &'a str,
    keys: &'a [Entry],
    place: &'a Place,
    /// What the names of its nodes begin with.
    prefix: String,
}

/// What one file declares.
struct Header<'a> {
    params: Option<&'a [Entry]>,
    inputs: Vec<String>,
    output: Option<&'a Value>,
    nodes: &'a [Entry],
}

struct Expander<'p> {
    done: Expanded,
    overrides: Overrides,
    /// The stack of graphs that are being expanded. Each includes the next.
    open: Vec<GraphText>,
    names: HashMap<String, Place>,
    weight: usize,
    is_too_large: bool,
    problems: &'p mut Problems,
}

pub fn expand(graph: &GraphText, settings: &[String], problems: &mut Problems) -> Option<Expanded> {
    let root = Value::parse_placed(
        problems.add_file(&graph.name, &graph.text, graph.path.as_deref(), None),
        problems,
    )?;
    let overrides = Overrides::parse(settings, problems);
    let mut expander = Expander {
        done: Expanded::default(),
        overrides,
        open: Vec::new(),
        names: HashMap::new(),
        weight: 0,
        is_too_large: false,
        problems,
    };
    expander.graph(graph.clone(), &root, None)?;
    if expander.is_too_large {
        return None;
    }
    let Expander { done, overrides, names, .. } = expander;
    let mut names = Vec::from_iter(names.keys().map(String::as_str));
    names.sort_unstable();
    overrides.finish(&Vec::from_iter(done.params.iter().map(|param| param.name.as_str())), &names, problems);
    Some(done)
}

impl GraphText {
    /// Whether it is sound YAML that has no `nodes`, as a file of areas is.
    pub fn is_something_else(&self) -> bool {
        let root = Value::parse(&self.name, &self.text, &mut Problems::default());
        root.as_ref()
            .and_then(Value::entries)
            .is_some_and(|keys| keys.iter().all(|entry| entry.key != "nodes"))
    }

    /// The parameters that it declares, as far as they can be read.
    pub fn params(&self) -> Vec<Param> {
        let ignored_problems = &mut Problems::default();
        let root = Value::parse(&self.name, &self.text, ignored_problems);
        let declared = root.as_ref().and_then(|root| header(root, ignored_problems)?.params);
        params::bind(declared.unwrap_or_default(), |_| None, true, ignored_problems).0
    }
}

fn header<'a>(root: &'a Value, problems: &mut Problems) -> Option<Header<'a>> {
    let mut keys = Keys::of(root, "the graph".to_owned(), EXAMPLE, problems)?;
    if !keys.version(VERSION) {
        return None;
    }
    let params = keys.raw("params", "").map(Value::entries);
    if let Some(None) = params {
        keys.reject("params", "it maps names to parameters, as in `sigma: { default: 40px, help: ... }`");
    }
    let inputs = keys.optional("inputs", "").unwrap_or_default();
    let output = keys.raw("output", "");
    let nodes = keys.raw("nodes", "");
    keys.finish();
    let Some(nodes) = nodes.and_then(Value::entries).filter(|nodes| (1..=MAX_NODES).contains(&nodes.len()))
    else {
        let fault = format!("`nodes` must map from 1 to {MAX_NODES} names to nodes");
        problems.add(nodes.unwrap_or(root).place.problem(fault).help(format!("for example: {EXAMPLE}")));
        return None;
    };
    Some(Header { params: params.flatten(), inputs, output, nodes })
}

impl Scope {
    /// Gives the streams that `value` names their full names, and says whether it may name any.
    pub fn resolve(&self, value: &mut Value, problems: &mut Problems) -> bool {
        let is_remote = value.holds_remote();
        if is_remote {
            problems.add(value.place.problem("a parameter that clients can set cannot choose an input"));
        }
        self.rename(value);
        !is_remote
    }

    fn rename(&self, value: &mut Value) {
        match &mut value.data {
            Data::Text(name) => match self.inputs.get(name) {
                Some(outer) => {
                    let inner = std::mem::replace(value, outer.clone());
                    value.place.used_at(&inner.place);
                }
                None => name.insert_str(0, &self.prefix),
            },
            Data::List(items) => items.iter_mut().for_each(|item| self.rename(item)),
            Data::Map(entries) => entries.iter_mut().for_each(|entry| self.rename(&mut entry.value)),
            Data::Null => {}
        }
    }
}

impl Expander<'_> {
    fn graph(&mut self, graph: GraphText, root: &Value, include: Option<&Include>) -> Option<()> {
        let header = header(root, self.problems)?;
        let (values, inputs) = self.bind(&header, root, include)?;
        let prefix = include.map_or("", |include| &include.prefix);
        let scope = Rc::new(Scope { prefix: prefix.to_owned(), inputs });
        self.done.texts.push(graph.clone());
        self.open.push(graph);
        for written in header.nodes {
            let mut node = Entry { key: format!("{prefix}{}", written.key), ..written.clone() };
            if !self.claim_name(written, &node.key, &scope.inputs) {
                continue;
            }
            // Without `params`, a `$` is only a `$`.
            let mut filling = Filling { values: &values, weight: &mut self.weight, problems: self.problems };
            let mut is_sound = header.params.is_none() || filling.fill("", &mut node.value);
            if let Data::Map(keys) = &mut node.value.data
                && let Some(links) = keys.iter_mut().find(|entry| entry.key == "in")
            {
                is_sound &= scope.resolve(&mut links.value, self.problems);
            }
            self.overrides.apply(&mut node);
            match node.value.entries().filter(|keys| keys.iter().any(|entry| entry.key == "graph")) {
                Some(keys) => {
                    let is_included = is_sound && self.include(&node, keys, prefix).is_some();
                    if !is_included {
                        self.done.aliases.insert(node.key, None);
                    }
                }
                None => self.done.nodes.push(ExpandedNode { entry: node, is_sound, scope: scope.clone() }),
            }
        }
        self.open.pop();
        if let Some((include, output)) = include.zip(header.output) {
            let node = output.text().map(|stream| stream.split('.').next().unwrap_or(stream));
            if node.is_none_or(|node| !self.names.contains_key(&format!("{prefix}{node}"))) {
                let help =
                    nearest(node.unwrap_or_default(), header.nodes.iter().map(|node| node.key.as_str()));
                self.problems
                    .add(output.place.problem("`output` must name a stream of this graph").help(help));
                return None;
            }
            let stream = format!("{prefix}{output}");
            let stream = self.done.aliases.get(&stream).cloned().unwrap_or(Some(stream));
            self.done.aliases.insert(include.name.to_owned(), stream);
        }
        Some(())
    }

    /// The values of a graph's parameters, and the streams that its inputs stand for.
    fn bind(
        &mut self,
        header: &Header,
        root: &Value,
        include: Option<&Include>,
    ) -> Option<(params::Values, BTreeMap<String, Value>)> {
        let declared = header.params.unwrap_or_default();
        let Some(include) = include else {
            if !header.inputs.is_empty() {
                let problem =
                    root.place.problem("this graph has `inputs`, so it can only be a node of another");
                self.problems.add(problem.help("include it there with `NAME: { graph: FILE, in: ... }`"));
                return None;
            }
            let (params, values) =
                params::bind(declared, |name| self.overrides.take_param(name), true, self.problems);
            self.done.params = params;
            return Some((values, BTreeMap::new()));
        };
        let mut keys =
            Keys::new(include.keys, format!("node `{}`", include.name), include.place, self.problems);
        let [_, _, links] = ["graph", "flat", "in"].map(|key| keys.raw(key, ""));
        let given: HashMap<&str, _> =
            declared.iter().map(|param| (param.key.as_str(), keys.raw(&param.key, ""))).collect();
        keys.finish();
        let (_, values) = params::bind(declared, |name| given[name].cloned(), false, self.problems);
        Some((values, self.inputs(include, &header.inputs, links)?))
    }

    fn inputs(
        &mut self,
        include: &Include,
        names: &[String],
        links: Option<&Value>,
    ) -> Option<BTreeMap<String, Value>> {
        let given: BTreeMap<String, Value> = match links.map(|links| (links, links.entries())) {
            None => BTreeMap::new(),
            Some((_, Some(entries))) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.clone())).collect()
            }
            Some((link, None)) => [(names.first().cloned().unwrap_or_default(), link.clone())].into(),
        };
        if given.len() == names.len() && names.iter().all(|name| given.contains_key(name)) {
            return Some(given);
        }
        let ports = Vec::from_iter(names.iter().map(|name| format!("{name}: NODE"))).join(", ");
        let help = if names.is_empty() {
            "it has none; remove `in`".to_owned()
        } else {
            format!("write `in: {{ {ports} }}`")
        };
        let fault = format!("node `{}` does not give its graph the `inputs` that it has", include.name);
        self.problems.add(links.map_or(include.place, |links| &links.place).problem(fault).help(help));
        None
    }

    /// Says whether the node that was `written` can be called `name`.
    fn claim_name(&mut self, written: &Entry, name: &str, inputs: &BTreeMap<String, Value>) -> bool {
        if self.is_too_large {
            return false;
        }
        let own = &written.key;
        let place = &written.place;
        if !is_name(own) {
            self.problems.add(
                place.problem(format!("`{own}` cannot name a node")).help("use letters, digits, `_` and `-`"),
            );
        }
        let problem = if self.names.len() >= MAX_NODES {
            self.is_too_large = true;
            place.problem(format!(
                "with all that it includes, the graph is over the limit of {MAX_NODES} nodes"
            ))
        } else if inputs.contains_key(own) {
            place.problem(format!("`{own}` names both a node and one of the `inputs`")).help("rename one")
        } else if name == "scanpath/drops" {
            place.problem("run logs keep the name `scanpath/drops` for themselves").help("rename the node")
        } else if let Some(mut first) = self.names.insert(name.to_owned(), place.clone()) {
            first.used_at(place);
            first.problem(format!("two nodes are called `{name}`")).help("rename one, or do without `flat`")
        } else {
            return true;
        };
        self.problems.add(problem);
        false
    }

    fn include(&mut self, node: &Entry, keys: &[Entry], prefix: &str) -> Option<()> {
        let mut own = Keys::new(keys, format!("node `{}`", node.key), &node.place, self.problems);
        let name: String = own.required("graph", "it names a file, or a built-in graph")?;
        let folder = own.folder_of("graph");
        let value = own.raw("graph", "")?;
        let flat = own.raw("flat", "").map_or(Ok(false), |flat| match flat.is_remote {
            true => Err("a client cannot choose it".to_owned()),
            false => bool::from_value(flat),
        });
        let flat = flat.map_err(|fault| own.reject("flat", &fault)).ok()?;
        let graph = GraphText::included(&name, &folder)
            .map_err(|error| own.reject("graph", &error.to_string()))
            .ok()?;

        let bytes = self.done.texts.iter().chain([&graph]).map(|graph| graph.text.len()).sum::<usize>();
        let fault = if let Some(start) = self.open.iter().position(|other| other.is_same(&graph)) {
            let ring =
                Vec::from_iter(self.open[start..].iter().chain([&graph]).map(|graph| graph.name.as_str()));
            format!("the graphs include one another in a cycle: {}", ring.join(" → "))
        } else if self.open.len() >= MAX_DEPTH || bytes > MAX_BYTES {
            self.is_too_large = true;
            format!("too much is included: the limits are {MAX_DEPTH} levels and {} MiB", MAX_BYTES >> 20)
        } else {
            let text =
                self.problems.add_file(&graph.name, &graph.text, graph.path.as_deref(), Some(&value.place));
            let root = Value::parse_placed(text, self.problems)?;
            let prefix = if flat { prefix.to_owned() } else { format!("{}/", node.key) };
            return self.graph(
                graph,
                &root,
                Some(&Include { name: &node.key, keys, place: &node.place, prefix }),
            );
        };
        self.problems.add(value.place.problem(fault));
        None
    }
}
