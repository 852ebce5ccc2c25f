//! Inputs that cannot wait: cameras and network streams.

pub mod catch_up;
pub mod connection;
pub mod liveness;
pub mod outages;
pub mod udp;
