//! A readable account of a recording, in Markdown: each caption heads the looks and utterances of its time.

use std::io::{self, Write};
use std::sync::Arc;

use scanpath_engine::data::{Message, Time, Word};

use super::{TextFormat, clock_time};
use crate::formats::transcript::utterances::{Utterance, utterances};

const MOST_MESSAGES: u64 = 1_000_000;

/// In the order in which lines with the same time are written.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Heading(String),
    Item(String),
}

/// An utterance is known only when it has ended, so all is written at the end.
#[derive(Default)]
pub struct Story {
    lines: Vec<(Time, Line)>,
    words: Vec<Arc<Word>>,
}

/// Keeps users' text from being read as Markdown or HTML.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for letter in
        Vec::from_iter(text.split_whitespace()).join(" ").chars().filter(|letter| !letter.is_control())
    {
        match letter {
            '<' => safe += "&lt;",
            '&' => safe += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '|' | '$' => safe.extend(['\\', letter]),
            _ => safe.push(letter),
        }
    }
    safe
}

/// As `1:02.5`, with hours if there are any.
fn short_time(time: Time) -> String {
    let whole = clock_time(time);
    let tenths = &whole[..whole.len() - 2];
    let minutes = tenths.strip_prefix("00:").unwrap_or(tenths);
    minutes.strip_prefix('0').unwrap_or(minutes).to_owned()
}

impl TextFormat for Story {
    fn message(&mut self, seq: u64, message: &Message, _: &mut Vec<u8>) -> io::Result<()> {
        if seq > MOST_MESSAGES {
            return Err(io::Error::other(format!("it is over the limit of {MOST_MESSAGES} messages")));
        }
        let [start, end] = [message.time(), message.end()];
        let line = match message {
            Message::Word(word) => {
                self.words.push(word.clone());
                return Ok(());
            }
            Message::Caption(caption) => Line::Heading(format!(
                "## {} to {}\n\n{}",
                short_time(start),
                short_time(end),
                escaped(&caption.text)
            )),
            Message::Event(event) => {
                let what = match event.label.as_ref().map(|label| label.text.as_deref()) {
                    Some(Some(label)) => format!("Looks at **{}**", escaped(label)),
                    Some(None) => "Looks elsewhere".to_owned(),
                    None => escaped(&event.kind),
                };
                let length = (start < end).then(|| format!(" for {:.1} s", end.since(start).as_secs_f64()));
                Line::Item(format!("{what}{}.", length.unwrap_or_default()))
            }
            _ => unreachable!("the graph check lets nothing else in"),
        };
        self.lines.push((start, line));
        Ok(())
    }

    fn header(&mut self, is_last: bool, file: &mut Vec<u8>) -> io::Result<()> {
        if !is_last {
            return writeln!(file, "# What was looked at, and what was said");
        }
        let said = utterances(self.words.iter().map(|word| &**word), |word| word.ends_utterance);
        for Utterance { start, speaker, text, .. } in said {
            let who = speaker.map_or("Someone".to_owned(), |speaker| escaped(&speaker));
            self.lines.push((start, Line::Item(format!("{who} says: “{}”", escaped(&text)))));
        }
        self.lines.sort();
        let mut is_in_a_list = false;
        for (time, line) in &self.lines {
            match line {
                Line::Heading(text) => writeln!(file, "\n{text}")?,
                Line::Item(text) => {
                    writeln!(file, "{}- {} {text}", if is_in_a_list { "" } else { "\n" }, short_time(*time))?
                }
            }
            is_in_a_list = matches!(line, Line::Item(_));
        }
        Ok(())
    }
}
