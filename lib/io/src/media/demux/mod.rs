//! Reads a video as packets, and sorts them into groups that can be decoded on their own.

mod cropping;
mod demuxer;
mod group;
pub mod index;
mod nal;
mod packet;
mod plain;
#[cfg(test)]
mod tests;

pub use cropping::has_margin_first;
pub use demuxer::Demuxer;
pub use group::{Group, Grouper, Location};
pub use packet::{Packet, serial_on};
pub use plain::shown_without_decoding;
