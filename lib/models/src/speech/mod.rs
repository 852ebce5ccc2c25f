//! Models that write down speech, and tell speakers apart.

pub mod mel;
pub mod voices;
pub mod whisper;
