//! Ranks, and aggregates over windows.

use std::collections::BTreeMap;

use ciss::datafusion::sql::sqlparser::ast::{WindowSpec, WindowType};

use super::aggregates::Aggregate;
use super::order::Order;
use super::scope::{Extra, Frame};
use super::{Row, Scalar, Scope, unsupported, values_at};
use crate::failure::Result;
use crate::values::{Base, Value};

pub(super) struct Window {
    partition: Vec<Scalar>,
    order: Order,
    function: WindowFunction,
}

enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    /// Of the rows up to the last that ties with this one.
    Running(Aggregate),
}

struct NumberedRow<'a> {
    number: usize,
    values: &'a Row,
}

impl AsRef<[Value]> for NumberedRow<'_> {
    fn as_ref(&self) -> &[Value] {
        self.values
    }
}

impl Window {
    /// Its value for each row.
    pub fn over(&self, rows: &[Row], outer: &Frame<'_>) -> Result<Vec<Value>> {
        let mut partitions: BTreeMap<Row, Vec<NumberedRow<'_>>> = BTreeMap::new();
        for (number, row) in rows.iter().enumerate() {
            let key = values_at(&self.partition, &outer.with(row))?;
            partitions.entry(key).or_default().push(NumberedRow { number, values: row });
        }
        let mut values = vec![Value::Null; rows.len()];
        for partition in partitions.into_values() {
            let sorted = self.order.sort(partition, outer)?;
            let mut before = 0;
            for (ties_before, ties) in sorted.chunk_by(|left, right| left.0 == right.0).enumerate() {
                let running = match &self.function {
                    WindowFunction::Running(aggregate) => {
                        aggregate.of(sorted[..before + ties.len()].iter().map(|(_, row)| row.values), outer)?
                    }
                    _ => Value::Null,
                };
                for (place, (_, row)) in ties.iter().enumerate() {
                    values[row.number] = match self.function {
                        WindowFunction::RowNumber => Value::Int((before + place + 1) as i64),
                        WindowFunction::Rank => Value::Int(before as i64 + 1),
                        WindowFunction::DenseRank => Value::Int(ties_before as i64 + 1),
                        WindowFunction::Running(_) => running.clone(),
                    };
                }
                before += ties.len();
            }
        }
        Ok(values)
    }
}

impl Scope<'_> {
    pub fn window(&self, name: &str, aggregate: Option<Aggregate>, window: &WindowType) -> Result<Scalar> {
        let WindowType::WindowSpec(WindowSpec { window_name: None, partition_by, order_by, window_frame: None }) =
            window
        else {
            return Err(unsupported("named windows, and frames"));
        };
        let kind = aggregate.as_ref().map_or(Base::Int8.into(), |aggregate| aggregate.kind);
        let function = match (aggregate, name) {
            (Some(aggregate), _) => WindowFunction::Running(aggregate),
            (None, "row_number") => WindowFunction::RowNumber,
            (None, "rank") => WindowFunction::Rank,
            (None, "dense_rank") => WindowFunction::DenseRank,
            _ => return Err(unsupported(format!("the window function {name}"))),
        };
        let order = Order::new(order_by, |item| self.expression(&item.expr))?;
        Ok(self.add_extra(kind, Extra::Window(Window { partition: self.expressions(partition_by)?, order, function })))
    }
}
