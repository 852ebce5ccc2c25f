//! Runs and their stored messages, in SQLite. docs/server.md describes the format.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use prost::Message;
use rusqlite::{Connection, OptionalExtension, params};

use super::convert::unix_seconds;
use super::lock;
use super::proto::{Outcome, Run, RunState, SubscribeResponse};
use crate::error::{Error, Result};

const VERSION: u32 = 1;
const TABLES: &str = "
    CREATE TABLE runs (id TEXT PRIMARY KEY, ended_at REAL, run BLOB NOT NULL);
    CREATE TABLE messages (
        run TEXT, stream TEXT, seq INTEGER, message BLOB NOT NULL, PRIMARY KEY (run, stream, seq)
    ) WITHOUT ROWID;";

pub struct Store {
    connection: Mutex<Connection>,
    /// What messages call it.
    name: String,
    /// Where each run's files go, with the lock that keeps a second server out.
    outputs: Option<(PathBuf, File)>,
}

fn decoded<T: Message + Default>(row: &rusqlite::Row) -> rusqlite::Result<T> {
    T::decode(row.get_ref(0)?.as_blob()?)
        .map_err(|cause| rusqlite::types::FromSqlError::Other(cause.into()).into())
}

impl Store {
    /// One that lasts as long as the process.
    pub fn in_memory() -> Result<Self> {
        let connection = Connection::open_in_memory().map_err(Error::failed)?;
        connection.execute_batch(TABLES).map_err(Error::failed)?;
        Ok(Self { connection: connection.into(), name: "memory".to_owned(), outputs: None })
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        let claim = made
            .and_then(|()| File::create(folder.join("lock")))
            .map_err(|cause| Error::writing(folder, cause))?;
        claim.try_lock().map_err(|_| {
            Error::in_file(folder, "another server is using this store; give this one its own with --store")
        })?;

        let path = folder.join("runs.sqlite");
        let unusable = |cause| Error::in_file(&path, format!("the store cannot be opened: {cause}"));
        let connection = Connection::open(&path).map_err(unusable)?;
        let version: u32 =
            connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(unusable)?;
        if version > VERSION {
            return Err(Error::in_file(
                &path,
                format!("it has version {version}, and this scanpath reads up to {VERSION}; update scanpath"),
            ));
        }
        // A commit is then in the system's hands at once, which is enough to outlive this process.
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;";
        connection.execute_batch(settings).map_err(unusable)?;
        if version == 0 {
            connection
                .execute_batch(&format!("BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"))
                .map_err(unusable)?;
        }
        Ok(Self {
            connection: connection.into(),
            name: path.display().to_string(),
            outputs: Some((folder.join("runs"), claim)),
        })
    }

    fn with<T>(&self, doing: &str, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&mut lock(&self.connection))
            .map_err(|cause| Error::failed(format!("cannot {doing} the store {}: {cause}", self.name)))
    }

    pub fn outputs_of(&self, run: &str) -> PathBuf {
        self.outputs.as_ref().map(|(folder, _)| folder.join(run)).unwrap_or_default()
    }

    pub fn save(&self, run: &Run) -> Result<()> {
        let row =
            params![run.id, (run.state() == RunState::Ended).then_some(run.ended_at), run.encode_to_vec()];
        self.with("write to", |store| {
            store.prepare_cached("REPLACE INTO runs VALUES (?, ?, ?)")?.execute(row).map(drop)
        })
    }

    pub fn append(&self, run: &str, stream: &str, message: &SubscribeResponse) -> Result<()> {
        let row = params![run, stream, message.seq as i64, message.encode_to_vec()];
        self.with("write to", |store| {
            store.prepare_cached("INSERT INTO messages VALUES (?, ?, ?, ?)")?.execute(row).map(drop)
        })
    }

    /// Up to `count` messages after `seq`.
    pub fn messages(&self, run: &str, stream: &str, seq: u64, count: u32) -> Result<Vec<SubscribeResponse>> {
        let query =
            "SELECT message FROM messages WHERE run = ? AND stream = ? AND seq > ? ORDER BY seq LIMIT ?";
        self.with("read", |store| {
            store
                .prepare_cached(query)?
                .query_map(params![run, stream, seq as i64, count], decoded)?
                .collect()
        })
    }

    /// The run as it was last saved. If that was before its end, it is given the end of one that was cut
    /// short.
    pub fn past_run(&self, id: &str) -> Result<Option<Run>> {
        self.with("read", |store| {
            let found = store
                .prepare_cached("SELECT run FROM runs WHERE id = ?")?
                .query_row([id], decoded::<Run>)
                .optional()?;
            let Some(mut run) = found.clone().filter(|run| run.state() != RunState::Ended) else {
                return Ok(found);
            };
            run.set_state(RunState::Ended);
            run.set_outcome(Outcome::Interrupted);
            run.error = "the server went down before the run ended; start it again for the rest".to_owned();
            let mut last = store
                .prepare_cached("SELECT coalesce(max(seq), 0) FROM messages WHERE run = ? AND stream = ?")?;
            for stream in run.streams.iter_mut().filter(|stream| stream.stored) {
                stream.last_seq = last.query_row([id, &stream.name], |row| row.get::<_, i64>(0))? as u64;
            }
            Ok(Some(run))
        })
    }

    /// Up to `count` ids before `before`, the newest first.
    pub fn ids(&self, before: Option<&str>, count: u32) -> Result<Vec<String>> {
        let query = "SELECT id FROM runs WHERE ?1 IS NULL OR id < ?1 ORDER BY id DESC LIMIT ?2";
        self.with("read", |store| {
            store.prepare_cached(query)?.query_map(params![before, count], |row| row.get(0))?.collect()
        })
    }

    /// Ends, as of now, the runs that an earlier server left open.
    pub fn close_interrupted(&self) -> Result<()> {
        let now = unix_seconds(SystemTime::now());
        let open: Vec<String> = self.with("read", |store| {
            store
                .prepare("SELECT id FROM runs WHERE ended_at IS NULL")?
                .query_map([], |row| row.get(0))?
                .collect()
        })?;
        open.iter().try_for_each(|id| {
            self.past_run(id)?.map_or(Ok(()), |run| self.save(&Run { ended_at: now, ..run }))
        })
    }

    /// Deletes the runs that ended before `time`, with their files but for run logs, and gives their ids.
    pub fn forget_before(&self, time: f64) -> Result<Vec<String>> {
        let ids: Vec<String> = self.with("write to", |store| {
            let both = store.transaction()?;
            both.execute(
                "DELETE FROM messages WHERE run IN (SELECT id FROM runs WHERE ended_at < ?)",
                [time],
            )?;
            let ids = both
                .prepare("DELETE FROM runs WHERE ended_at < ? RETURNING id")?
                .query_map([time], |row| row.get(0))?
                .collect();
            both.commit().and(ids)
        })?;
        for entry in ids
            .iter()
            .flat_map(|id| walkdir::WalkDir::new(self.outputs_of(id)).contents_first(true))
            .flatten()
        {
            // A folder with a log in it does not go, since it is not empty.
            let _ = match entry.path() {
                path if entry.file_type().is_dir() => fs::remove_dir(path),
                path if crate::formats::log::is_log(path) => Ok(()),
                path => fs::remove_file(path),
            };
        }
        Ok(ids)
    }
}
