//! Works on the labels of a whole study, from the features that its runs have kept. Nothing is decoded.

pub mod audit;
mod lesson;
mod moments;
pub mod questions;
pub mod relabel;
mod results;
mod saving;
pub mod search;

pub use results::{Labelled, Spot, label_of, middle_of};
