//! Prints the microseconds that one 224 × 224 map from three points in a 1080p frame takes.

use std::hint::black_box;
use std::time::Instant;

use scanpath::bench::{Attention, Compute, Cpu, Size};

const REPEATS: u32 = 5000;

fn main() {
    let size = Size::new(224, 224);
    let mut out = vec![0.0; size.area()];
    let start = Instant::now();
    for _ in 0..REPEATS {
        let marks = black_box(vec![[900, 500], [912, 507], [931, 489]]);
        let map = Attention::new(marks, Size::new(1920, 1080), 40.0, size);
        Cpu.attention(&[&map], black_box(&mut out)).expect("the CPU back end does not fail");
    }
    println!("{}", start.elapsed().as_secs_f64() * 1e6 / f64::from(REPEATS));
}
