//! Rows whose cells are exact or estimated, and which may themselves be in doubt.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, RecordBatch, UInt32Array};
use arrow::compute::{SortColumn, SortOptions, cast, concat, lexsort_to_indices, take};
use arrow::datatypes::{DataType, Float64Type};
use ciss_plan::Verdict;

use crate::Result;
use crate::value::{Decision, Estimate};

/// A cell's estimate, unless it is exact.
pub(crate) type Cell = Option<Arc<Estimate>>;

#[derive(Debug, Clone)]
pub(crate) struct Column {
    /// The values of the cells that are exact. The others mean nothing.
    pub exact: ArrayRef,
    /// For each row, or empty if all are exact.
    cells: Vec<Cell>,
}

impl Column {
    pub fn exact(exact: ArrayRef) -> Self {
        Self { exact, cells: Vec::new() }
    }

    pub fn new(exact: ArrayRef, cells: Vec<Cell>) -> Self {
        if cells.iter().all(Option::is_none) { Self::exact(exact) } else { Self { exact, cells } }
    }

    pub fn is_exact(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn estimate(&self, row: usize) -> Option<&Arc<Estimate>> {
        self.cells.get(row)?.as_ref()
    }

    /// Every cell as an estimate. Of an exact cell that is not a number, it says only whether it is NULL.
    pub fn estimates(&self) -> Result<Vec<Arc<Estimate>>> {
        let rows = self.exact.len();
        if self.cells.len() == rows && self.cells.iter().all(Option::is_some) {
            return Ok(self.cells.iter().flatten().cloned().collect());
        }
        let floats = match self.exact.data_type() {
            kind if kind.is_numeric() || *kind == DataType::Boolean => {
                cast(&self.exact, &DataType::Float64)?.as_primitive::<Float64Type>().clone()
            }
            _ => Float64Array::new(vec![f64::NAN; rows].into(), self.exact.logical_nulls()),
        };
        let cell = |(row, value)| self.estimate(row).cloned().unwrap_or_else(|| Arc::new(Estimate::exact(value)));
        Ok(floats.iter().enumerate().map(cell).collect())
    }

    /// The cells of these rows, with NULL for a NULL row.
    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        let exact = take(&self.exact, rows, None)?;
        if self.is_exact() {
            return Ok(Self::exact(exact));
        }
        Ok(Self::new(exact, rows.iter().map(|row| self.cells[row? as usize].clone()).collect()))
    }

    /// Notes that in some rows, whether the row exists no longer rests on its cell's own group.
    pub fn detach(&mut self, is_detached: impl Fn(usize) -> bool) {
        for (row, cell) in self.cells.iter_mut().enumerate() {
            if let Some(estimate) = cell
                && estimate.vanishes
                && is_detached(row)
            {
                Arc::make_mut(estimate).vanishes = false;
            }
        }
    }

    pub fn concat(parts: &[&Self]) -> Result<Self> {
        let exact = concat(&parts.iter().map(|part| &*part.exact).collect::<Vec<_>>())?;
        if parts.iter().all(|part| part.is_exact()) {
            return Ok(Self::exact(exact));
        }
        let cells = parts.iter().flat_map(|part| (0..part.exact.len()).map(|row| part.estimate(row).cloned()));
        Ok(Self::new(exact, cells.collect()))
    }
}

/// Whether a row is one of its frame.
#[derive(Debug, Clone)]
pub(crate) struct Standing {
    pub exists: Decision,
    /// Whether all that is in doubt is whether its group has rows, so that it may go unlisted if it is small.
    pub is_merely_unseen: bool,
    /// Whether it stands for any number of groups that have not been seen. Its keys are then unknown.
    pub is_phantom: bool,
}

impl Standing {
    pub const CERTAIN: Self = Self {
        exists: Decision { verdict: Verdict::All, is_likely: true, calls: Vec::new() },
        is_merely_unseen: true,
        is_phantom: false,
    };

    /// The standing of a row that must also meet a condition, and must then be certain.
    pub fn provided(&self, condition: Decision) -> Self {
        Self { exists: self.exists.clone().and(condition), is_merely_unseen: false, ..*self }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Frame {
    pub columns: Vec<Column>,
    pub rows: usize,
    /// For each row, or empty if all are certain.
    standings: Vec<Standing>,
    /// If the rows are still in the order that the sample found them in: their groups' keys, to sort them by.
    pub unsorted_keys: Vec<ArrayRef>,
}

impl Frame {
    pub fn new(columns: Vec<Column>, rows: usize) -> Self {
        Self { columns, rows, ..Self::default() }
    }

    pub fn of(batch: &RecordBatch) -> Self {
        Self::new(batch.columns().iter().cloned().map(Column::exact).collect(), batch.num_rows())
    }

    pub fn standing(&self, row: usize) -> &Standing {
        static CERTAIN: Standing = Standing::CERTAIN;
        self.standings.get(row).unwrap_or(&CERTAIN)
    }

    pub fn is_certain(&self) -> bool {
        self.standings.is_empty()
    }

    pub fn has_phantom(&self) -> bool {
        self.standings.iter().any(|standing| standing.is_phantom)
    }

    /// Whether a column is exact in every row but a phantom's.
    pub fn is_exact_key(&self, column: usize) -> bool {
        let column = &self.columns[column];
        column.is_exact() || (0..self.rows).all(|row| column.estimate(row).is_none() || self.standing(row).is_phantom)
    }

    /// With a standing for each row, and without the rows that it rules out.
    pub fn with_standings(mut self, standings: Vec<Standing>) -> Result<Self> {
        let possible = (0..self.rows as u32).filter(|&row| standings[row as usize].exists.verdict != Verdict::None);
        let possible: UInt32Array = possible.collect();
        let is_certain = standings.iter().all(|standing| !standing.exists.is_open());
        self.standings = if is_certain { Vec::new() } else { standings };
        if possible.len() == self.rows { Ok(self) } else { self.take(&possible) }
    }

    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        let mut standings = Vec::new();
        if !self.is_certain() && rows.iter().flatten().any(|row| self.standing(row as usize).exists.is_open()) {
            let standing = |row: Option<u32>| row.map_or(Standing::CERTAIN, |row| self.standing(row as usize).clone());
            standings = rows.iter().map(standing).collect();
        }
        Ok(Self {
            columns: self.columns.iter().map(|column| column.take(rows)).collect::<Result<_>>()?,
            rows: rows.len(),
            standings,
            unsorted_keys: self.unsorted_keys.iter().map(|key| take(key, rows, None)).collect::<Result<_, _>>()?,
        })
    }

    /// The order of the rows by `keys`, or of the first `limit`. Ties go by their groups' keys or their present order.
    pub fn order_by(&self, mut keys: Vec<SortColumn>, limit: Option<usize>) -> Result<UInt32Array> {
        let present = || (0..self.rows as u32).collect::<UInt32Array>();
        if self.rows < 2 || limit == Some(0) || (keys.is_empty() && self.unsorted_keys.is_empty()) {
            return Ok(present().slice(0, limit.unwrap_or(self.rows).min(self.rows)));
        }
        keys.extend(self.unsorted_keys.iter().cloned().map(ascending));
        if self.unsorted_keys.is_empty() || self.has_phantom() {
            keys.push(ascending(Arc::new(present())));
        }
        keys.retain(|key| !key.values.data_type().is_null());
        for key in &mut keys {
            key.values = comparable(&key.values);
        }
        if keys.is_empty() {
            return Ok(present());
        }
        Ok(lexsort_to_indices(&keys, limit.filter(|&limit| limit < self.rows))?)
    }

    /// The rows in an order that was made by [`Self::order_by`].
    pub fn arranged(mut self, order: &UInt32Array) -> Result<Self> {
        self.unsorted_keys.clear();
        self.take(order)
    }

    /// The rows in an order that does not depend on the sample.
    pub fn settled(self) -> Result<Self> {
        if self.unsorted_keys.is_empty() || self.rows < 2 {
            return Ok(Self { unsorted_keys: Vec::new(), ..self });
        }
        let order = self.order_by(Vec::new(), None)?;
        self.arranged(&order)
    }

    /// The rows of each in turn. All have the same types.
    pub fn concat(parts: &[Self]) -> Result<Self> {
        let column = |index: usize| Column::concat(&parts.iter().map(|part| &part.columns[index]).collect::<Vec<_>>());
        let columns = (0..parts[0].columns.len()).map(column).collect::<Result<_>>()?;
        let whole = Self::new(columns, parts.iter().map(|part| part.rows).sum());
        if parts.iter().all(Self::is_certain) {
            return Ok(whole);
        }
        whole.with_standings(
            parts.iter().flat_map(|part| (0..part.rows).map(|row| part.standing(row).clone())).collect(),
        )
    }
}

pub(crate) fn ascending(values: ArrayRef) -> SortColumn {
    SortColumn { values, options: Some(SortOptions::default().nulls_last()) }
}

/// The values with one zero and one NaN, since Arrow tells their signs apart and SQL does not.
pub(crate) fn comparable(values: &ArrayRef) -> ArrayRef {
    let floats = match values.data_type() {
        kind if kind.is_floating() => cast(values, &DataType::Float64).unwrap_or_else(|_| values.clone()),
        _ => return values.clone(),
    };
    let plain = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 };
    Arc::new(floats.as_primitive::<Float64Type>().unary::<_, Float64Type>(plain))
}
