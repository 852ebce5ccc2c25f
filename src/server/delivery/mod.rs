//! Carries a run's streams to its subscribers.

pub mod feed;
pub mod publish;
pub mod stills;
pub mod subscriber;
