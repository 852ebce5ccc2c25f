//! Prints the microseconds that one call of a kernel takes on the CPU: `map`, `zeros`, `prepare` or `rgb`.
//!
//! With `cuda` and a number of maps after that, it prints three times: that of the GPU's kernel alone,
//! that of a call with its copies, and that of the same call on the CPU.

use std::hint::black_box;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use scanpath::bench::{
    Attention, Channel, Colour, Compute, Cpu, Gpu, Kernels, Launch, Launcher, Layout, Orientation,
    OwnedPixels, Picture, Preparation, Result, Size,
};

const FRAME: Size = Size::new(1920, 1080);
const SIZE: Size = Size::new(224, 224);

fn micros(repeats: u32, mut work: impl FnMut()) -> f64 {
    work();
    let start = Instant::now();
    (0..repeats).for_each(|_| work());
    start.elapsed().as_secs_f64() * 1e6 / f64::from(repeats)
}

fn map() -> Attention {
    Attention::new(black_box(vec![[900, 500], [912, 507], [931, 489]]), FRAME, 40.0, SIZE)
}

/// In I420, as an H.264 decoder gives it.
fn picture() -> Picture {
    let shifts = [(0, 0), (1, 1), (2, 1)];
    let channels = shifts.map(|(plane, shift)| Channel {
        plane,
        offset: 0,
        step: 1,
        stride: 1920 >> shift,
        shift: [shift; 2],
    });
    let planes =
        shifts.map(|(_, shift)| (0..FRAME.area() >> (2 * shift)).map(|at| (at % 251) as u8).collect()).into();
    let layout = Layout { size: FRAME, channels, colour: Colour::yuv(0.2126, 0.0722, false) };
    Picture::new(OwnedPixels { layout, planes }, Orientation::default())
}

/// A launcher that records how long the kernel takes, and discards its output.
struct Timing(Gpu, Mutex<Duration>);

impl Launcher for Timing {
    fn launch(&self, launch: &Launch, out: &mut [u8]) -> Result<()> {
        *self.1.lock().unwrap() = self.0.time(launch, out.len(), 200)?;
        Ok(())
    }
}

fn time(kernel: &str, compute: &dyn Compute, batch: usize, repeats: u32) -> f64 {
    let how = Preparation { crop: FRAME.into(), size: SIZE, scale: [0.017; 3], offset: [-2.0; 3] };
    let picture = picture();
    let mut planes = vec![0.0; batch * SIZE.area()];
    let mut tensor = vec![0.0; 3 * SIZE.area()];
    let mut bytes = vec![0; tensor.len()];
    match kernel {
        "map" => micros(repeats, || compute.attention(&vec![&map(); batch], black_box(&mut planes)).unwrap()),
        "zeros" => micros(repeats, || black_box(&mut planes).fill(0.0)),
        "prepare" => micros(repeats, || compute.prepare(&picture, &how, black_box(&mut tensor)).unwrap()),
        "rgb" => micros(repeats, || compute.rgb_into(&picture, SIZE, black_box(&mut bytes)).unwrap()),
        _ => panic!("name a kernel"),
    }
}

fn main() -> Result<()> {
    let kernel = std::env::args().nth(1).unwrap_or_default();
    if std::env::args().nth(2).is_none() {
        let repeats = if kernel == "map" || kernel == "zeros" { 20_000 } else { 400 };
        println!("{}", time(&kernel, &Cpu, 1, repeats));
        return Ok(());
    }
    let batch = std::env::args().nth(3).map_or(12, |count| count.parse().expect("a number of maps"));
    let repeats = (2400 / batch as u32).clamp(2, 100);
    let timing = Kernels(Timing(Gpu::open(0)?, Mutex::default()));
    time(&kernel, &timing, batch, 1);
    let Timing(gpu, alone) = timing.0;
    let alone = alone.into_inner().unwrap().as_secs_f64() * 1e6;
    let [on_gpu, on_cpu] = [&Kernels(gpu) as &dyn Compute, &Cpu].map(|on| time(&kernel, on, batch, repeats));
    println!("{alone} {on_gpu} {on_cpu}");
    Ok(())
}
