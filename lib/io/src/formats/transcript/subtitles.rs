//! Reads WebVTT and SubRip.

use scanpath_engine::data::{Time, Word};
use scanpath_engine::error::Result;

use super::cue::{Cue, MAX_WORDS, too_long};
use crate::formats::Tally;
use crate::formats::text::lines::Lines;
use crate::formats::text::times::clock_time;

const TIMES: &str = "a cue's times must be in order, as in `00:01:02.500 --> 00:01:04.000`";

pub fn read(mut lines: Lines, is_vtt: bool, tally: &mut Tally) -> Result<Vec<Word>> {
    let mut words = Vec::new();
    let mut cue = None::<Cue>;
    // A line that is the next cue's identifier if times follow it, and is otherwise spoken text.
    let mut undecided = None::<String>;
    let mut begins_block = true;
    let mut is_in_comment = false;
    let mut is_lone_number = false;
    while lines.advance()? {
        let line = lines.text()?.trim();
        if line.is_empty() {
            begins_block = true;
            is_in_comment = false;
            // A number can stand apart from its cue, as it does where line endings were doubled.
            if let Some((cue, said)) = cue.as_mut().zip(undecided.take_if(|_| !is_lone_number)) {
                add_marked_up(cue, &said);
            }
            continue;
        }
        if let Some((start, end)) = span_of(line).map_err(|fault| lines.fault(fault))? {
            let before = cue.replace(Cue::new(start, end, None));
            before.map_or(Ok(()), |cue| cue.finish(&mut words)).map_err(|fault| lines.fault(fault))?;
            undecided = None;
            is_in_comment = false;
        } else if lines.is_unfinished() && (begins_block || is_lone_number) && is_part_of_times(line) {
            tally.add("cut-row", "rows cut short at the end of the file");
            undecided = None;
        } else if let Some(cue) = &mut cue {
            if let Some(said) = undecided.take() {
                add_marked_up(cue, &said);
            }
            let first_word = line.split_whitespace().next().unwrap_or_default();
            is_in_comment |= is_vtt && begins_block && ["NOTE", "STYLE", "REGION"].contains(&first_word);
            let may_be_a_name = is_a_number(line) || (is_vtt && begins_block);
            match (is_in_comment, may_be_a_name) {
                (true, _) => {}
                (false, true) if begins_block || cue.word_count() > 0 => undecided = Some(line.to_owned()),
                (false, _) => add_marked_up(cue, line),
            }
            if cue.word_count() > MAX_WORDS {
                return Err(lines.fault(too_long()));
            }
        }
        is_lone_number = begins_block && is_a_number(line);
        begins_block = false;
    }
    if let Some(mut cue) = cue {
        if let Some(said) = undecided.filter(|_| !is_lone_number) {
            add_marked_up(&mut cue, &said);
        }
        cue.finish(&mut words).map_err(|fault| lines.fault(fault))?;
    }
    Ok(words)
}

fn is_a_number(line: &str) -> bool {
    line.parse::<u64>().is_ok()
}

fn is_part_of_times(line: &str) -> bool {
    line.chars().all(|letter| letter.is_ascii_digit() || ":.,-> ".contains(letter))
}

/// `None` for a line of text. Two times with anything but the arrow between them are a mistake, not text.
fn span_of(line: &str) -> Result<Option<(Time, Time)>, &'static str> {
    let Some((start, rest)) = line.split_once("-->") else {
        let parts = || line.split(|letter: char| !letter.is_ascii_digit() && !":.,".contains(letter));
        let is_exact = |part: &&str| part.contains(['.', ',']) && clock_time(part).is_some();
        let is_mistyped = !line.contains(char::is_alphabetic) && parts().filter(is_exact).count() == 2;
        return if is_mistyped && !line.contains('<') { Err(TIMES) } else { Ok(None) };
    };
    let span = clock_time(start).zip(rest.split_whitespace().next().and_then(clock_time));
    span.filter(|(start, end)| start <= end).map(Some).ok_or(TIMES)
}

/// Whether `<inside>` is markup, and not two signs with words between them, as in "<5 mm or >9 mm".
fn is_a_tag(inside: &str) -> bool {
    let name = inside.split([' ', '.']).next().unwrap_or_default();
    let is_named = name.trim_start_matches('/').starts_with(|first: char| first.is_ascii_alphabetic());
    clock_time(inside).is_some()
        || ["v", "lang"].contains(&name)
        || (is_named && (!inside.contains(' ') || inside.contains('=')))
}

fn add_marked_up(cue: &mut Cue, line: &str) {
    let mut pieces = line.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let Some((tag, after)) = piece.split_once('>').filter(|(inside, _)| is_a_tag(inside)) else {
            plain += &format!("<{piece}");
            continue;
        };
        let voice = tag.split_once(' ').filter(|(name, _)| *name == "v" || name.starts_with("v."));
        if voice.is_some() || tag == "/v" || clock_time(tag).is_some() {
            cue.add(&unescape(&std::mem::take(&mut plain)));
            match clock_time(tag) {
                Some(time) => cue.mark(time),
                None => cue.speaker = voice.map(|(_, name)| unescape(name.trim())),
            }
        }
        plain += after;
    }
    cue.add(&unescape(&plain));
}

fn unescape(text: &str) -> String {
    [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&nbsp;", " "),
        ("&#39;", "'"),
        ("&quot;", "\""),
        ("\u{2060}", ""),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}
