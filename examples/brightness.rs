//! `scanpath` with one more operator, which measures how bright the picture is where the viewer looks.
//!
//!     cargo run --release --example brightness -- run examples/brightness.yaml RECORDING

use std::sync::Arc;

use scanpath::operator::typed::*;
use scanpath::operator::{Definition, json};

const SIZE: Size = Size::new(64, 64);

struct Brightness {
    dark: f64,
}

impl Operator for Brightness {
    const NAME: &str = "brightness";
    const ABOUT: &str = "Gives each frame's mean grey level, weighted by its attention map.";

    fn configure(keys: &mut Keys) -> (Self, Declaration) {
        let dark = keys.or("dark", "40", "A grey level under this, from 0 to 255, counts as dark.");
        if !(0.0..=255.0).contains(&dark) {
            keys.reject("dark", "it must be from 0 to 255");
        }
        (Self { dark }, Declaration::from_to(&[Kind::Frames], Kind::Records))
    }

    fn open(&self, setup: &mut Setup) -> Result<Behaviour> {
        let dark = self.dark;
        let imaging = setup.inputs.imaging()?;
        Ok(Behaviour::each(move |frame: Arc<Frame>, out| {
            let map = imaging.maps(std::slice::from_ref(&frame), SIZE)?;
            let attention: f32 = map.iter().sum();
            if attention == 0.0 {
                out.count_dropped(1, "left-out", "frames with no attention map");
                return Ok(());
            }
            let pixels = imaging.rgb(&frame.picture, SIZE)?;
            let greys = pixels.chunks(3).map(|pixel| pixel.iter().copied().map(f32::from).sum::<f32>() / 3.0);
            let grey = f64::from(greys.zip(map).map(|(grey, weight)| grey * weight).sum::<f32>() / attention);
            out.emit(Record::from_json(
                frame.time..frame.end,
                json!({ "grey": grey, "is_dark": grey < dark }),
            )?);
            Ok(())
        }))
    }
}

fn main() -> std::process::ExitCode {
    scanpath::main_with([Definition::typed::<Brightness>()])
}
