//! A table of places that show what each label means.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use scanpath_engine::data::{Label, Point, Time};
use scanpath_engine::error::{Error, Result};

use crate::formats::Tally;
use crate::formats::files::folder_of;
use crate::formats::text::lines::Text;
use crate::formats::text::table::{Header, Table};
use crate::formats::text::times::{time_column, time_in};
use crate::formats::write::without_formula_guard;

pub const MAX_ROWS: usize = 10_000;
/// The label of a place that has none of the others.
pub const NONE: &str = "none";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spot {
    /// In the pixels of a still.
    At(Point),
    /// Where the viewer of a recording looked, or else these fractions of the frame.
    When(Time, Option<[f64; 2]>),
}

#[derive(Debug)]
pub struct Example {
    /// The still or the recording.
    pub path: PathBuf,
    /// The same as the table has it.
    pub name: String,
    pub spot: Spot,
    /// `None` for [`NONE`].
    pub label: Option<Arc<str>>,
    /// Its file and line, for errors.
    pub row: String,
}

struct ExampleColumns {
    label: usize,
    /// The columns of the picture, x and y.
    still: Option<[usize; 3]>,
    /// The column of the recording, and that of the time with its unit.
    moment: Option<(usize, (usize, i64))>,
    /// The columns `frame_x` and `frame_y`.
    place: Option<(usize, usize)>,
}

fn text(table: &Table, column: usize) -> Result<&str> {
    table.text(column).map(|cell| without_formula_guard(cell).trim())
}

impl ExampleColumns {
    fn find(header: &Header) -> Option<Self> {
        let still = || {
            Some([
                header.find(&["picture", "image"])?,
                header.find(&["x", "xpx"])?,
                header.find(&["y", "ypx"])?,
            ])
        };
        let moment = header.find(&["recording"]).zip(time_column(header, &["time"]));
        let label = header.find(&["label"]).filter(|_| still().is_some() || moment.is_some())?;
        Some(Self {
            label,
            still: still(),
            moment,
            place: header.find(&["framex"]).zip(header.find(&["framey"])),
        })
    }

    /// The file that the current row names, and the spot in it.
    fn spot(&self, table: &mut Table) -> Result<(String, Spot)> {
        match (self.still, self.moment) {
            (Some([picture, x, y]), _) if !table.cell(picture).is_empty() => {
                let place = table.float(x)?.zip(table.float(y)?);
                let (x, y) =
                    place.ok_or_else(|| table.fault("a picture needs both `x` and `y`, in pixels"))?;
                Ok((text(table, picture)?.to_owned(), Spot::At(Point { x, y })))
            }
            (_, Some((recording, time))) if !table.cell(recording).is_empty() => {
                let time = time_in(table, time)?.ok_or_else(|| table.fault("a recording needs a `time`"))?;
                let place = match self.place {
                    Some((x, y)) => table.float(x)?.zip(table.float(y)?).map(Into::into),
                    None => None,
                };
                Ok((text(table, recording)?.to_owned(), Spot::When(time, place)))
            }
            _ => Err(table.fault("the row names no picture or recording; repeat the name in each row")),
        }
    }
}

/// Labels that differ only in their letter case are one, spelt as in the first row that has it. A row with
/// no label is not answered yet, and is left out.
pub fn read(path: &Path, tally: &mut Tally) -> Result<Vec<Example>> {
    let file = Text::open(path)?;
    let Some((columns, header)) =
        file.headers().find_map(|header| Some((ExampleColumns::find(&header)?, header)))
    else {
        let fault =
            "it needs the columns `picture`, `x`, `y` and `label`, or `recording`, `time` and `label`";
        return Err(Error::in_file(path, format!("{fault}; {}", file.describe_columns())));
    };
    let mut table = file.into_table(header)?;
    let mut examples = Vec::<Example>::new();
    table.has_text_in(columns.label);
    let mut spellings = std::collections::HashMap::<String, Arc<str>>::new();
    while table.next_row(tally)? {
        let label = Label::spelling(text(&table, columns.label)?);
        if label.is_empty() {
            tally.add("unanswered", "rows with no label");
            continue;
        } else if examples.len() == MAX_ROWS {
            return Err(table.fault(format_args!("the table is over the limit of {MAX_ROWS} examples")));
        }
        let (name, spot) = columns.spot(&mut table)?;
        let label = (!label.eq_ignore_ascii_case(NONE))
            .then(|| spellings.entry(label.to_lowercase()).or_insert(label).clone());
        let name = name.replace('\\', "/");
        examples.push(Example { path: folder_of(path).join(&name), name, spot, label, row: table.place() });
    }
    let is_a_fraction =
        |example: &Example| matches!(example.spot, Spot::At(Point { x, y }) if x.max(y) <= 1.0);
    match examples.first() {
        None => Err(Error::in_file(path, "it has no rows with a `label`; write `none` where no label fits")),
        Some(first) if examples.iter().all(is_a_fraction) => {
            Err(Error::input("`x` and `y` look like fractions; give them in pixels").within(&first.row))
        }
        Some(_) => Ok(examples),
    }
}
