//! The labels of gaze. A sample is `Copy` and there are millions, so it holds only its label's number.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use crate::locks::lock;

const MAX_CHARACTERS: usize = 200;

/// A text's place in a table that lasts as long as the process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LabelId(u16);

#[derive(Default)]
struct Table {
    texts: Vec<Arc<str>>,
    ids: HashMap<Arc<str>, LabelId>,
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

impl LabelId {
    /// The label of a sample that is in no known area.
    pub const NOTHING: Self = Self(0);

    pub fn check(text: &str) -> Result<(), String> {
        match text.chars().nth(MAX_CHARACTERS) {
            Some(_) => Err(format!("the limit for a label is {MAX_CHARACTERS} characters")),
            None => Ok(()),
        }
    }

    pub fn of(text: Option<&str>) -> Result<Self, String> {
        let Some(text) = text else { return Ok(Self::NOTHING) };
        let mut table = lock(&TABLE);
        if let Some(&id) = table.ids.get(text) {
            return Ok(id);
        }
        Self::check(text)?;
        let id = u16::try_from(table.texts.len() + 1)
            .map(Self)
            .map_err(|_| format!("the limit is {} different labels of gaze", u16::MAX))?;
        let text = Arc::<str>::from(text);
        table.texts.push(text.clone());
        table.ids.insert(text, id);
        Ok(id)
    }

    pub fn text(self) -> Option<Arc<str>> {
        let index = usize::from(self.0).checked_sub(1)?;
        Some(lock(&TABLE).texts[index].clone())
    }
}
