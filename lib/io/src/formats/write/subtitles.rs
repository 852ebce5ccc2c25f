//! WebVTT and SubRip.

use std::io::{self, Write};

use scanpath_engine::data::{Message, Time};

use super::TextFormat;

#[derive(PartialEq)]
pub enum Subtitles {
    Vtt,
    Srt,
}

/// `HH:MM:SS.mmm`. Subtitles have no times before 0.
pub fn clock_time(time: Time) -> String {
    let millis = (time.since(Time::ZERO).as_micros() + 500) / 1000;
    format!(
        "{:02}:{:02}:{:02}.{:03}",
        millis / 3_600_000,
        millis / 60_000 % 60,
        millis / 1000 % 60,
        millis % 1000
    )
}

impl TextFormat for Subtitles {
    fn header(&mut self, is_last: bool, file: &mut Vec<u8>) -> io::Result<()> {
        file.write_all(if *self == Self::Vtt && !is_last { b"WEBVTT\n\n" } else { b"" })
    }

    fn message(&mut self, seq: u64, message: &Message, file: &mut Vec<u8>) -> io::Result<()> {
        let (start, end, text) = match message {
            Message::Caption(caption) => (caption.start, caption.end, &caption.text),
            Message::Word(word) => (word.start, word.end, &word.text),
            _ => unreachable!("the graph check lets nothing else in"),
        };
        let span = format!("{} --> {}", clock_time(start), clock_time(end));
        // An empty line would end the cue.
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let (span, text) = match self {
            Self::Vtt => (span, text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")),
            // SubRip has no escapes. An invisible word joiner keeps players from seeing tags.
            Self::Srt => (
                span.replace('.', ","),
                text.replace('<', "<\u{2060}").replace('{', "{\u{2060}").replace("-->", "--\u{2060}>"),
            ),
        };
        file.write_all(format!("{seq}\n{span}\n{text}\n\n").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use scanpath_engine::data::Caption;

    #[test]
    fn markup_in_a_caption_stays_text() {
        let caption = Caption::sample(3599, "<b>a</b> &\n\n--> b").into();
        let mut vtt = Vec::new();
        let mut srt = Vec::new();
        Subtitles::Vtt.header(false, &mut vtt).unwrap();
        Subtitles::Vtt.message(1, &caption, &mut vtt).unwrap();
        Subtitles::Srt.message(1, &caption, &mut srt).unwrap();
        assert_eq!(
            vtt,
            b"WEBVTT\n\n1\n00:59:59.000 --> 01:00:00.000\n&lt;b&gt;a&lt;/b&gt; &amp; --&gt; b\n\n"
        );
        let srt = String::from_utf8(srt).unwrap();
        assert!(!srt.contains("<b>"));
        assert_eq!(srt.matches("-->").count(), 1);
        assert_eq!(srt.replace('\u{2060}', ""), "1\n00:59:59,000 --> 01:00:00,000\n<b>a</b> & --> b\n\n");
    }
}
