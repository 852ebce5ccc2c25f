//! Reads ELAN's annotation files (.eaf).

use std::collections::HashMap;

use roxmltree::{Document, Node};
use scanpath_engine::data::Time;
use scanpath_engine::error::{Error, Result};

use super::cue::Cue;
use super::tiers::Tier;
use crate::formats::text::lines::Text;

/// How many annotations may refer to one another in a chain.
const MOST_REFERENCES: usize = 32;

/// Where an annotation gets its times from: two time slots of its own, or those of the one that it refers to.
struct Timing<'a, 'text> {
    slots: HashMap<&'a str, Time>,
    annotations: HashMap<&'a str, Node<'a, 'text>>,
}

/// How many milliseconds into its first video, or else its first sound, the file's time 0 lies.
fn media_origin(document: &Document) -> f64 {
    let media = || document.descendants().filter(|node| node.has_tag_name("MEDIA_DESCRIPTOR"));
    let video =
        media().find(|node| node.attribute("MIME_TYPE").is_some_and(|kind| kind.starts_with("video")));
    video
        .or(media().next())
        .and_then(|node| node.attribute("TIME_ORIGIN")?.trim().parse().ok())
        .unwrap_or(0.0)
}

impl<'a, 'text> Timing<'a, 'text> {
    fn of(document: &'a Document<'text>) -> Self {
        let origin = media_origin(document);
        let slot = |node: Node<'a, 'text>| {
            let millis: f64 = node.attribute("TIME_VALUE")?.trim().parse().ok()?;
            node.attribute("TIME_SLOT_ID").zip(Time::from_seconds((origin + millis) / 1e3))
        };
        let annotation = |node: Node<'a, 'text>| Some((node.attribute("ANNOTATION_ID")?, node));
        Self {
            slots: document.descendants().filter_map(slot).collect(),
            annotations: document.descendants().filter_map(annotation).collect(),
        }
    }

    /// The ids of its two slots.
    fn slots_of(&self, annotation: Node<'a, 'text>) -> Option<[&'a str; 2]> {
        let referred = |node: &Node| self.annotations.get(node.attribute("ANNOTATION_REF")?).copied();
        let aligned = std::iter::successors(Some(annotation), referred).take(MOST_REFERENCES).last()?;
        Some([aligned.attribute("TIME_SLOT_REF1")?, aligned.attribute("TIME_SLOT_REF2")?])
    }

    /// Annotations that divide one other, or have slots with no time between them, make one cue.
    fn are_joined(&self, a: Node<'a, 'text>, b: Node<'a, 'text>) -> bool {
        let slots = self.slots_of(a).zip(self.slots_of(b));
        slots.is_some_and(|(a, b)| a == b || !self.slots.contains_key(a[1]))
    }

    fn cue(&self, run: &[Node<'a, 'text>], speaker: Option<&str>) -> Option<Cue> {
        let start = *self.slots.get(self.slots_of(*run.first()?)?[0])?;
        let end = *self.slots.get(self.slots_of(*run.last()?)?[1]).filter(|end| **end >= start)?;
        let mut cue = Cue::new(start, end, speaker.map(str::to_owned));
        let nodes = run.iter().flat_map(Node::descendants).filter(Node::is_text);
        for text in nodes.filter_map(|node| node.text()) {
            cue.add(text);
        }
        Some(cue)
    }
}

pub fn read(text: Text) -> Result<Vec<Tier>> {
    let path = text.path.clone();
    let xml = text.into_string()?;
    let at_line = |line: u32, fault: &str| Error::input(format!("{}:{line}: {fault}", path.display()));
    let document = Document::parse(&xml)
        .map_err(|cause| at_line(cause.pos().row, &format!("its XML is damaged: {cause}")))?;
    if !document.root_element().has_tag_name("ANNOTATION_DOCUMENT") {
        return Err(Error::in_file(&path, "it is XML, but no ELAN file"));
    }
    let timing = Timing::of(&document);
    let mut tiers = Vec::new();
    for tier in document.root_element().children().filter(|node| node.has_tag_name("TIER")) {
        let speaker = tier.attribute("PARTICIPANT").filter(|name| !name.is_empty());
        let annotations =
            Vec::from_iter(tier.descendants().filter(|node| node.has_attribute("ANNOTATION_ID")));
        let cues = annotations.chunk_by(|&a, &b| timing.are_joined(a, b)).map(|run| {
            let line = || document.text_pos_at(run[0].range().start).row;
            timing
                .cue(run, speaker)
                .ok_or_else(|| at_line(line(), "the annotation has no times; align it in ELAN"))
        });
        let name = tier.attribute("TIER_ID").unwrap_or_default().to_owned();
        tiers.push(Tier { name, cues: cues.collect::<Result<_>>()? });
    }
    Ok(tiers)
}
