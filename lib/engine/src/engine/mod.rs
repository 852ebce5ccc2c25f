//! Runs nodes as tasks joined by bounded edges. It knows no operator by name.

mod behaviour;
mod edges;
mod monitor;
mod node;
mod output;
mod pace;
mod schedule;
mod stop;
mod summary;
mod task;
mod testing;
#[cfg(test)]
mod tests;
mod thread;

pub use behaviour::{Behaviour, Processor};
pub use edges::Capacity;
pub use output::Output;
pub use pace::Pace;
pub use schedule::{Controls, run};
pub use stop::Stop;
pub use summary::Summary;
pub use task::{Outlet, TOO_SLOW, Task};
pub use thread::{Flow, Reader, on_thread, read_on_thread};
