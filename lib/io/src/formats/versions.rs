//! The `version` that each of scanpath's own JSON files has.

/// Says what is wrong if the `fields` of such a file are of a later version than `known`.
pub fn refuse_newer(fields: &serde_json::Value, known: u32) -> Result<(), String> {
    match fields["version"].as_u64().filter(|&version| version > u64::from(known)) {
        Some(version) => {
            Err(format!("it is of version {version}, newer than this scanpath; update scanpath"))
        }
        None => Ok(()),
    }
}
