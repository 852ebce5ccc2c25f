//! The table of corrections. Rows are only ever added, so nothing that somebody has entered is lost.

use std::time::SystemTime;

use rusqlite::{Row, params};

use super::{Store, from_json};
use crate::error::{Error, Result};
use crate::server::convert::unix_seconds;
use crate::server::corrections::{Change, Correction};

/// The most changes to one recording.
const MOST_CHANGES: i64 = 1_000_000;

fn change(row: &Row) -> rusqlite::Result<Change> {
    Ok(Change { id: row.get(0)?, key: row.get(1)?, value: from_json(row, 2)? })
}

impl Store {
    /// Up to `count` changes to `recording` after the one of that `id`.
    pub fn changes(&self, recording: &str, id: i64, count: u32) -> Result<Vec<Change>> {
        let query =
            "SELECT id, key, value FROM corrections WHERE recording = ? AND id > ? ORDER BY id LIMIT ?";
        self.with("read", |store| {
            store.prepare_cached(query)?.query_map(params![recording, id, count], change)?.collect()
        })
    }

    /// The corrections that now hold for `recording`, the oldest first.
    pub fn corrections(&self, recording: &str) -> Result<Vec<Correction>> {
        let query = "SELECT max(id), key, value FROM corrections WHERE recording = ? GROUP BY key ORDER BY 1";
        let latest: Vec<Change> = self
            .with("read", |store| store.prepare_cached(query)?.query_map([recording], change)?.collect())?;
        Ok(latest.into_iter().filter_map(|change| change.value).collect())
    }

    pub fn corrected_recordings(&self) -> Result<Vec<String>> {
        let query = "SELECT DISTINCT recording FROM corrections ORDER BY 1";
        self.with("read", |store| store.prepare_cached(query)?.query_map([], |row| row.get(0))?.collect())
    }

    /// Stores `value` on the disk itself, if the key's latest change is the one that it `replaces`, or 0 for
    /// none. It gives the key's latest change afterwards, and whether that is this one.
    pub fn correct(
        &self,
        recording: &str,
        key: &str,
        value: Option<&Correction>,
        replaces: i64,
    ) -> Result<(Option<Change>, bool)> {
        let json = serde_json::to_string(&value).map_err(Error::failed)?;
        let insert = "INSERT INTO corrections (recording, key, value, made_at) SELECT ?1, ?2, ?3, ?4
            WHERE (SELECT coalesce(max(id), 0) FROM corrections WHERE recording = ?1 AND key = ?2) = ?5";
        let latest =
            "SELECT id, key, value FROM corrections WHERE recording = ? AND key = ? ORDER BY id DESC LIMIT 1";
        let count = "SELECT count(*) FROM corrections WHERE recording = ?";
        if self.with("read", |store| store.query_row(count, [recording], |row| row.get::<_, i64>(0)))?
            >= MOST_CHANGES
        {
            return Err(Error::input(format!("the recording has its limit of {MOST_CHANGES} changes")));
        }
        self.with("write to", |store| {
            store.execute_batch("PRAGMA synchronous = FULL")?;
            let added = store
                .execute(insert, params![recording, key, json, unix_seconds(SystemTime::now()), replaces]);
            store.execute_batch("PRAGMA synchronous = NORMAL")?;
            let latest =
                store.prepare_cached(latest)?.query_map([recording, key], change)?.next().transpose()?;
            Ok((latest, added? > 0))
        })
    }
}
