//! A JSON Schema of graphs, made from the same code that reads the keys.

use serde_json::{Map, Value, json};

use super::model::VERSION;
use super::{GraphText, InputPort, OpKind, Ports};
use crate::config::{self, KeyDoc, Problems, Shape};

const NAME: &str = r"^[^\s./$]+$";

fn shape(of: &Shape) -> Value {
    match of {
        Shape::Text | Shape::Prose => json!({ "type": ["string", "number"] }),
        Shape::Boolean => json!({ "enum": [true, false, "yes", "no"] }),
        Shape::Whole => json!({ "type": "integer", "minimum": 0 }),
        Shape::Number => json!({ "type": "number" }),
        Shape::Quantity(units) => {
            let pattern = format!(r"^[-+]?[0-9.]+([eE][-+]?[0-9]+)? *({})$", units.join("|"));
            json!({ "type": "string", "pattern": pattern })
        }
        Shape::Choice(names) => json!({ "enum": names }),
        Shape::List(item, None) => json!({ "type": "array", "items": or_param(shape(item)) }),
        Shape::List(item, Some(length)) => {
            json!({ "type": "array", "items": or_param(shape(item)), "minItems": length, "maxItems": length })
        }
        Shape::Mapping => json!({ "type": "object" }),
        Shape::Either(shapes) => json!({ "anyOf": Vec::from_iter(shapes.iter().map(shape)) }),
    }
}

fn or_param(schema: Value) -> Value {
    json!({ "anyOf": [schema, { "$ref": "#/definitions/parameter" }] })
}

/// The mapping that has `keys`, whose names begin with `prefix`.
fn mapping(keys: &[KeyDoc], prefix: &str) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for key in keys {
        let Some(name) = key.name.strip_prefix(prefix) else { continue };
        if let Some((section, _)) = name.split_once('.') {
            properties
                .entry(section)
                .or_insert_with(|| or_param(mapping(keys, &format!("{prefix}{section}."))));
            continue;
        }
        let mut schema = or_param(shape(&key.shape));
        schema["description"] = key.about.into();
        if let Some(default) =
            key.default.and_then(|text| config::Value::parse("", text, &mut Problems::default()))
        {
            schema["default"] = default.json();
        }
        if key.is_required {
            required.push(name);
        }
        properties.insert(name.to_owned(), schema);
    }
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn link(port: &InputPort) -> Value {
    let kind = if port.is_list { json!(["string", "array"]) } else { json!("string") };
    json!({ "type": kind, "description": port.describe() })
}

fn links(ports: &Ports) -> Value {
    if ports.repeats {
        return json!({ "type": ["string", "array", "object"], "description": "The streams that it reads." });
    }
    let named = ports.inputs.iter().map(|port| (port.name.to_owned(), link(port)));
    let required = Vec::from_iter(ports.inputs.iter().filter(|port| !port.is_optional).map(|port| port.name));
    json!({
        "description": "The stream that its first input reads, or one for each input.",
        "type": ["string", "object"],
        "properties": Map::from_iter(named),
        "required": required,
        "additionalProperties": false,
    })
}

fn operator<T>(kind: &OpKind<T>) -> Value {
    let (ports, keys) = kind.describe();
    let mut schema = mapping(&keys, "");
    schema["properties"]["op"] = json!({ "description": kind.about });
    if !ports.inputs.is_empty() {
        schema["properties"]["in"] = links(&ports);
        let required = schema["required"].as_array_mut().expect("it is a list");
        required.extend((!ports.inputs[0].is_optional).then(|| "in".into()));
    }
    for port in ports.inputs.iter().filter(|port| port.is_list) {
        schema["properties"][port.name] = link(port);
    }
    json!({ "if": { "properties": { "op": { "const": kind.name } }, "required": ["op"] }, "then": schema })
}

pub fn schema<T>(catalog: &[OpKind<T>]) -> Value {
    let names = Vec::from_iter(catalog.iter().map(|kind| kind.name));
    let node = json!({
        "type": "object",
        "properties": {
            "op": or_param(json!({ "enum": names, "description": "The operator." })),
            "graph": {
                "type": "string",
                "description": "Instead of `op`: a graph to include, from this file's folder, or a built-in \
                                one. Other keys set its parameters.",
                "examples": Vec::from_iter(GraphText::built_in_names()),
            },
        },
        "oneOf": [{ "required": ["op"] }, { "required": ["graph"] }],
        "if": { "required": ["graph"] },
        "then": { "properties": {
            "in": { "type": ["string", "object"], "description": "A stream for each of that graph's \
                `inputs`." },
            "flat": { "type": "boolean", "description": "Whether its nodes keep their own names, instead of \
                NODE/NAME." },
        } },
        "allOf": Vec::from_iter(catalog.iter().map(operator)),
    });
    let param = json!({
        "properties": {
            "default": { "description": "Without it, the parameter has to be set." },
            "help": { "type": "string" },
            "choices": { "type": "array", "description": "The only values that it may have." },
            "remote": { "type": "boolean", "description": "Whether gRPC clients may set it." },
        },
        "additionalProperties": false,
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "scanpath graph",
        "type": "object",
        "properties": {
            "version": { "type": "integer", "minimum": 1, "maximum": VERSION },
            "params": { "type": "object", "description": "What `$NAME` stands for, and `--set NAME=VALUE` \
                changes.", "additionalProperties": param },
            "inputs": {
                "type": "array",
                "items": { "type": "string" },
                "description": "The streams that a graph which includes this one gives it.",
            },
            "output": { "type": "string", "description": "The stream that this graph stands for when it is a \
                node." },
            "nodes": {
                "type": "object",
                "minProperties": 1,
                "propertyNames": { "pattern": NAME },
                "additionalProperties": node,
            },
        },
        "required": ["version", "nodes"],
        "additionalProperties": false,
        "definitions": { "parameter": { "type": ["string", "null"], "pattern": r"\$" } },
    })
}
