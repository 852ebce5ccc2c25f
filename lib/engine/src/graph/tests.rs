use super::*;
use crate::config::Keys;
use crate::data::Kind;

fn ports(inputs: Vec<InputPort>, kind: Kind) -> (Ports, ()) {
    (Ports { inputs, outputs: vec![OutputPort { name: None, kind }], ..Ports::default() }, ())
}

fn frames() -> InputPort {
    InputPort::new("frames", &[Kind::Frames])
}

fn check(nodes: &str) -> Result<Graph<()>> {
    let kind = |name, configure: fn(&mut Keys) -> (Ports, ())| OpKind { name, about: "", configure };
    let catalog = [
        kind("camera", |_| (Ports { has_own_input: true, ..ports(Vec::new(), Kind::Frames).0 }, ())),
        kind("eye", |_| (Ports { names_a_camera: true, ..ports(Vec::new(), Kind::Gaze).0 }, ())),
        kind("notices", |_| ports(Vec::new(), Kind::Notices)),
        kind("map", |_| ports(vec![frames().needs(Carries::GAZE)], Kind::Frames)),
        kind("join", |_| {
            let gaze = InputPort::new("gaze", &[Kind::Gaze]).optional().gives(Carries::GAZE);
            ports(vec![frames(), gaze, InputPort::new("views", &[Kind::Frames]).list()], Kind::Frames)
        }),
    ];
    let text = format!("version: 1\nnodes: {{ a: {{ op: camera }}, b: {{ op: camera }}, {nodes} }}");
    Graph::check(&GraphText { name: "graph".to_owned(), text, path: None }, &[], &catalog)
}

fn node<'a>(graph: &'a Graph<()>, name: &str) -> &'a Node<()> {
    graph.nodes.iter().find(|node| node.name == name).unwrap()
}

#[test]
fn each_node_comes_after_what_it_reads_whatever_the_order_in_the_file() {
    let names = |nodes: &str| Vec::from_iter(check(nodes).unwrap().nodes.into_iter().map(|node| node.name));
    let first = "c: { op: join, in: z }";
    let second = "z: { op: join, in: b }";
    assert_eq!(names(&format!("{first}, {second}")), ["a", "b", "z", "c", "notices"]);
    assert_eq!(names(&format!("{second}, {first}")), ["a", "b", "z", "c", "notices"]);
}

#[test]
fn gaze_belongs_to_the_camera_that_it_names_or_is_aligned_with() {
    let graph =
        check("e: { op: eye }, f: { op: eye, video: j }, j: { op: join, in: { frames: b, gaze: e } }")
            .unwrap();
    assert_eq!(node(&graph, "e").aligned_with, ["b"]);
    assert_eq!(node(&graph, "f").camera.as_deref(), Some("b"));
}

#[test]
fn a_list_of_streams_can_stand_in_or_beside_in() {
    for join in ["in: { frames: a, views: [b, a] }", "in: a, views: [b, a]"] {
        let graph = check(&format!("j: {{ op: join, {join} }}")).unwrap();
        let links =
            Vec::from_iter(node(&graph, "j").links().map(|(input, stream)| (input, stream.name.as_str())));
        assert_eq!(links, [("frames", "a"), ("views", "b"), ("views", "a")]);
    }
}

#[test]
fn a_stream_needs_only_the_nodes_before_it() {
    let graph = check("j: { op: join, in: b }").unwrap();
    assert_eq!(graph.needed_for(graph.stream("j").unwrap()), [false, true, true, false]);
}

#[test]
fn a_node_called_notices_keeps_its_name() {
    let graph = check("notices: { op: join, in: a }").unwrap();
    assert_eq!(NOTICE_STREAMS.map(|name| graph.stream(name).unwrap().kind), [Kind::Frames, Kind::Notices]);
}

#[test]
fn each_fault_is_named_and_all_are_shown_at_once() {
    let cases = [
        ("c: { op: join, in: d }, d: { op: join, in: c }", "has a cycle"),
        ("e: { op: eye }", "could be in the pixels of `a` or of `b`"),
        ("f: { op: eye, video: f }", "must name a camera's node"),
        ("g: { op: map, in: a }", "needs frames that carry gaze"),
        ("h: { op: join, in: notices }", "takes frames here, but `notices` gives notices"),
        ("i: { op: join, in: a, views: [b, b] }", "is given `b` twice"),
        ("j: { op: join }", "needs its input `frames`"),
        ("k: { op: join, in: nowhere }", "unknown input stream"),
    ];
    let together = check(&cases.map(|(nodes, _)| nodes).join(", ")).err().unwrap().to_string();
    for (nodes, fault) in cases {
        assert!(check(nodes).err().unwrap().to_string().contains(fault), "{nodes}");
        assert!(together.contains(fault), "{fault}");
    }
}
