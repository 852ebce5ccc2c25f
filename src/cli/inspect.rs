use std::path::PathBuf;

use scanpath_engine::error::Result;
use scanpath_engine::terminal;
use scanpath_io::devices::Address;
use scanpath_io::media::Input;
use scanpath_io::recording::inspect::{inspect, live};
use serde_json::{Value, json};

use super::block_on;

/// Show the streams of a file or a recording: their spans, rates, gaps and losses
#[derive(clap::Args)]
pub struct Args {
    /// A recording, a run log, one file of video, sound, gaze, words, signals or events, or a device:
    /// neon://HOST, pupil://HOST:PORT, lsl://NAME, or lsl:// for all streams
    path: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let input = Input::at(&self.path);
        let streams = match Address::of(&input)? {
            Some(address) => block_on(live::inspect(&input, address))?,
            None => inspect(&self.path)?,
        };
        if self.json {
            return terminal::result(&format!("{:#}\n", json!({ "streams": streams })));
        }
        streams.iter().try_for_each(|stream| terminal::result(&describe(stream)))
    }
}

fn describe(stream: &Value) -> String {
    let text = |key: &str| stream[key].as_str().unwrap_or_default();
    let number = |key: &str| stream[key].as_f64();
    let mut rows = vec![("samples", stream["samples"].to_string())];
    let mut row = |name, value: Option<String>| rows.extend(value.map(|value| (name, value)));
    row(
        "span",
        number("start")
            .zip(number("end"))
            .map(|(start, end)| format!("{start:.3} s to {end:.3} s ({:.3} s)", end - start)),
    );
    row(
        "rate",
        number("rate")
            .zip(number("mean_rate"))
            .map(|(usual, mean)| format!("{mean:.3} Hz outside gaps; the median step gives {usual:.2} Hz")),
    );
    row(
        "gaps",
        number("gaps").map(|gaps| {
            number("longest_gap")
                .map_or_else(|| "none".to_owned(), |longest| format!("{gaps}, the longest {longest:.3} s"))
        }),
    );
    row("size", number("width").zip(number("height")).map(|(width, height)| format!("{width} × {height}")));
    let channels = stream["channels"].as_array();
    row("channels", channels.map(|names| Vec::from_iter(names.iter().filter_map(Value::as_str)).join(", ")));
    row("lost", number("lost").map(|share| format!("{:.1} % of the samples", 100.0 * share)));
    row(
        "mean",
        number("mean_x")
            .zip(number("mean_y"))
            .map(|(x, y)| format!("{x:.3}, {y:.3} in the file's own units")),
    );
    row("with gaze", number("frames_with_gaze").map(|share| format!("{:.1} % of the frames", 100.0 * share)));
    for (what, count) in stream["dropped"].as_object().into_iter().flatten() {
        row("left out", Some(format!("{count} {what}")));
    }
    let rows: String = rows.iter().map(|(name, value)| format!("  {name:10}{value}\n")).collect();
    let is_named = !["", "transcript", text("kind")].contains(&text("stream"));
    let name = if is_named { format!(" `{}`", text("stream")) } else { String::new() };
    format!("{}{name}: {} ({})\n{rows}", text("kind"), text("name"), text("format"))
}
