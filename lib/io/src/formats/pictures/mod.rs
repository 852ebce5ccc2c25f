//! Picture files.

pub mod dicom;
pub mod jpeg;
pub mod still;
