//! Tables stored by value strata and random layers, in memory-mapped blocks.
//!
//! A [`Store`] holds tables. A [`Transaction`] changes one by writing immutable segment files and swapping its
//! manifest, and a [`Table`] is one snapshot of it. `docs/format.md` gives the bytes.
//!
//! ```
//! # use std::sync::Arc;
//! use arrow::array::{ArrayRef, Int64Array, RecordBatch};
//! use ciss_block_store::{Layout, LocalStorage, Manifest, Store};
//! use ciss_plan::{Column, ColumnType};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Store::new(Arc::new(LocalStorage::new(folder.path())));
//! let amounts: ArrayRef = Arc::new(Int64Array::from(vec![5, -70, 900]));
//! let columns = vec![Column { name: "amount".into(), kind: ColumnType::Integer }];
//! let mut manifest = Manifest::new("ledger", Layout::new(columns, vec![0], 7));
//!
//! let transaction = store.begin("ledger", std::time::Duration::ZERO)?;
//! let mut writer = transaction.writer(&manifest.layout, None)?;
//! writer.push(&RecordBatch::try_from_iter([("amount", amounts)])?, &mut manifest.layout.draw(1, 0))?;
//! manifest.segments = writer.finish()?;
//! transaction.commit(&manifest)?;
//!
//! assert_eq!(store.open("ledger")?.strata().len(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dictionary;
mod error;
mod file_names;
mod folder;
mod index;
mod layout;
mod manifest;
mod merge_policy;
mod moments;
mod packing;
mod segment;
mod stamps;
mod storage;
mod store;
mod strata;
mod table;
mod value_totals;
mod write;

pub use dictionary::TableDictionary;
pub use error::{Result, StoreError};
pub use layout::{Clustering, Draw, Layout, Levels};
pub use manifest::{Manifest, SegmentRef};
pub use merge_policy::segments_to_merge;
pub use moments::{Moments, Total};
pub use packing::{BLOCK_ROWS, LANES, Plane, VECTORS};
pub use segment::{Block, Chunk, PieceRanges, Run, Segment, ValueTotals};
pub use stamps::Stamp;
pub use storage::{FileEntry, LocalStorage, Mapped, MemoryStorage, Sink, Step, Storage, create_like};
pub use store::{Agreement, Attachment, Store, Transaction};
pub use strata::Stratification;
pub use table::{Chunks, ColumnSummary, Rows, Sought, Stratum, Table, UnusedWords};
pub use value_totals::MAX_TOTALLED_KEYS;
pub use write::{SegmentWriter, clustered_order};

/// The version of the stored format that this release writes. It reads every earlier one too.
pub const FORMAT_VERSION: u32 = 2;
