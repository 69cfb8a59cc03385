//! Expressions as keys that sort like their values.

use arrow::array::Array;
use arrow::compute::{sort_to_indices, take};
use ciss_plan::{ColumnType, KeySet, NULL_KEY, Number, Operand, Predicate};
use datafusion::logical_expr::Expr;

use super::keys::distinct;
use super::{Lowering, Value, some};
use crate::Result;

impl Lowering {
    /// The expression, and the rows where it is not NULL.
    pub(super) fn operand(&mut self, expr: &Expr) -> Result<Option<(Operand, Predicate)>> {
        let data_type = self.type_of(expr)?;
        if let Some(kind) =
            ColumnType::of(&data_type).filter(|kind| *kind != ColumnType::Text && kind.arrow() == data_type)
            && let Some(Value { number, present }) = self.fitting(expr)?
            && number.is_float() == (kind == ColumnType::Float)
        {
            return Ok(Some((Operand { number, kind, ranked: None }, present)));
        }
        let domain = some!(self.domain(expr, |_, range| range)?);
        if data_type.is_null() {
            return Ok(None);
        }
        let (places, values) = distinct(&domain.results)?;
        let order = sort_to_indices(&values, None, None)?;
        let mut ranks = vec![NULL_KEY; values.len()];
        for (rank, &place) in (0..).zip(order.values()).filter(|(_, place)| values.is_valid(**place as usize)) {
            ranks[place as usize] = rank;
        }
        let Value { number, present } =
            some!(self.tabulated(&domain, places.iter().map(|&place| ranks[place as usize]).collect(), false));
        Ok(Some((Operand { number, kind: ColumnType::Text, ranked: Some(take(&values, &order, None)?) }, present)))
    }

    /// The same for telling values apart, which the codes of a text column do in any order.
    pub(super) fn identity(&mut self, expr: &Expr) -> Result<Option<(Operand, Predicate)>> {
        let (Expr::Column(_), Some((field, kind @ ColumnType::Text))) = (expr, self.only_field(expr)?) else {
            return self.operand(expr);
        };
        Ok(Some((Operand { number: Number::Key(field), kind, ranked: None }, self.test(field, KeySet::not_null()))))
    }
}
