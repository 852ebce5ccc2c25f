//! Runs and their stored messages, in SQLite. docs/server.md describes the format.

mod corrections;
pub mod usual;

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use prost::Message;
use rusqlite::{Connection, OptionalExtension, params};
use scanpath_engine::error::{Error, Result};

use super::convert::unix_seconds;
use super::lock;
use super::proto::{Outcome, Run, RunState, SubscribeResponse};
use super::provenance::Provenance;

/// The migration at index N takes a store from version N to N + 1.
const MIGRATIONS: [&str; 2] = [
    "CREATE TABLE runs (id TEXT PRIMARY KEY, ended_at REAL, run BLOB NOT NULL);
    CREATE TABLE messages (
        run TEXT, stream TEXT, seq INTEGER, message BLOB NOT NULL, PRIMARY KEY (run, stream, seq)
    ) WITHOUT ROWID;",
    "CREATE TABLE provenance (run TEXT PRIMARY KEY, footage TEXT NOT NULL, provenance TEXT NOT NULL);
    CREATE TABLE corrections (
        id INTEGER PRIMARY KEY, recording TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, made_at REAL NOT NULL
    );
    CREATE INDEX corrections_by_recording ON corrections (recording, id);
    CREATE INDEX corrections_by_key ON corrections (recording, key);",
];
const VERSION: u32 = MIGRATIONS.len() as u32;

pub struct Store {
    connection: Mutex<Connection>,
    /// The store's name in error messages.
    name: String,
    /// The store's folder, and the lock that keeps a second server out.
    folder: Option<(PathBuf, File)>,
}

fn decoded<T: Message + Default>(row: &rusqlite::Row) -> rusqlite::Result<T> {
    T::decode(row.get_ref(0)?.as_blob()?)
        .map_err(|cause| rusqlite::types::FromSqlError::Other(cause.into()).into())
}

fn from_json<T: serde::de::DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|cause| rusqlite::types::FromSqlError::Other(cause.into()).into())
}

fn migrate(connection: &Connection, version: u32) -> rusqlite::Result<()> {
    match &MIGRATIONS[version as usize..] {
        [] => Ok(()),
        steps => connection
            .execute_batch(&format!("BEGIN; {} PRAGMA user_version = {VERSION}; COMMIT;", steps.concat())),
    }
}

impl Store {
    /// Makes a store that lasts only as long as the process.
    pub fn in_memory() -> Result<Self> {
        let connection = Connection::open_in_memory().map_err(Error::failed)?;
        migrate(&connection, 0).map_err(Error::failed)?;
        Ok(Self { connection: connection.into(), name: "memory".to_owned(), folder: None })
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
        // A commit then reaches the operating system at once, which is enough to outlive this process.
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;";
        connection.execute_batch(settings).map_err(unusable)?;
        migrate(&connection, version).map_err(unusable)?;
        Ok(Self {
            connection: connection.into(),
            name: path.display().to_string(),
            folder: Some((folder.to_owned(), claim)),
        })
    }

    fn with<T>(&self, doing: &str, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&mut lock(&self.connection))
            .map_err(|cause| Error::failed(format!("cannot {doing} the store {}: {cause}", self.name)))
    }

    pub fn outputs_of(&self, run: &str) -> PathBuf {
        self.folder.as_ref().map(|(folder, _)| folder.join("runs").join(run)).unwrap_or_default()
    }

    /// The folder of the studies that pages have started.
    pub fn studies(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|(folder, _)| folder.join("studies"))
    }

    /// Whether what it holds outlives the process.
    pub fn is_lasting(&self) -> bool {
        self.folder.is_some()
    }

    /// The file for the footage called `name`, whose folder is made if need be.
    pub fn footage_file(&self, name: &str) -> Result<Option<PathBuf>> {
        let Some(folder) = self.folder.as_ref().map(|(folder, _)| folder.join("footage")) else {
            return Ok(None);
        };
        fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
        Ok(Some(folder.join(format!("{name}.sqlite"))))
    }

    pub fn save_provenance(&self, run: &str, provenance: &Provenance) -> Result<()> {
        let row = params![run, provenance.footage, serde_json::to_string(provenance).map_err(Error::failed)?];
        self.with("write to", |store| {
            store.execute("REPLACE INTO provenance VALUES (?, ?, ?)", row).map(drop)
        })
    }

    pub fn provenance(&self, run: &str) -> Result<Option<Provenance>> {
        let query = "SELECT provenance FROM provenance WHERE run = ?";
        self.with("read", |store| {
            store.prepare_cached(query)?.query_row([run], |row| from_json(row, 0)).optional()
        })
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

    /// How many runs it has.
    pub fn count(&self) -> Result<u32> {
        self.with("read", |store| store.query_row("SELECT count(*) FROM runs", [], |row| row.get(0)))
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

    /// The ids of the runs that ended before `time`.
    pub fn ended_before(&self, time: f64) -> Result<Vec<String>> {
        let query = "SELECT id FROM runs WHERE ended_at < ?";
        self.with("read", |store| store.prepare_cached(query)?.query_map([time], |row| row.get(0))?.collect())
    }

    /// Deletes a run, with its files but for run logs. It gives the name of its footage if that went too,
    /// since no other run has the same.
    pub fn forget(&self, id: &str) -> Result<Option<String>> {
        let footage: Option<String> = self.with("write to", |store| {
            let all = store.transaction()?;
            all.execute("DELETE FROM messages WHERE run = ?", [id])?;
            all.execute("DELETE FROM runs WHERE id = ?", [id])?;
            let own = "SELECT footage FROM provenance WHERE footage = (SELECT footage FROM provenance WHERE run = ?)
                GROUP BY footage HAVING count(*) = 1";
            let footage = all.query_row(own, [id], |row| row.get(0)).optional()?;
            all.execute("DELETE FROM provenance WHERE run = ?", [id])?;
            all.commit().map(|()| footage)
        })?;
        if let Some((name, (folder, _))) = footage.as_ref().zip(self.folder.as_ref()) {
            // The copies that were made as its recording came to hide more begin with the same name.
            let files = fs::read_dir(folder.join("footage")).into_iter().flatten().flatten();
            for file in files.filter(|file| file.file_name().to_string_lossy().starts_with(name)) {
                let _ = fs::remove_file(file.path());
            }
        }
        for entry in walkdir::WalkDir::new(self.outputs_of(id)).contents_first(true).into_iter().flatten() {
            // A folder with a log in it does not go, since it is not empty.
            let _ = match entry.path() {
                path if entry.file_type().is_dir() => fs::remove_dir(path),
                path if scanpath_io::formats::log::is_log(path) => Ok(()),
                path => fs::remove_file(path),
            };
        }
        Ok(footage)
    }
}
