//! Files with one JSON object in each line.

use std::path::Path;

use scanpath_engine::error::Result;
use serde::de::DeserializeOwned;

use super::lines::Text;

const MAX_LINES: usize = 1_000_000;

/// What `convert` makes of each line that is not empty. A fault that it finds is reported with the line.
pub fn read<T: DeserializeOwned, U>(
    path: &Path,
    mut convert: impl FnMut(T) -> Result<U, String>,
) -> Result<Vec<U>> {
    let mut lines = Text::open(path)?.into_lines();
    let mut items = Vec::new();
    while lines.advance()? {
        if items.len() == MAX_LINES {
            return Err(lines.fault(format_args!("the file is over the limit of {MAX_LINES} lines")));
        } else if !lines.line().is_empty() {
            let item = serde_json::from_slice(lines.line()).map_err(|cause| {
                let fault = cause.to_string().replace(" at line 1 column", " at column");
                if cause.is_data() { fault } else { format!("{fault}; each line must be one JSON object") }
            });
            items.push(item.and_then(&mut convert).map_err(|fault| lines.fault(fault))?);
        }
    }
    Ok(items)
}
