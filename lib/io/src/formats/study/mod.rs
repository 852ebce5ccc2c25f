//! The files that describe a study and its results, which people may edit.

pub mod audit;
pub mod corrections;
pub mod examples;
pub mod features;
pub mod labels;
pub mod looks;
pub mod names;
pub mod overview;
pub mod pseudonyms;

mod spans;
