//! Who may use the server.

pub mod guard;
pub mod peers;
pub mod tokens;
