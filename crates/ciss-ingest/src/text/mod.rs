//! Tables whose cells are text: CSV, JSON Lines and workbook sheets.
//!
//! A file is read in [`pieces`], on several threads, two or three times:
//!
//! 1. The [`survey`] finds the [`header`] and [`layout`] from the first rows, then takes a [`profile`] of every column.
//! 2. If some rows might be totals or notes, the [`review`] decides on each.
//! 3. Once [`settle`](mod@settle) has chosen types and formats from all the files' profiles, [`build`] makes the batches.

mod build;
mod classify;
mod column_type;
mod csv;
mod decode;
mod doubts;
mod findings;
mod header;
mod intent;
mod json;
mod kind;
mod labels;
mod layout;
mod notes;
mod pieces;
mod profile;
mod readings;
mod review;
mod rows;
mod running_sums;
mod separator;
mod settle;
mod sheet_marks;
mod subtotals;
mod survey;
mod totals;
mod typed;
mod typed_cells;
mod unquoted;
mod words;
#[cfg(feature = "workbooks")]
mod workbook;

use std::sync::Arc;

pub(crate) use settle::settle;
pub(crate) use typed::survey_retyped;

use ciss_threads::Pool;

use self::{doubts::DoubtfulRow, intent::Intent, pieces::Content, profile::Profile};
use crate::{CellPlace, ColumnFormat, FileFormat, FileReport, ReadOptions, error::Result, source::Source};

/// A surveyed file or sheet.
pub(crate) struct TextFile {
    content: Content,
    options: Arc<ReadOptions>,
    /// The names of all its columns, and the columns that are not left out.
    pub names: Vec<String>,
    columns: Vec<Column>,
    /// The rows up to this line are titles and the header.
    header_line: u64,
    /// The lines after the header that are neither data nor blank, in order.
    left_out: Vec<u64>,
    /// Its refusal waits, since a stray word may be the cause.
    doubtful_row: Option<DoubtfulRow>,
}

struct Column {
    /// The position in the file, from 0.
    index: usize,
    intent: Intent,
    profile: Profile,
    /// Text until it is settled.
    format: ColumnFormat,
    /// Whether a lone dash is zero, as it is in money, or no value.
    dash_is_zero: bool,
}

/// Surveys a file, or each chosen sheet of a workbook.
pub(crate) fn open(
    source: Source,
    format: FileFormat,
    options: &Arc<ReadOptions>,
    pool: &Pool,
    warnings: &mut Vec<String>,
) -> Result<Vec<(TextFile, FileReport)>> {
    let contents = match format {
        #[cfg(feature = "workbooks")]
        FileFormat::Xlsx => workbook::read(source, options, warnings)?,
        #[cfg(not(feature = "workbooks"))]
        FileFormat::Xlsx => {
            return Err(crate::IngestError::file(&source.name, "this build lacks the feature `workbooks`"));
        }
        _ => vec![Content::of_text(source, format, options)?],
    };
    contents.into_iter().map(|content| survey::survey(content, options, pool, warnings)).collect()
}

impl TextFile {
    pub fn formats(&self) -> impl Iterator<Item = &ColumnFormat> {
        self.columns.iter().map(|column| &column.format)
    }
}

/// A column with the name of its file.
#[derive(Clone, Copy)]
struct Placed<'a> {
    path: &'a str,
    column: &'a Column,
}

impl Placed<'_> {
    fn place(&self, spot: &readings::Spot) -> Box<CellPlace> {
        Box::new(CellPlace {
            path: self.path.to_owned(),
            line: spot.line,
            column: self.column.index + 1,
            name: self.column.format.name.clone(),
            found: spot.text.clone(),
        })
    }
}
