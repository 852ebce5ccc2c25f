//! Formats that researchers have and scanpath does not read, each with the way to one that it does.

use std::path::Path;

use scanpath_engine::error::{Error, Result};

const SPREADSHEET: &str = "a spreadsheet or an archive; save the sheet as CSV, or unpack the archive";

/// Each format's first bytes, and what to say of it.
const FORMATS: &[(&[u8], &str)] = &[
    (b"SR_RESEARCH", "EyeLink's binary format; convert it with SR Research's edf2asc"),
    (
        b"\x89HDF",
        "HDF5, which is not read; save its samples as a table, as with \
         `pandas.DataFrame(h5py.File(FILE)[DATA_SET][:]).to_csv('gaze.csv')`, and name that table's `columns`. \
         PsychoPy's are under data_collection/events/eyetracker, and need `y_up` and `from_centre`",
    ),
    (b"MATLAB ", "a MATLAB file, which is not read; save its samples as CSV, with `writetable`"),
    (b"PAR1", "Parquet, which is not read; convert it with `pandas.read_parquet(FILE).to_csv(NEW)`"),
    (b"ARROW1", "Feather, which is not read; convert it with `pandas.read_feather(FILE).to_csv(NEW)`"),
    (b"\x93NUMPY", "a NumPy array, whose columns have no names; save it as CSV with a header"),
    (b"SQLite format", "an SQLite database, which is not read; export its table of samples as CSV"),
    (b"VisionRe", "a VRS recording, which is not read; export its video as MP4, and its gaze as CSV"),
    (b"PK\x03\x04", SPREADSHEET),
    (b"\xd0\xcf\x11\xe0", SPREADSHEET),
];

/// Fails if `head`, which the file at `path` begins with, is of such a format.
pub fn refuse(path: &Path, head: &[u8]) -> Result<()> {
    let known = FORMATS.iter().find(|(signature, _)| head.starts_with(signature));
    known.map_or(Ok(()), |(_, what)| Err(Error::in_file(path, format_args!("this is {what}"))))
}
