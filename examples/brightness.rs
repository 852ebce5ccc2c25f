//! `scanpath` with one more operator, which measures how bright the picture is where the viewer looks.
//!
//!     cargo run --release --example brightness -- run examples/brightness.yaml RECORDING

use scanpath::operator::{Definition, Keys, Kind, Message, Operator, Output, Result, json};

const SIDE: u32 = 64;

#[derive(Clone)]
struct Brightness {
    dark: f64,
}

impl Operator for Brightness {
    const NAME: &str = "brightness";
    const ABOUT: &str = "Gives each frame's mean grey level, weighted by its attention map.";
    const READS: &[Kind] = &[Kind::Frames];
    const EMITS: Kind = Kind::Records;

    fn configure(keys: &mut Keys) -> Self {
        let dark = keys.number("dark", "40", "A grey level under this, from 0 to 255, counts as dark.");
        if !(0.0..=255.0).contains(&dark) {
            keys.reject("dark", "it must be from 0 to 255");
        }
        Self { dark }
    }

    fn message(&mut self, frame: &Message, out: &mut Output) -> Result<()> {
        let map = frame.maps(SIDE, SIDE)?;
        let attention: f32 = map.iter().sum();
        if attention == 0.0 {
            out.count_dropped(1, "frames with no attention map");
            return Ok(());
        }
        let pixels = frame.pixels(SIDE, SIDE)?;
        let greys = pixels.chunks(3).map(|pixel| pixel.iter().copied().map(f32::from).sum::<f32>() / 3.0);
        let grey = f64::from(greys.zip(map).map(|(grey, weight)| grey * weight).sum::<f32>() / attention);
        out.emit(json!({ "grey": grey, "is_dark": grey < self.dark }))
    }
}

fn main() -> std::process::ExitCode {
    scanpath::main_with([Definition::of::<Brightness>()])
}
