//! What a scan is asked to compute, and what can be said of the result without reading a row.
//!
//! Every column is seen as 64-bit [keys](ColumnType) that sort like its values. A [`ScanRequest`] is made of
//! [`Predicate`]s and [`Number`]s over those keys, and both can be bounded from minima and maxima alone.
//!
//! ```
//! use ciss_plan::{KeyRange, KeySet, Predicate, Verdict};
//!
//! let small = Predicate::test(0, KeySet::between(0, 99));
//! assert_eq!(small.verdict(&|_| KeyRange::of(10, 20)), Verdict::All);
//! assert_eq!(small.verdict(&|_| KeyRange::of(90, 120)), Verdict::Some);
//! ```

mod bounds;
mod column;
mod field;
mod grid;
mod interval;
mod key_set;
mod number;
mod opaque;
mod predicate;
mod request;
mod statistic;
mod tally;

pub use column::{Column, ColumnType, NULL_KEY, float_key, key_float};
pub use field::{Field, Join};
pub use grid::{LEVELS, level_bands, level_of, rate};
pub use interval::Interval;
pub use key_set::{KeyRange, KeySet, Verdict};
pub use number::{FloatFunction, Number, Operator};
pub use opaque::{Opaque, OpaqueError};
pub use predicate::{Comparison, Predicate};
pub use request::{GroupKey, Ranking, ScanRequest, Shortlist, SoughtTexts, Sum, Term};
pub use statistic::{End, Operand, Quantile, Statistic, StatisticKind};
pub use tally::{Effort, Overflow, Partial, Tally, Totals};
