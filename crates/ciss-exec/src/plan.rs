//! The remainder of a statement: what is done with the groups of its leaves.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use ciss_plan::{End, Number, Opaque, OpaqueError, Predicate, Shortlist};

use crate::{Aggregate, Summed, SummedKind};

/// One step. Columns are named by their places in its input.
#[derive(Debug, Clone)]
pub enum Node {
    /// The groups of a leaf.
    Sums(Sums),
    /// Rows that are known exactly.
    Values(RecordBatch),
    /// The same in an order that must not show. Where nothing else decides, they are sorted by their columns.
    Unordered(RecordBatch),
    /// A column for each expression.
    Project(Box<Node>, Vec<Expression>),
    /// The rows on which a condition is true.
    Filter(Box<Node>, Expression, UnseenGroups),
    /// The rows in order, or some of them by their place.
    Order(Box<Node>, Order),
    /// The rows of each input in turn. All have the same types.
    Union(Vec<Node>),
    /// The columns of the first input and then of the second.
    Join(Box<[Node; 2]>, Join),
    /// The input with one more column.
    Window(Box<Node>, Window),
    /// The keys, the reductions and the labels of groups of the input's rows.
    Regroup(Box<Node>, Regroup),
    /// The one row of the input, or a row of NULLs.
    Scalar(Box<Node>),
}

impl Node {
    /// The nodes that it works on.
    pub fn inputs(&self) -> &[Self] {
        match self {
            Self::Sums(_) | Self::Values(_) | Self::Unordered(_) => &[],
            Self::Union(inputs) => inputs,
            Self::Join(sides, _) => &sides[..],
            Self::Project(input, _)
            | Self::Filter(input, ..)
            | Self::Order(input, _)
            | Self::Window(input, _)
            | Self::Regroup(input, _)
            | Self::Scalar(input) => std::slice::from_ref(input),
        }
    }

    /// The leaves that it depends on, some perhaps twice.
    pub fn leaves(&self) -> Vec<usize> {
        match self {
            Self::Sums(sums) => vec![sums.leaf],
            other => other.inputs().iter().flat_map(Self::leaves).collect(),
        }
    }

    /// A leaf of which it keeps only the first groups by one sum, and nothing else.
    pub fn shortlist(&self) -> Option<(usize, Shortlist)> {
        match self {
            Self::Order(input, Order { keys, kept: Some(kept) }) if kept.end < usize::MAX => {
                let key = keys.first()?;
                let (leaf, summed) = input.aggregate_in(key.column)?;
                let end = if key.options.descending { End::Greatest } else { End::Least };
                let are_empty_groups_last = match summed.kind {
                    SummedKind::Count => end == End::Greatest,
                    kind => kind == SummedKind::Sum && summed.count == summed.total && !key.options.nulls_first,
                };
                let shortlist = Shortlist { sum: summed.total, end, count: kept.end.clamp(1, 1 << 32) };
                are_empty_groups_last.then_some((leaf, shortlist))
            }
            Self::Project(input, _) | Self::Order(input, _) => input.shortlist(),
            _ => None,
        }
    }

    /// The leaf and the aggregate that a column is, if the rows are that leaf's groups.
    fn aggregate_in(&self, column: usize) -> Option<(usize, &Summed)> {
        match self {
            Self::Sums(sums) if sums.grouping.is_none() => {
                let aggregate = column.checked_sub(sums.key_types.len())?;
                Some((sums.leaf, sums.aggregates.get(aggregate)?.as_summed()?))
            }
            Self::Project(input, expressions) => match expressions[column] {
                Expression::Column(column) => input.aggregate_in(column),
                Expression::Computed(_) => None,
            },
            _ => None,
        }
    }

    /// Whether it combines groups of a leaf with each other, for which all that can exist must be listed.
    pub fn combines_groups_of(&self, leaf: usize) -> bool {
        match self {
            Self::Sums(sums) => sums.leaf == leaf && sums.grouping.is_some(),
            Self::Join(..) | Self::Window(..) | Self::Regroup(..) => self.leaves().contains(&leaf),
            other => other.inputs().iter().any(|input| input.combines_groups_of(leaf)),
        }
    }
}

/// The keys, the aggregates and the labels of a leaf's groups.
#[derive(Debug, Clone)]
pub struct Sums {
    /// The leaf.
    pub leaf: usize,
    /// The type of each key.
    pub key_types: Vec<DataType>,
    /// The aggregates.
    pub aggregates: Vec<Aggregate>,
    /// Its subtotals, if it has any.
    pub grouping: Option<Grouping>,
}

/// ROLLUP, CUBE or GROUPING SETS.
#[derive(Debug, Clone)]
pub struct Grouping {
    /// For each set, whether it has each key.
    pub sets: Vec<Vec<bool>>,
    /// Further columns, each with a value for each set.
    pub labels: Vec<ArrayRef>,
}

/// A value for each row.
#[derive(Debug, Clone)]
pub enum Expression {
    /// A column as it is.
    Column(usize),
    /// Anything else.
    Computed(Arc<Computed>),
}

/// An expression of columns.
#[derive(Debug)]
pub struct Computed {
    /// How to work it out exactly. Its fields are columns.
    pub exact: Box<dyn Opaque>,
    /// Its type.
    pub data_type: DataType,
    /// How to bound it, if that can be done and may be needed.
    pub formula: Option<Formula>,
}

/// An expression as arithmetic on floats.
///
/// Field 2i is the value of operand i, and field 2i + 1 is 1 where that is not NULL and otherwise 0.
#[derive(Debug)]
pub struct Formula {
    /// Its value.
    pub number: Number,
    /// Where it is not NULL or, for a condition, true.
    pub present: Predicate,
    /// Its operands.
    pub operands: Vec<Expression>,
}

/// A column to sort by.
#[derive(Debug, Clone, Copy)]
pub struct SortKey {
    /// The column.
    pub column: usize,
    /// Its direction.
    pub options: SortOptions,
}

/// ORDER BY, OFFSET and LIMIT.
#[derive(Debug, Clone, Default)]
pub struct Order {
    /// What the rows are sorted by.
    pub keys: Vec<SortKey>,
    /// The places that are kept, if not all.
    pub kept: Option<Range<usize>>,
}

/// What a filter or a join makes of the groups that have not been seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum UnseenGroups {
    /// Each must be ruled in or out.
    #[default]
    Settled,
    /// They may go unlisted once they are small, as they may without it.
    Spared,
}

/// Which rows of two inputs are paired.
#[derive(Debug, Clone, Default)]
pub struct Join {
    /// Columns of each input, of the same types, that are equal and not NULL in a pair.
    pub keys: Vec<[usize; 2]>,
    /// What else must be true of a pair.
    pub condition: Option<Expression>,
    /// For each input, whether its rows that have no partner are kept.
    pub keeps_unpaired: [bool; 2],
    /// The first input's can be spared only if no column of the second is used afterwards.
    pub unseen: UnseenGroups,
}

/// A function of the rows around each row.
#[derive(Debug, Clone)]
pub struct Window {
    /// The columns of PARTITION BY.
    pub partition: Vec<usize>,
    /// The order within a partition.
    pub order: Vec<SortKey>,
    /// The function.
    pub function: WindowFunction,
}

/// What a [`Window`] works out.
#[derive(Debug, Clone)]
pub enum WindowFunction {
    /// The row's place, as a whole number of this type.
    Rank(RankKind, DataType),
    /// LAG or LEAD.
    Shift {
        /// The column to take.
        column: usize,
        /// How many rows on.
        offset: i64,
        /// The column of the row itself to take if there is no such row.
        default: usize,
    },
    /// A column of the first row of an extent.
    First(usize, Extent),
    /// A column of its last row.
    Last(usize, Extent),
    /// An aggregate of an extent.
    Reduce(Reduction, Extent),
}

/// How places are numbered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RankKind {
    /// One number for each row.
    RowNumber,
    /// Equal rows share a number, and leave a gap.
    Rank,
    /// Equal rows share a number, and leave no gap.
    Dense,
}

/// The frame of a window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    /// Its first row, counted from the current one, unless that is the partition's first.
    pub start: Option<i64>,
    /// The same for its last row.
    pub end: Option<i64>,
    /// Whether the current row stands for all that are equal to it in the order. Both offsets are then zero.
    pub has_peers: bool,
}

/// A further aggregation.
#[derive(Debug, Clone)]
pub struct Regroup {
    /// The columns to group by.
    pub keys: Vec<usize>,
    /// The aggregates.
    pub reductions: Vec<Reduction>,
    /// The sets of keys, which may be just one.
    pub grouping: Grouping,
}

/// An aggregate of one column.
#[derive(Debug, Clone)]
pub struct Reduction {
    /// Which it is.
    pub kind: ReductionKind,
    /// The column.
    pub column: usize,
    /// How to work it out exactly.
    pub exact: Arc<dyn Reducer>,
}

/// An aggregate that has bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReductionKind {
    /// COUNT.
    Count,
    /// SUM.
    Sum,
    /// AVG.
    Average,
    /// MIN.
    Least,
    /// MAX.
    Greatest,
}

/// An aggregate that only its maker can work out.
pub trait Reducer: Debug + Send + Sync {
    /// Its value over each range of `values`. A range that only extends the one before it costs only the new part.
    fn reduce(&self, values: &ArrayRef, ranges: &[Range<usize>]) -> Result<ArrayRef, OpaqueError>;
}
