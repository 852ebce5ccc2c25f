//! Files for the readers' tests.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A real file from the data beside the repository. Without it, the test says that it is skipped.
pub fn real(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name);
    if !path.exists() {
        // The test harness hides what `eprintln!` prints.
        let notice = format!("skipped: there is no {}\n", path.display());
        std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
    }
    path.exists().then_some(path)
}

pub fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

/// The content of one of Pupil's `.time` files.
pub fn time_file(nanos: &[i64]) -> Vec<u8> {
    nanos.iter().flat_map(|time| time.to_le_bytes()).collect()
}

/// An XDF file whose streams have a name, a type and labels. Each has one sample, at as many seconds as
/// its number, counting from 1: the values 1, 2 and so on, or in a stream with no labels its own name.
pub fn xdf_file(streams: &[(&str, &str, &[&str])]) -> Vec<u8> {
    let mut file = b"XDF:".to_vec();
    for (id, (name, content, labels)) in (1_u32..).zip(streams) {
        let mut chunk = |tag: u16, body: &[u8]| {
            let length = (body.len() as u32 + 6).to_le_bytes();
            file.extend([&[4][..], &length, &tag.to_le_bytes(), &id.to_le_bytes(), body].concat());
        };
        let (count, format) = if labels.is_empty() { (1, "string") } else { (labels.len(), "int8") };
        let channels: String =
            labels.iter().map(|label| format!("<channel><label>{label}</label></channel>")).collect();
        let header = format!(
            "<info><name>{name}</name><type>{content}</type><channel_count>{count}</channel_count>\
             <nominal_srate>10</nominal_srate><channel_format>{format}</channel_format>\
             <desc><channels>{channels}</channels></desc></info>"
        );
        chunk(2, header.as_bytes());
        let values = match labels.len() {
            0 => [&[1, name.len() as u8], name.as_bytes()].concat(),
            count => (1..=count as u8).collect(),
        };
        chunk(3, &[&[1, 1, 8][..], &f64::from(id).to_le_bytes(), &values].concat());
    }
    file
}
