//! A run that a client has asked for, until it has started.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use scanpath_engine::data::Message;
use scanpath_engine::engine::Stop;
use scanpath_engine::notices::Notices;
use tonic::Status;

use crate::server::provenance::Teachers;

/// A run whose inputs and models are being opened, which can take minutes if those must be fetched.
pub struct Opening {
    pub teachers: Teachers,
    /// Labelled fixations from a study. With them, the run only shows its recording, and runs no model.
    pub looks: Option<Vec<Message>>,
    pub notices: Notices,
    pub stop: Stop,
    pub asked_at: Instant,
    /// The run's id, or why there is no run.
    pub outcome: OnceLock<Result<String, Status>>,
}

impl Opening {
    pub fn new(teachers: Teachers, looks: Option<Vec<Message>>) -> Arc<Self> {
        Arc::new(Self {
            looks,
            teachers,
            notices: Notices::on_terminal(),
            stop: Stop::default(),
            asked_at: Instant::now(),
            outcome: OnceLock::new(),
        })
    }

    pub fn cancel(&self) {
        self.notices.cancel_downloads();
        self.stop.request();
    }
}
