//! Turns packets into pictures, for files and for run logs.

mod cursor;
mod decoder;
mod in_order;
mod logged;
mod on_demand;

pub use in_order::{InOrder, Shown};
pub use logged::{LogDecoder, LoggedPicture};
pub use on_demand::OnDemand;
