//! The order that queries, windows and aggregates sort by.

use std::cmp::Ordering;

use ciss::datafusion::sql::sqlparser::ast::{OrderByExpr, OrderBySort};

use super::scope::Frame;
use super::{Row, Scalar, values_at};
use crate::failure::Result;
use crate::values::Value;

/// The keys of an `ORDER BY`.
#[derive(Default)]
pub(super) struct Order(Vec<SortKey>);

struct SortKey {
    value: Scalar,
    is_descending: bool,
    has_nulls_first: bool,
}

impl Order {
    pub fn new(items: &[OrderByExpr], bind: impl Fn(&OrderByExpr) -> Result<Scalar>) -> Result<Self> {
        let key = |item: &OrderByExpr| {
            let is_descending = matches!(item.options.sort, Some(OrderBySort::Desc));
            let has_nulls_first = item.options.nulls_first.unwrap_or(is_descending);
            Ok(SortKey { value: bind(item)?, is_descending, has_nulls_first })
        };
        items.iter().map(key).collect::<Result<_>>().map(Self)
    }

    /// The items in order, each after its keys.
    pub fn sort<T: AsRef<[Value]>>(
        &self,
        items: impl IntoIterator<Item = T>,
        outer: &Frame<'_>,
    ) -> Result<Vec<(Row, T)>> {
        let keys = |item: &T| values_at(self.0.iter().map(|key| &key.value), &outer.with(item.as_ref()));
        let mut keyed = items.into_iter().map(|item| Ok((keys(&item)?, item))).collect::<Result<Vec<_>>>()?;
        keyed.sort_by(|(left, _), (right, _)| self.compare(left, right));
        Ok(keyed)
    }

    fn compare(&self, left: &[Value], right: &[Value]) -> Ordering {
        let by_key = |(key, (left, right)): (&SortKey, (&Value, &Value))| {
            let is_reversed = if left.is_null() || right.is_null() { key.has_nulls_first } else { key.is_descending };
            if is_reversed { right.cmp(left) } else { left.cmp(right) }
        };
        self.0.iter().zip(left.iter().zip(right)).map(by_key).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}
