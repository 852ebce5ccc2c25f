//! The kinds of model package.

pub const CLIP_CAPTIONER: &str = "clip-captioner";
pub const VISION_LANGUAGE: &str = "vision-language";
pub const PATCH_FEATURES: &str = "patch-features";
pub const IMAGE_TEXT: &str = "image-text";
pub const SPEECH: &str = "speech";
pub const SPEAKERS: &str = "speakers";
pub const TEXT_DETECTION: &str = "text-detection";
pub const NAME_RECOGNITION: &str = "name-recognition";
