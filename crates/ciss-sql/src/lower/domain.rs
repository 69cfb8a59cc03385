//! Evaluating an expression once for each key of a column that has few.

use arrow::array::ArrayRef;
use ciss_block_store::Rows;
use ciss_plan::{ColumnType, KeyRange, NULL_KEY};
use datafusion::logical_expr::Expr;

use super::Lowering;
use crate::Result;
use crate::dialect::columns_of;

/// Numbers and dates are listed up to this span. A dictionary always is.
const MAX_LISTED_KEYS: u64 = 1 << 16;

/// An expression's value for each key of a field, in order, and last for NULL.
pub(super) struct Domain {
    pub field: usize,
    pub first: i64,
    pub results: ArrayRef,
}

impl Lowering {
    /// The field, if it is the only one that the expression uses and it has keys that can be listed.
    pub(super) fn only_field(&mut self, expr: &Expr) -> Result<Option<(usize, ColumnType)>> {
        let [column] = columns_of(expr)[..] else { return Ok(None) };
        Ok(self.keyed(column)?.filter(|(_, kind)| *kind != ColumnType::Float))
    }

    /// The values of these keys, then NULL.
    pub(super) fn listed(&self, field: usize, keys: impl Iterator<Item = i64>) -> Result<ArrayRef> {
        let origin = self.fields[field];
        let keys = keys.chain([NULL_KEY]).collect();
        Ok(Rows(self.sources.table(origin)).values(origin.column, keys)?)
    }

    /// The expression on every key of its one field, or on those in `narrowed(field)`.
    pub(super) fn domain(
        &mut self,
        expr: &Expr,
        narrowed: impl Fn(usize, KeyRange) -> KeyRange,
    ) -> Result<Option<Domain>> {
        let Some((field, kind)) = self.only_field(expr)? else { return Ok(None) };
        let range = narrowed(field, self.ranges[field]);
        let worth_listing = MAX_LISTED_KEYS.min(self.sources.fact.rows().max(1024));
        if kind != ColumnType::Text && range.span() > worth_listing {
            return Ok(None);
        }
        // A key that fails may be on no row, or on none that the filter lets through, so that is for the scan to find.
        let results =
            self.opaque(expr)?.evaluate(vec![self.listed(field, range.min..=range.max)?], range.span() as usize + 1);
        Ok(results.ok().map(|results| Domain { field, first: range.min, results }))
    }
}
