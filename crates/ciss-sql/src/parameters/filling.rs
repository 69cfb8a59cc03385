//! Puts values in the places of a syntax tree's parameters.

use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, CastKind, Expr, GroupByExpr, OrderByKind, Query, Select, TableFactor, TypedString,
};

use super::hints::spelling_of;
use super::literal::literal_of;
use super::{Slots, Value, misfit};
use crate::dialect::{ListText, UNKNOWN, long_lists};
use crate::syntax::MAX_SQL_BYTES;
use crate::syntax::at::AtClause;
use crate::syntax::tree::{call, take};
use crate::{Result, SqlError};

/// The most that the values may weigh, counted at each use. A number weighs as much as a short text.
const MAX_BYTES: usize = 4 * MAX_SQL_BYTES;
const BYTES_OF_ANY_VALUE: usize = 8;

pub(crate) struct Filler<'a> {
    slots: &'a Slots,
    /// One for each slot. Where there is none, a call of [`UNKNOWN`] marks its places.
    values: Vec<Option<Value>>,
    /// Whether the values only stand in for real ones.
    is_trial: bool,
    bytes: usize,
}

impl<'a> Filler<'a> {
    pub fn new(slots: &'a Slots, values: Vec<Value>) -> Self {
        Self { is_trial: false, ..Self::trial(slots, values.into_iter().map(Some).collect()) }
    }

    /// One for a statement that is to be bound, and never run.
    pub fn trial(slots: &'a Slots, values: Vec<Option<Value>>) -> Self {
        Self { slots, values, is_trial: true, bytes: 0 }
    }

    /// About how much longer the statement would be with each value written out once.
    pub fn length(&self) -> usize {
        self.values.iter().flatten().map(weight).sum::<usize>().min(MAX_BYTES)
    }

    /// Fills one node, before its operands are visited.
    pub fn fill(&mut self, expr: &mut Expr) -> Result<()> {
        match expr {
            Expr::Value(literal) => {
                if let ast::Value::Placeholder(spelling) = &literal.value
                    && !ListText::is_list(spelling)
                {
                    *expr = self.literal(spelling)?;
                }
            }
            Expr::TypedString(TypedString { data_type, value, .. })
                if matches!(value.value, ast::Value::Placeholder(_)) =>
            {
                let (data_type, operand) = (data_type.clone(), Box::new(Expr::Value(value.clone())));
                *expr = Expr::Cast { kind: CastKind::Cast, expr: operand, data_type, format: None };
            }
            Expr::AnyOp { left, compare_op: op @ BinaryOperator::Eq, right, .. }
            | Expr::AllOp { left, compare_op: op @ BinaryOperator::NotEq, right }
                if spelling_of(right).is_some() =>
            {
                let negated = *op == BinaryOperator::NotEq;
                *expr = Expr::InList { expr: Box::new(take(left)), list: vec![take(right)], negated };
                self.fill(expr)?;
            }
            Expr::InList { list, negated, .. } if self.slots.len() > 0 => {
                *list = self.items(std::mem::take(list))?;
                if list.is_empty() {
                    *expr = Expr::value(ast::Value::Boolean(*negated));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The items of an IN list, with those of each value that is itself a list.
    fn items(&mut self, written: Vec<Expr>) -> Result<Vec<Expr>> {
        let mut items = Vec::with_capacity(written.len());
        for item in written {
            match spelling_of(&item).filter(|spelling| !ListText::is_list(spelling)) {
                Some(spelling) => match self.literal(spelling)? {
                    Expr::Array(list) => items.extend(list.elem),
                    single => items.push(single),
                },
                None => items.push(item),
            }
        }
        Ok(long_lists::pack_items(items))
    }

    fn literal(&mut self, spelling: &str) -> Result<Expr> {
        let Some(place) = self.slots.place_of(spelling) else {
            return Err(SqlError::syntax(format!("a parameter is written ?, $1 or $name, not {spelling}")));
        };
        let Some(value) = &self.values[place] else {
            return Ok(call(UNKNOWN, [Expr::value(ast::Value::Number(place.to_string(), false))]));
        };
        self.bytes += weight(value);
        if self.bytes > MAX_BYTES {
            return Err(SqlError::Limit(format!("the parameters' values take more than {MAX_BYTES} bytes")));
        }
        literal_of(value).map_err(|fault| misfit(format!("parameter {spelling} {fault}")))
    }

    /// A trial reads the present, since a stand-in names no version.
    pub fn fill_table(&self, table: &mut TableFactor) {
        if let TableFactor::Table { args, .. } = table
            && self.is_trial
            && self.slots.len() > 0
        {
            args.take_if(|arguments| {
                AtClause::of(&arguments.args).is_some_and(|mut clause| has_parameter(&mut clause.value))
            });
        }
    }

    pub fn check_order(query: &Query) -> Result<()> {
        let Some(OrderByKind::Expressions(keys)) = query.order_by.as_ref().map(|order| &order.kind) else {
            return Ok(());
        };
        keys.iter().try_for_each(|key| check_key(&key.expr, "ORDER BY"))
    }

    pub fn check_groups(select: &Select) -> Result<()> {
        let GroupByExpr::Expressions(keys, _) = &select.group_by else { return Ok(()) };
        keys.iter().try_for_each(|key| check_key(key, "GROUP BY"))
    }
}

fn has_parameter(expr: &mut Expr) -> bool {
    crate::syntax::tree::Aggregates::NONE.any(expr, |step| spelling_of(step).is_some()).unwrap_or(true)
}

/// A whole number there would be taken for the place of a column.
fn check_key(key: &Expr, clause: &str) -> Result<()> {
    match key {
        Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => {
            sets.iter().flatten().try_for_each(|key| check_key(key, clause))
        }
        Expr::Tuple(keys) => keys.iter().try_for_each(|key| check_key(key, clause)),
        _ => spelling_of(key).map_or(Ok(()), |spelling| {
            Err(misfit(format!("parameter {spelling} is a value, so it cannot name a column of {clause}")))
        }),
    }
}

fn weight(value: &Value) -> usize {
    match value {
        Value::Text(text) | Value::Number(text) => BYTES_OF_ANY_VALUE + text.len(),
        Value::List(items) => items.iter().map(weight).sum(),
        _ => BYTES_OF_ANY_VALUE,
    }
}
