//! Prints the microseconds that one call of a kernel takes: `map`, `zeros` or `prepare`.
//!
//! With `cuda` after that, a call makes 12 maps, and it prints the time with the copies, then that of the kernel alone.

use std::hint::black_box;
use std::time::Instant;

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

/// It launches each kernel this many times.
struct Repeating(Gpu, u32);

impl Launcher for Repeating {
    fn launch(&self, launch: &Launch, out: &mut [f32]) -> Result<()> {
        self.0.launch_times(launch, self.1, out)
    }
}

fn time(kernel: &str, compute: &dyn Compute, batch: usize, repeats: u32) -> f64 {
    let how = Preparation { crop: FRAME.into(), size: SIZE, scale: [0.017; 3], offset: [-2.0; 3] };
    let (picture, mut planes, mut tensor) =
        (picture(), vec![0.0; batch * SIZE.area()], vec![0.0; 3 * SIZE.area()]);
    match kernel {
        "map" => {
            micros(50 * repeats, || compute.attention(&vec![&map(); batch], black_box(&mut planes)).unwrap())
        }
        "zeros" => micros(50 * repeats, || black_box(&mut planes).fill(0.0)),
        "prepare" => micros(repeats, || compute.prepare(&picture, &how, black_box(&mut tensor)).unwrap()),
        _ => panic!("name a kernel"),
    }
}

fn main() -> Result<()> {
    let kernel = std::env::args().nth(1).unwrap_or_default();
    if std::env::args().nth(2).is_none() {
        println!("{}", time(&kernel, &Cpu, 1, 400));
        return Ok(());
    }
    let on_gpu = |launches| Gpu::open(0).map(|gpu| time(&kernel, &Kernels(Repeating(gpu, launches)), 12, 20));
    let (once, often) = (on_gpu(1)?, on_gpu(201)?);
    println!("{once} {}", (often - once) / 200.0);
    Ok(())
}
