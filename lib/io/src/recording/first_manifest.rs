//! A first recording.yaml, which says what was found and shows the keys that may be needed.

use std::path::Path;

use scanpath_engine::data::Level;
use scanpath_engine::error::{Error, Result};
use scanpath_engine::notices::Notices;
use serde_json::Value;

use super::Recording;
use super::inspect::inspect;

/// For each stream, keys with an example and when to use them.
const HINTS: [(&str, &[(&str, &str)]); 5] = [
    (
        "video",
        &[
            ("crop: { at: [0, 0], size: SIZE }", "Keeps only this part, as of a scanner's screen."),
            ("scan: true", "Has the text on a scanner's screen covered in all that is written or served."),
            (
                "redact: [{ at: [0, 0], size: [100, 20] }]",
                "Makes these parts black, such as a patient's name.",
            ),
        ],
    ),
    (
        "gaze",
        &[
            ("offset: 250ms", "Added to its times, if it began later than the video."),
            ("shift: [4, -3]", "Added to its positions, in the frame's pixels, to correct a constant error."),
            (
                "screen: { size: [1920, 1080], width: 53cm, height: 30cm, distance: 60cm }",
                "For a tracker under a screen whose file does not tell it: angles in degrees need this.",
            ),
            (
                "video_on_screen: { at: [0, 0], size: SIZE }",
                "Where the video stood, if it did not fill that screen.",
            ),
            (
                "camera: { field_of_view: 103deg }",
                "For glasses whose folder does not tell it: angles, and following the head, need this.",
            ),
        ],
    ),
    ("audio", &[("offset: 90ms", "Added to its times. `scanpath sync` measures it.")]),
    ("transcript", &[("offset: 90ms", "Added to its times.")]),
    (
        "signal",
        &[("offset: 90ms", "Added to its times."), ("units: { time: ms }", "If its times are not seconds.")],
    ),
];

fn comment(indent: &str, text: &str) -> String {
    text.split(char::is_control).map(|line| format!("{indent}# {line}\n")).collect()
}

/// What `inspect` found of a stream, in a line.
fn summary(stream: &Value) -> String {
    let number = |key: &str| stream[key].as_f64();
    let parts = [
        stream["format"].as_str().map(str::to_owned),
        number("width").zip(number("height")).map(|(width, height)| format!("{width} × {height}")),
        number("mean_rate").map(|rate| format!("{rate:.1} Hz")),
        number("start").zip(number("end")).map(|(start, end)| format!("from {start:.2} s to {end:.2} s")),
        number("frames_with_gaze").map(|share| format!("on {:.0} % of the frames", 100.0 * share)),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

/// As it is written, the file changes nothing about how the recording is read.
pub fn describe(folder: &Path) -> Result<String> {
    let recording = Recording::open(folder)?;
    let notices = Notices::default();
    if let Some(path) = recording.manifest_file() {
        return Err(Error::in_file(&path, "it is there already; edit it, or move it away"));
    } else if recording.streams().is_empty() {
        return Err(Error::in_file(folder, "it holds no video, gaze, sound, transcript or signal"));
    }
    let summed = notices.summed();
    let found = notices.reporter(None).during(|| inspect(folder));
    let mut text =
        comment("", "What this recording's files do not say of themselves. To use a key, take away its `#`.");
    let warnings =
        summed.take().into_iter().filter(|notice| notice.level == Level::Warning).map(|notice| notice.text);
    text.extend(
        warnings
            .chain(found.as_ref().err().map(Error::to_string))
            .map(|fault| comment("", &format!("To see to: {fault}"))),
    );
    text += "version: 1\n";
    let found = found.unwrap_or_default();
    let size = found.iter().find(|stream| stream["width"].is_number());
    let size =
        size.map_or("[1280, 720]".to_owned(), |video| format!("[{}, {}]", video["width"], video["height"]));
    for (name, hints) in HINTS.into_iter().filter(|(name, _)| recording.streams().contains(name)) {
        text += &format!("\n{name}:\n");
        let own = found.iter().find(|stream| stream["stream"] == name || stream["kind"] == name);
        text.extend(own.map(|stream| comment("  ", &format!("Found: {}.", summary(stream)))));
        let file =
            recording.find(name).ok().map(|file| Some(file?.strip_prefix(folder).ok()?.to_str()?.to_owned()));
        text += &match file.map(|file| file.filter(|file| !file.is_empty())) {
            // A signal that is named is no longer taken to be the tracker's own.
            Some(Some(file)) if name == "signal" => comment("  ", &format!("path: {}", Value::from(file))),
            Some(Some(file)) => format!("  path: {}\n", Value::from(file)),
            Some(None) => String::new(),
            None => comment("  ", "Several files could be it; name one.\npath: FILE"),
        };
        text.extend(
            hints
                .iter()
                .map(|(key, about)| comment("  ", &format!("{about}\n{}", key.replace("SIZE", &size)))),
        );
    }
    Ok(text)
}
