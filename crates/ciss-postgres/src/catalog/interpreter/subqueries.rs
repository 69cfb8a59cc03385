//! Subqueries in expressions, and `ANY` and `ALL`.

use ciss::datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Query};

use super::operators::{decide, negate};
use super::{Scalar, Scope, unsupported};
use crate::failure::{Result, State};
use crate::values::{Base, Type, Value};

impl Scope<'_> {
    pub fn subquery_expression(&self, expr: &Expr) -> Result<Scalar> {
        let list = |expr: &Expr| match expr {
            Expr::Subquery(query) => self.array_of(query),
            _ => self.expression(expr),
        };
        match expr {
            Expr::Subquery(query) => self.only_value(query),
            Expr::Exists { subquery, negated } => {
                let relation = self.cached(|| self.query(subquery))?;
                let exists = Scalar::new(Base::Bool, move |frame| Ok((!(relation.rows)(frame)?.is_empty()).into()));
                Ok(negate(exists, *negated))
            }
            Expr::InSubquery { expr, subquery, negated } => {
                Ok(negate(self.quantified(expr, &BinaryOperator::Eq, self.array_of(subquery)?, true)?, *negated))
            }
            Expr::AnyOp { left, compare_op, right, .. } => self.quantified(left, compare_op, list(right)?, true),
            Expr::AllOp { left, compare_op, right } => self.quantified(left, compare_op, list(right)?, false),
            _ => Err(unsupported(expr)),
        }
    }

    /// The values of a subquery as a list, and their type. Rows of several columns are records.
    fn values_of(&self, query: &Query) -> Result<(Scalar, Type)> {
        let relation = self.cached(|| self.query(query))?;
        let kind = if let [only] = &relation.columns[..] { only.kind.or_text() } else { Base::Record.into() };
        let value = |row: &Vec<Value>| if let [only] = &row[..] { only.clone() } else { row.iter().cloned().collect() };
        let values =
            Scalar::new(Type::Array(kind.base()), move |frame| Ok((relation.rows)(frame)?.iter().map(value).collect()));
        Ok((values, kind))
    }

    pub fn array_of(&self, query: &Query) -> Result<Scalar> {
        match self.values_of(query)? {
            (values, Type::Plain(_)) => Ok(values),
            _ => Err(unsupported("arrays of arrays")),
        }
    }

    fn only_value(&self, query: &Query) -> Result<Scalar> {
        let (values, kind) = self.values_of(query)?;
        Ok(values.map(kind, |values, _| match values.items() {
            [] => Ok(Value::Null),
            [only] => Ok(only.clone()),
            _ => Err(State::Cardinality.because("a subquery that is used as a value gave more than one row")),
        }))
    }

    /// Compares a value with any item of a list, or else with all.
    fn quantified(&self, left: &Expr, operator: &BinaryOperator, list: Scalar, is_any: bool) -> Result<Scalar> {
        let left = self.expression(left)?;
        let list = match list.kind {
            Type::UNKNOWN => self.coerce(list, Type::Array(left.kind.or_text().base())),
            _ => list,
        };
        let no_array = || State::TypeMismatch.because(format!("ANY and ALL need an array, not {}", list.kind));
        let item = list.kind.item().ok_or_else(no_array)?;
        let left = if left.kind == Type::UNKNOWN { self.coerce(left, item) } else { left };
        let [first, second] =
            [(0, left.kind), (1, item.into())].map(|(place, kind)| super::scope::column_at(place, kind));
        let test = self.operator(first, operator, second)?;
        Ok(Scalar::new(Base::Bool, move |frame| {
            let (value, items) = (left.at(frame)?, list.at(frame)?);
            let truths = items.items().iter().map(|item| test.at(&frame.with(&[value.clone(), item.clone()])));
            if items.is_null() { Ok(Value::Null) } else { decide(truths, is_any) }
        }))
    }
}
