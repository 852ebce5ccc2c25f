//! ELAN's annotation format, version 3.0.

use std::io::{self, Write};
use std::path::PathBuf;

use scanpath_engine::data::Time;
use scanpath_engine::notices;

use super::tier::Tier;
use crate::formats::text::times::MILLISECOND;

/// The date is required. A fixed one keeps the bytes the same from run to run.
const OPENING: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="scanpath" DATE="1970-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
  <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">"#;
const CLOSING: &str = r#"  <LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="default-lt"
      TIME_ALIGNABLE="true" GRAPHIC_REFERENCES="false"/>
</ANNOTATION_DOCUMENT>"#;

/// The nearest span that ELAN can hold: whole milliseconds from 0 on, and at least one.
pub fn span(start: Time, end: Time) -> (Time, Time) {
    if start < Time::ZERO {
        notices::warn(
            "before-zero",
            "ELAN has no times before 0, so annotations that start earlier start at 0",
        );
    }
    let [start, end] = [start, end].map(|time| (time.nanos().max(0) + MILLISECOND / 2) / MILLISECOND);
    (Time::from_nanos(start * MILLISECOND), Time::from_nanos(end.max(start + 1) * MILLISECOND))
}

fn escaped(text: &str) -> String {
    let text =
        text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The video that ELAN opens with the tiers.
pub struct Media {
    /// From the root.
    pub path: PathBuf,
    /// The time in the file at which the recording clock is 0.
    pub origin: Time,
}

fn write_media(Media { path, origin }: &Media, file: &mut Vec<u8>) -> io::Result<()> {
    let url = escaped(&gstreamer::glib::filename_to_uri(path, None).map_err(io::Error::other)?);
    // ELAN falls back on this, which holds once the tiers have been put beside a copy of the video.
    let name = url.rsplit('/').next().unwrap_or_default();
    let is_mp4 = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mp4"));
    let kind = if is_mp4 { "video/mp4" } else { "video/*" };
    let origin = origin.nanos().max(0) / MILLISECOND;
    let places = format!(r#"MEDIA_URL="{url}" RELATIVE_MEDIA_URL="./{name}""#);
    writeln!(file, r#"    <MEDIA_DESCRIPTOR {places} MIME_TYPE="{kind}" TIME_ORIGIN="{origin}"/>"#)
}

pub fn write(tiers: &[Tier], media: Option<&Media>, file: &mut Vec<u8>) -> io::Result<()> {
    writeln!(file, "{OPENING}")?;
    media.map_or(Ok(()), |media| write_media(media, file))?;
    writeln!(file, "  </HEADER>\n  <TIME_ORDER>")?;
    let times = tiers.iter().flat_map(|tier| &tier.annotations).flat_map(|it| [it.start, it.end]);
    let mut slots = Vec::from_iter(times.zip(1..));
    slots.sort_unstable();
    for (time, slot) in slots {
        writeln!(
            file,
            r#"    <TIME_SLOT TIME_SLOT_ID="ts{slot}" TIME_VALUE="{}"/>"#,
            time.nanos() / MILLISECOND
        )?;
    }
    writeln!(file, "  </TIME_ORDER>")?;
    let mut numbers = 1..;
    for Tier { name, speaker, annotations, .. } in tiers {
        let speaker = speaker.as_deref().map(|name| format!(r#" PARTICIPANT="{}""#, escaped(name)));
        let name = escaped(name);
        let speaker = speaker.unwrap_or_default();
        writeln!(file, r#"  <TIER LINGUISTIC_TYPE_REF="default-lt" TIER_ID="{name}"{speaker}>"#)?;
        for (annotation, number) in annotations.iter().zip(&mut numbers) {
            let slots = format!(r#"TIME_SLOT_REF1="ts{}" TIME_SLOT_REF2="ts{}""#, 2 * number - 1, 2 * number);
            writeln!(file, r#"    <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{number}" {slots}>"#)?;
            writeln!(file, "      <ANNOTATION_VALUE>{}</ANNOTATION_VALUE>", escaped(&annotation.text))?;
            writeln!(file, "    </ALIGNABLE_ANNOTATION></ANNOTATION>")?;
        }
        writeln!(file, "  </TIER>")?;
    }
    writeln!(file, "{CLOSING}")
}
