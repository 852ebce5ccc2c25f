use std::sync::Arc;

use scanpath_engine::data::{Attachment, Channel, Colour, Layout, Orientation, OwnedPixels};

use super::*;
use crate::operator::testing::run;

/// Each word lasts about 0.4 s, and they start half a second apart from 1 s on.
fn words(text: &str) -> Vec<Word> {
    let word = |(text, at): (&str, i64)| {
        Word::new(Time::from_millis(1000 + 500 * at)..Time::from_millis(1400 + 500 * at), text)
    };
    text.split(' ').zip(0..).map(word).collect()
}

fn redacted(keys: &str, text: &str) -> String {
    let out = run::<Redact>(keys, words(text).into_iter().map(|word| (0, word.into())));
    Vec::from_iter(out.emitted::<Arc<Word>>(0).iter().map(|word| word.text.clone())).join(" ")
}

#[test]
fn listed_names_go_however_they_are_written_or_heard() {
    let keys = "{ model: none, names: ['OKAFOR^Zoë', 'Philippa de Vries'] }";
    for (said, left) in [
        ("Hello Zoe, this is Okafor's heart.", "Hello [name], this is [name] heart."),
        ("thank you filipa and oka for", "thank you [name] and [name] [name]"),
        ("Mrs. Head has a head scan", "Mrs. [name] has a head scan"),
        ("do not miss the de novo view", "do not miss the de novo view"),
    ] {
        assert_eq!(redacted(keys, said), left);
    }
}

#[test]
fn dates_and_long_numbers_go_and_measurements_stay() {
    for (said, left) in [
        ("due on the 3rd of May, or 12/05/2027.", "due on the [date] [date] [date], or [date]."),
        ("in nineteen eighty four", "in [number] [number] [number]"),
        ("call 0770 090 0123 or jo@example.org", "call [number] [number] [number] or [name]"),
        ("file RX482913 postcode OX3 9DU", "file [number] postcode [number] [number]"),
        ("see you in October", "see you in [date]"),
    ] {
        assert_eq!(redacted("names: false", said), left);
    }
    for said in [
        "it is 32.45 mm at 20 weeks and 3 days, and 1250 grams",
        "you may see the four chambers at one hundred and forty five beats",
        "the second one is 175.2 by 48mm",
    ] {
        assert_eq!(redacted("names: false", said), said);
    }
}

#[test]
fn a_speaker_keeps_a_role_but_not_a_name() {
    let labels = ["Ann Lee", "Sonographer", "SPEAKER_01", "Bo", "Ann Lee"];
    let said = words("a b c d e").into_iter().zip(labels);
    let said = said.map(|(word, label)| (0, Word { speaker: Some(label.to_owned()), ..word }.into()));
    let left = run::<Redact>("model: none", said).emitted::<Arc<Word>>(0);
    let left = Vec::from_iter(left.iter().filter_map(|word| word.speaker.clone()));
    assert_eq!(left, ["person-1", "Sonographer", "SPEAKER_01", "person-2", "person-1"]);
}

/// The first and last milliseconds that are silent, in 5 s of sound with these words.
fn silence(words: Vec<Word>) -> (usize, usize) {
    let chunks = (0..50).map(|at| (0, Audio::new(Time::from_millis(100 * at), 1000, [1.0; 100]).into()));
    let keys = "{ in: { audio: a, words: w }, model: none, names: [Okafor] }";
    let out = run::<Redact>(keys, chunks.chain(words.into_iter().map(|word| (1, word.into()))));
    let samples = Vec::from_iter(out.emitted::<Audio>(0).iter().flat_map(|chunk| chunk.samples.to_vec()));
    assert_eq!(samples.len(), 5000);
    let is_silent = |sample: &f32| *sample == 0.0;
    samples.iter().position(is_silent).zip(samples.iter().rposition(is_silent)).unwrap()
}

#[test]
fn a_name_is_silenced_with_a_margin_and_a_subtitle_as_a_whole() {
    assert_eq!(silence(words("thank you Okafor very much")), (1800, 2699));
    assert_eq!(silence(words("thank you [name] very much")), (1800, 2699));
    let in_a_cue = |word: Word| Word { cue: Some(Time::from_millis(1000)..Time::from_millis(3400)), ..word };
    assert_eq!(silence(words("thank you Okafor very much").into_iter().map(in_a_cue).collect()), (800, 3699));
}

#[test]
fn a_cue_whose_last_words_never_come_is_silenced() {
    let in_a_cue = |word: Word| Word { cue: Some(Time::from_millis(1000)..Time::from_millis(9000)), ..word };
    assert_eq!(silence(words("thank you very").into_iter().map(in_a_cue).collect()), (800, 4999));
}

#[test]
fn a_cue_whose_first_words_never_came_is_silenced() {
    let in_a_cue = |word: Word| Word { cue: Some(Time::from_millis(-500)..Time::from_millis(2400)), ..word };
    assert_eq!(silence(words("thank you very").into_iter().map(in_a_cue).collect()), (0, 2699));
}

#[test]
fn a_unit_belongs_to_the_last_number_only() {
    for (said, left) in [
        ("born in 1987, 32 weeks", "born in [number], 32 weeks"),
        ("born in 87 and 32 weeks", "born in [number] and 32 weeks"),
        ("in 1987 32 weeks", "in [number] 32 weeks"),
        ("in nineteen eighty seven thirty two weeks", "in [number] [number] [number] thirty two weeks"),
        ("born 3 May 1987, 1250 grams", "born [date] [date] [date], 1250 grams"),
        ("since 1987 I'm told", "since [number] I'm told"),
        ("in 1987. Weeks went by", "in [number]. Weeks went by"),
        ("born in 1987 weeks early", "born in [number] weeks early"),
        ("born 3.1987", "born [date]"),
        ("born at thirty two weeks and 3 days", "born at thirty two weeks and 3 days"),
        ("born at 1987 grams", "born at 1987 grams"),
        ("about two thousand one hundred and fifty grams", "about two thousand one hundred and fifty grams"),
    ] {
        assert_eq!(redacted("names: false", said), left);
    }
}

#[test]
fn a_region_is_black_in_a_turned_and_cropped_picture_which_keeps_no_words() {
    use scanpath_models::compute::{Compute, Cpu};
    let channel = |plane, shift: u32| Channel {
        plane,
        offset: 0,
        step: 1,
        stride: [41, 21][shift as usize],
        shift: [shift; 2],
    };
    let channels = [channel(0, 0), channel(1, 1), channel(2, 1)];
    let layout = Layout { size: Size::new(41, 31), channels, colour: Colour::yuv(0.299, 0.114, false) };
    let pixels =
        OwnedPixels { layout, planes: vec![vec![235; 41 * 31], vec![128; 21 * 16], vec![128; 21 * 16]] };
    let turned = Picture::new(pixels, Orientation { mirror_x: true, mirror_y: false, transpose: true });
    let size = Size::new(20, 30);
    let mut frame = Frame { picture: turned.cropped(Rect { x: 11, y: 0, size }), ..Frame::sample(0, 0, 40) };
    let messages = words("Okafor").into_iter().map(Into::into).collect();
    frame.attach(Attachment::new("words", messages));

    let out = run::<Redact>("regions: [{ at: [5, 0], size: [99, 7] }]", [(0, frame.into())]);
    let frame = &out.emitted::<Arc<Frame>>(0)[0];
    for (at, pixel) in Cpu.rgb(&frame.picture, size).unwrap().chunks(3).enumerate() {
        assert_eq!(pixel, if at % 20 >= 5 && at / 20 < 7 { [0; 3] } else { [255; 3] }, "{at}");
    }
    assert_eq!(frame.attached("words").count(), 0);
}
