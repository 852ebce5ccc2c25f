//! Vision-language models that run in this process.

pub mod choosing;
pub mod conversations;
pub mod decoder;
pub mod vision_language;
