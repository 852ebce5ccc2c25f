//! Models that find what must be hidden: text in pictures, and names among words.

pub mod name_recognizer;
pub mod text_core;
pub mod text_detector;
