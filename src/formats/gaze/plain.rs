//! The plain gaze table: `time` in seconds on the recording clock, `x` and `y` in frame pixels.

use std::path::Path;

use super::{Clock, GazeFile, Sample, Samples};
use crate::error::{Error, Result};
use crate::formats::Dropped;
use crate::formats::table::{Table, Text};

struct Plain {
    table: Table,
    columns: [usize; 3],
    pupil: Option<usize>,
}

pub fn open(path: &Path) -> Result<GazeFile> {
    let text = Text::open(path)?;
    let found = text.headers().find_map(|header| {
        Some(([header.column("time")?, header.column("x")?, header.column("y")?], header))
    });
    let Some((columns, header)) = found else {
        let seen = match &text.likely_columns()[..] {
            [] => "it has no header".to_owned(),
            names => format!("its columns are `{}`", names.join("`, `")),
        };
        return Err(Error::in_file(
            path,
            format!("a gaze table needs the columns `time`, `x` and `y`, but {seen}"),
        ));
    };
    if let Some(twice) =
        columns.iter().find(|&&column| header.names[column + 1..].contains(&header.names[column]))
    {
        return Err(Error::in_file(
            path,
            format!("two columns are named `{}`; rename one", header.names[*twice]),
        ));
    }
    let pupil = header.column("pupil");
    Ok(GazeFile {
        clock: Clock::Recording,
        samples: Box::new(Plain { table: text.into_table(header)?, columns, pupil }),
    })
}

impl Samples for Plain {
    fn next(&mut self, dropped: &mut Dropped) -> Result<Option<Sample>> {
        let [time, x, y] = self.columns;
        while self.table.next_row(dropped)? {
            let Some(time) = self.table.time(time, 1_000_000_000)? else {
                dropped.add("rows with no time");
                continue;
            };
            let position = self.table.float(x)?.zip(self.table.float(y)?).map(Into::into);
            let pupil = self.pupil.map(|column| self.table.float(column)).transpose()?.flatten();
            return Ok(Some(Sample { time, position, pupil }));
        }
        Ok(None)
    }
}
