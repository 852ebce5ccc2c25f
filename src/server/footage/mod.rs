//! What the viewer plays: a small copy of a run's pictures, sound and signals, cut into seconds.
//!
//! The engine makes it, from the graph's own streams. So it has the run's times, crop and redaction whatever
//! the codec, and any moment is one second's decoding away. It is made only while somebody watches.

mod live;
mod packers;
mod preparing;
mod progress;
mod recorder;
mod segments;

pub use live::{LiveFootage, LiveTap};
pub use packers::still;
pub use preparing::{Planner, keep_preparing};

pub use segments::Footage;
