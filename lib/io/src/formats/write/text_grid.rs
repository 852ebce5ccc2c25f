//! Praat's TextGrid, in its long form.

use std::io::{self, Write};
use std::time::Duration;

use scanpath_engine::data::Time;

use super::tier::{Annotation, Tier};

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\"").replace(char::is_control, " "))
}

/// Praat wants an interval for every moment, so the gaps get empty ones.
fn with_gaps(annotations: &[Annotation], from: Time, to: Time) -> Vec<(Time, Time, &str)> {
    let mut all = Vec::new();
    let mut reached = from;
    for Annotation { start, end, text } in annotations {
        all.extend([(reached, *start, ""), (*start, *end, text)]);
        reached = *end;
    }
    all.push((reached, to, ""));
    all.retain(|(start, end, _)| start < end);
    all
}

pub fn write(tiers: &[Tier], file: &mut Vec<u8>) -> io::Result<()> {
    let all = || tiers.iter().flat_map(|tier| &tier.annotations);
    let from = all().map(|annotation| annotation.start).fold(Time::ZERO, Time::min);
    let to = all().map(|annotation| annotation.end).fold(from + Duration::from_millis(1), Time::max);
    let span = |indent: usize, start: Time, end: Time| {
        format!("{0:indent$}xmin = {1} \n{0:indent$}xmax = {2} ", "", start.seconds(), end.seconds())
    };
    writeln!(file, "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n{}", span(0, from, to))?;
    writeln!(file, "tiers? <exists> \nsize = {} \nitem []: ", tiers.len())?;
    for (number, Tier { name, has_points, annotations, .. }) in (1..).zip(tiers) {
        let class = if *has_points { "TextTier" } else { "IntervalTier" };
        writeln!(file, "    item [{number}]:\n        class = \"{class}\" ")?;
        writeln!(file, "        name = {} \n{}", quoted(name), span(8, from, to))?;
        if *has_points {
            writeln!(file, "        points: size = {} ", annotations.len())?;
            for (number, point) in (1..).zip(annotations) {
                writeln!(
                    file,
                    "        points [{number}]:\n            number = {} ",
                    point.start.seconds()
                )?;
                writeln!(file, "            mark = {} ", quoted(&point.text))?;
            }
        } else {
            let intervals = with_gaps(annotations, from, to);
            writeln!(file, "        intervals: size = {} ", intervals.len())?;
            for (number, (start, end, text)) in (1..).zip(intervals) {
                writeln!(file, "        intervals [{number}]:\n{}", span(12, start, end))?;
                writeln!(file, "            text = {} ", quoted(text))?;
            }
        }
    }
    Ok(())
}
