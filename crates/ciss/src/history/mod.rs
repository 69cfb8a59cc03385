//! What a table remembers: its commits, its tags, and the rows that earlier versions need.
//!
//! Rows are kept, not files. Each row is stamped with the version that added it, and a row that a change removes is
//! *retired* with that version, so an earlier version is a filter. A replacement ends an *era*, whose files stay whole.

mod alteration;
mod archive;
mod commit;
mod committing;
mod era;
mod lineage;
mod log;
mod notes;
mod past;
mod tag;
mod tagging;
mod totals;
mod undo;
mod vacuum;
mod verify;
mod versions;

pub(crate) use self::archive::Archive;
pub(crate) use self::commit::REPLACE;
pub use self::commit::{Commit, CommitFile, Signature};
pub(crate) use self::committing::Change;
pub(crate) use self::era::{Era, retire};
pub(crate) use self::notes::Notes;
pub(crate) use self::past::Past;
pub use self::tag::Tag;
pub use self::tagging::TagOptions;
pub use self::totals::MeasureTotal;
pub(crate) use self::totals::{RunningTotal, totals_of};
pub use self::undo::{Undo, UndoOptions};
pub use self::vacuum::{Vacuum, VacuumOptions};
pub use self::versions::{Version, Versions};
