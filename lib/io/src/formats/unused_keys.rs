//! Refuses keys that would have no effect on a file.

use std::fmt::Display;

use scanpath_engine::error::Result;
use scanpath_engine::notices;

/// `keys` has each key with whether the user gave it, and `used` those that apply to the `format` of `file`.
pub fn refuse(file: impl Display, format: &str, keys: &[(&str, bool)], used: &[&str]) -> Result<()> {
    let mut unused = keys.iter().filter(|(key, is_given)| *is_given && !used.contains(key));
    unused.try_for_each(|(key, _)| {
        let text = format!("{file}: the key `{key}` has no effect on this file ({format}); take it out");
        notices::doubt("unused-setting", text)
    })
}
