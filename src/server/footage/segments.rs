//! Keeps the seconds that have been made, in SQLite.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::{Connection, OptionalExtension, params};
use scanpath_engine::error::{Error, Result};
use serde_json::{Value, json};

use super::packers::Segment;
use super::progress::Progress;
use crate::server::lock;

/// Nothing more is made once no page has asked for this long.
pub const WATCHED_FOR: Duration = Duration::from_secs(20);

pub const TABLES: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS segments (
        id INTEGER PRIMARY KEY AUTOINCREMENT, track INTEGER, second INTEGER, outline TEXT, bytes BLOB, UNIQUE (track, second)
    );
    CREATE TABLE IF NOT EXISTS ends (track INTEGER PRIMARY KEY, second INTEGER);";

pub struct Footage {
    connection: Mutex<Connection>,
    pub(super) tracks: Vec<Mutex<Progress>>,
    watched_at: Mutex<Instant>,
    /// It is locked while a page waits for a single frame. Passes then leave the processor to that.
    pub urgent: Mutex<()>,
}

pub fn unusable(cause: rusqlite::Error) -> Error {
    Error::failed(format!("the viewer's copy of the recording cannot be kept: {cause}"))
}

impl Footage {
    /// Opens the footage. With no `path` it is kept in a temporary file that has no name.
    pub fn open(path: Option<&Path>, tracks: usize) -> Result<Self> {
        let connection = Connection::open(path.unwrap_or(Path::new(""))).map_err(unusable)?;
        connection.execute_batch(TABLES).map_err(unusable)?;
        let progress = |track: usize| {
            let mut seconds = connection.prepare("SELECT second FROM segments WHERE track = ?")?;
            let made: BTreeSet<i64> =
                seconds.query_map([track as i64], |row| row.get(0))?.collect::<Result<_, _>>()?;
            let end =
                connection
                    .query_row("SELECT second FROM ends WHERE track = ?", [track as i64], |row| row.get(0));
            Ok(Mutex::new(Progress::new(made, end.optional()?)))
        };
        let tracks = (0..tracks).map(progress).collect::<rusqlite::Result<_>>().map_err(unusable)?;
        Ok(Self {
            connection: connection.into(),
            tracks,
            watched_at: Instant::now().into(),
            urgent: Mutex::default(),
        })
    }

    /// Notes that a page has asked for a missing `second` of `track`.
    pub fn miss(&self, track: usize, second: i64) {
        lock(&self.tracks[track]).asked = second;
    }

    pub fn watch(&self) {
        *lock(&self.watched_at) = Instant::now();
    }

    pub fn is_watched(&self) -> bool {
        lock(&self.watched_at).elapsed() < WATCHED_FOR
    }

    fn execute(&self, statement: &str, values: &[&dyn rusqlite::ToSql]) -> Result<()> {
        lock(&self.connection)
            .prepare_cached(statement)
            .and_then(|mut it| it.execute(values))
            .map(drop)
            .map_err(unusable)
    }

    pub(super) fn add(&self, track: usize, second: i64, segment: &Segment) -> Result<()> {
        let row = params![track as i64, second, segment.outline.to_string(), segment.bytes()];
        self.execute(
            "INSERT OR IGNORE INTO segments (track, second, outline, bytes) VALUES (?, ?, ?, ?)",
            row,
        )?;
        lock(&self.tracks[track]).add(second);
        Ok(())
    }

    pub(super) fn end(&self, track: usize, second: i64) -> Result<()> {
        lock(&self.tracks[track]).end = Some(second);
        self.execute("REPLACE INTO ends VALUES (?, ?)", params![track as i64, second])
    }

    pub(super) fn forget_before(&self, track: usize, second: i64) -> Result<()> {
        self.execute("DELETE FROM segments WHERE track = ? AND second < ?", params![track as i64, second])
    }

    /// One second of a track, if it has been made. After the track's end, each is empty.
    pub fn segment(&self, track: usize, second: i64) -> Result<Option<Vec<u8>>> {
        let query = "SELECT bytes FROM segments WHERE track = ? AND second = ?";
        let found = lock(&self.connection).query_row(query, [track as i64, second], |row| row.get(0));
        let is_past = lock(&self.tracks[track]).end.is_some_and(|end| second >= end);
        Ok(found.optional().map_err(unusable)?.or_else(|| is_past.then(|| Segment::default().bytes())))
    }

    /// What the timeline shows of up to `count` segments, in the order in which they were made.
    pub fn outlines(&self, after_id: i64, count: u32) -> Result<Vec<Value>> {
        let outline = |row: &rusqlite::Row| {
            let [id, track, second] = [0, 1, 2].map(|column| row.get::<_, i64>(column));
            let outline: Value = serde_json::from_str(row.get_ref(3)?.as_str()?).unwrap_or_default();
            Ok(json!({ "id": id?, "track": track?, "second": second?, "outline": outline }))
        };
        let connection = lock(&self.connection);
        let query = "SELECT id, track, second, outline FROM segments WHERE id > ? ORDER BY id LIMIT ?";
        let all = connection
            .prepare_cached(query)
            .and_then(|mut it| it.query_map(params![after_id, count], outline)?.collect());
        all.map_err(unusable)
    }
}
