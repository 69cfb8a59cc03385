//! Reads users' files into Arrow batches, without losing or misreading a row.
//!
//! [`Input::open`] settles the schema from the whole input, or stops at the first thing that it would have to
//! guess. [`Input::batches`] then decodes the rows, and [`Input::report`] says what was left out and why.
//!
//! ```
//! use ciss_ingest::{Input, ReadOptions};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("grants.csv");
//! std::fs::write(&path, "Grants\n\nclub;amount\nChess;1.200,50\nRowing;(200,00)\nTotal;1.000,50\n")?;
//!
//! let input = Input::open(&[path], &ReadOptions::default())?;
//! assert_eq!(input.report().rows, 2);
//! assert_eq!(input.report().files[0].totals[0].stated, "1000.50");
//! for batch in input.batches() {
//!     assert_eq!(batch?.num_columns(), 2);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "workbooks"), allow(dead_code, reason = "only workbooks make sheets"))]

mod as_text;
mod batching;
mod calendar;
mod choices;
mod columnar;
mod conform;
mod control_total;
mod error;
mod format;
mod hint;
mod input;
mod lakes;
mod measure;
mod names;
mod options;
mod part;
mod partitions;
mod paths;
mod pipeline;
mod report;
mod source;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod unite;
mod value;
mod wanted;

pub use batching::{batch_bytes, batch_rows, slices_of};
pub use calendar::refuse_infinite_dates;
pub use choices::{ColumnType, DateOrder, DebitSign, DecimalMark, FileFormat};
pub use conform::conform;
pub use control_total::ControlTotal;
pub use error::{CellPlace, IngestError};
pub use format::ColumnFormat;
pub use hint::{Hint, Speller, hint_value, spell_hints};
pub use input::Input;
pub use measure::pick_measure;
pub use options::{LineRange, ReadOptions};
pub use report::{FileReport, LeftOut, Report, StatedTotal};
pub use types::{storable, storable_schema, widen};
