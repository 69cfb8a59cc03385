//! The facts behind a load's receipt.

use serde::Serialize;

use crate::ColumnFormat;

/// What the input holds and how it was read.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// Data rows in all files.
    pub rows: u64,
    /// Each file, or each sheet of a workbook, in the order read.
    pub files: Vec<FileReport>,
    /// Each column, in the order of the schema.
    pub columns: Vec<ColumnFormat>,
    /// Things that did not stop the load but deserve a look. Each names its place.
    pub warnings: Vec<String>,
}

/// What one file holds and how it was read.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FileReport {
    /// The path as given, with the sheet in brackets if it is a workbook.
    pub path: String,
    /// Data rows.
    pub rows: u64,
    /// A 128-bit hash of the content, in hexadecimal, to catch a file that is loaded twice.
    pub fingerprint: String,
    /// The format in words, such as `CSV, semicolons, windows-1252, header on line 3`.
    pub read_as: String,
    /// The lines that are not data, in order.
    pub left_out: Vec<LeftOut>,
    /// The file's own totals, each checked against the rows that it covers.
    pub totals: Vec<StatedTotal>,
}

/// Consecutive lines that were left out for one reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LeftOut {
    /// The first line, from 1.
    pub line: u64,
    /// The last line, included.
    pub last_line: u64,
    /// Why, such as `total row`.
    pub reason: String,
    /// The start of the first line's text; empty for blank rows.
    pub text: String,
}

/// One amount of a total row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct StatedTotal {
    /// The total row's line.
    pub line: u64,
    /// The column that it totals.
    pub column: String,
    /// The amount in the file, as a plain decimal.
    pub stated: String,
    /// The sum of the rows that it covers, as a plain decimal.
    pub found: String,
    /// Whether the two are the same, give or take rounding. At least one amount of a total row agrees.
    pub agrees: bool,
    /// How many rows it covers: all of the file's, unless it is a subtotal.
    pub rows: u64,
}
