//! Approximate SQL over large, signed, heavy-tailed ledgers, with intervals that hold at any stopping point.
//!
//! Open a [`Database`], [load](Database::load) Arrow batches or [files](Database::load_files) into it, and
//! [query](Database::query) it. Plain SQL is exact; a [`Tolerance`] or a time limit allows an estimate.
//!
//! ```
//! use ciss::{Database, LoadOptions, QueryOptions, Tolerance};
//! use ciss_synth::{Ledger, Shape};
//!
//! # let folder = tempfile::tempdir()?;
//! let database = Database::open(folder.path())?;
//! let ledger = Ledger { rows: 500_000, seed: 1, shape: Shape::LogNormal };
//! database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &LoadOptions::default())?;
//!
//! let sql = "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND posted >= DATE '2020-01-01'";
//! let answer = database.query(sql, &QueryOptions::within(Tolerance::relative(0.05)?))?;
//! let claims = answer.estimate(0, 0).expect("a number");
//! assert!(claims.high - claims.low <= 0.1 * claims.value.abs());
//! assert!(answer.rows_read < answer.rows_total / 5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every call blocks, and works inside or outside an async runtime. The library prints nothing and keeps no global
//! state.

#![forbid(unsafe_code)]

mod accuracy;
mod answer;
#[cfg(feature = "s3")]
mod bucket;
mod catalog;
#[cfg(feature = "plots")]
mod chart;
mod columns;
mod compact;
mod control;
mod database;
mod error;
mod export;
mod fields;
mod guard;
mod history;
mod indexes;
mod info;
mod information;
mod load;
mod method;
mod options;
#[cfg(feature = "plots")]
mod plot;
mod quantities;
mod query;
mod recluster;
mod registered;
mod registry;
mod rewrite;
mod saved_views;
mod session;
mod single_table;
mod split;
mod tidy;
mod types;
mod usage;
mod views;

pub use accuracy::{Accuracy, AccuracyOption};
pub use answer::{Answer, AnswerColumn, Cell, Estimate, METADATA_KEY, Margin, Stop, TableVersion};
/// The release of Arrow that batches and results use.
pub use arrow;
/// What a [`Database`] can be kept in, for [`Database::in_storage`].
pub use ciss_block_store::{FileEntry, LocalStorage, Mapped, MemoryStorage, Sink, Step, Storage, StoreError};
/// The models that a [`Method`] can name.
pub use ciss_estimator::models::{ModelKind, Prior};
/// How files are read, and what the receipt says of them.
pub use ciss_ingest as ingest;
pub use ciss_ingest::{Hint, Speller, spell_hints};
#[cfg(feature = "s3")]
pub use ciss_object_store::{CacheSettings, S3Storage};
pub use ciss_scan::{CancelOnDrop, CancelToken, InstructionSet};
pub use ciss_sql::{
    MAX_SQL_BYTES, Mistake, Parameters, Problem, Value, datafusion, is_complete, parameter_names, split_statements,
};
pub use compact::{CompactOptions, Compaction, Recluster};
pub use control::{Control, Progress};
pub use database::{Database, Settings};
pub use error::{Blame, Error, ErrorKind, Result};
pub use export::{OutputFile, write_csv, write_csv_rows, write_file};
pub use fields::{Parameter, ResultField};
pub use history::{
    Commit, CommitFile, MeasureTotal, Signature, Tag, TagOptions, Undo, UndoOptions, Vacuum, VacuumOptions, Version,
    Versions,
};
pub use info::{ColumnInfo, StratumInfo, TableInfo};
pub use information::Relation;
pub use load::{LoadMode, LoadOptions, LoadPart, LoadPlan, Receipt};
pub use method::Method;
pub use options::{Confidence, QueryOptions, Tolerance};
#[cfg(feature = "plots")]
pub use plot::convergence_svg;
pub use quantities::{parse_amount, parse_count, parse_duration, parse_retention};
pub use query::{Explanation, PrepareOptions, Prepared, Rounds, StatementKind, StratumReport};
pub use session::{Session, SessionState};
pub use split::{Split, SplitRows};
pub use views::View;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
