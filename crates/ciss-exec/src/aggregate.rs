//! The aggregates of a leaf.

use arrow::datatypes::DataType;

/// One column of a leaf's groups.
#[derive(Debug, Clone)]
pub enum Aggregate {
    /// A sum, count or average.
    Summed(Summed),
    /// A variance or a standard deviation.
    Spread(Spread),
    /// One of the leaf's statistics.
    Statistic {
        /// Which.
        index: usize,
        /// The type of its result.
        data_type: DataType,
    },
}

impl Aggregate {
    /// The type of its result.
    pub fn data_type(&self) -> &DataType {
        match self {
            Self::Summed(Summed { data_type, .. }) | Self::Statistic { data_type, .. } => data_type,
            Self::Spread(_) => &DataType::Float64,
        }
    }

    /// Its sums, if it is a sum, count or average.
    pub fn as_summed(&self) -> Option<&Summed> {
        if let Self::Summed(summed) = self { Some(summed) } else { None }
    }
}

/// How a variance follows from a leaf's sums.
#[derive(Debug, Clone, Copy)]
pub struct Spread {
    /// The sum that counts the values.
    pub count: usize,
    /// Their sum.
    pub total: usize,
    /// The sum of their squares, as floats.
    pub squares: usize,
    /// How many of their units make one unit of value.
    pub units: f64,
    /// Whether the values are a sample, so that one less than their count divides.
    pub is_of_sample: bool,
    /// Whether its square root is wanted.
    pub is_deviation: bool,
}

/// How a sum, count or average follows from a leaf's sums.
#[derive(Debug, Clone)]
pub struct Summed {
    /// Which it is.
    pub kind: SummedKind,
    /// The sum of its terms.
    pub total: usize,
    /// Whether that sum's term is one, so that its count is its total.
    pub adds_ones: bool,
    /// The sum that counts the rows which are not NULL. Only an average needs more of it than whether there are any.
    pub count: usize,
    /// The digits after the point of its terms, unless they are floats.
    pub scale: Option<i8>,
    /// The type of its result.
    pub data_type: DataType,
}

impl Summed {
    /// How many of the total's units make one unit of value: 100 for cents.
    pub fn units(&self) -> f64 {
        10f64.powi(self.scale.unwrap_or(0).into())
    }
}

/// What is made of a total and a count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SummedKind {
    /// COUNT.
    Count,
    /// SUM.
    Sum,
    /// AVG.
    Average,
}
