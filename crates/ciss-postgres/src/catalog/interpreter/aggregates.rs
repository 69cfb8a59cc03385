//! Aggregates.

use std::collections::BTreeSet;

use ciss::datafusion::sql::sqlparser::ast::{
    DuplicateTreatment, Function, FunctionArgumentClause, FunctionArgumentList,
};

use super::order::Order;
use super::scope::Frame;
use super::{Row, Scalar, Scope, passes, unsupported, values_at};
use crate::failure::{Result, State};
use crate::values::{Base, Type, Value};

/// Takes the arguments of each row.
type Reducer = fn(Vec<Row>) -> Result<Value>;

pub(super) struct Aggregate {
    pub kind: Type,
    arguments: Vec<Scalar>,
    filter: Option<Scalar>,
    order: Order,
    is_distinct: bool,
    reduce: Reducer,
}

impl Aggregate {
    pub fn of<'r>(&self, rows: impl IntoIterator<Item = &'r Row>, outer: &Frame<'_>) -> Result<Value> {
        let mut inputs = Vec::new();
        for (_, row) in self.order.sort(rows, outer)? {
            let frame = outer.with(row);
            if passes(self.filter.as_ref(), &frame)? {
                inputs.push(values_at(&self.arguments, &frame)?);
            }
        }
        if self.is_distinct {
            let mut seen = BTreeSet::new();
            inputs.retain(|input| seen.insert(input.clone()));
        }
        (self.reduce)(inputs)
    }
}

/// The first arguments that are not NULL.
fn known(inputs: Vec<Row>) -> impl Iterator<Item = Value> {
    inputs.into_iter().filter_map(|input| input.into_iter().next()).filter(|value| !value.is_null())
}

fn sum_of_integers(inputs: Vec<Row>) -> Result<Value> {
    let sum = known(inputs).filter_map(|value| value.int()).map(i128::from).reduce(|sum, more| sum + more);
    sum.map_or(Ok(Value::Null), |sum| Value::integer(sum, Base::Int8))
}

fn floats(inputs: Vec<Row>) -> Option<Vec<f64>> {
    Some(known(inputs).filter_map(|value| value.float()).collect::<Vec<_>>()).filter(|floats| !floats.is_empty())
}

fn joined(inputs: Vec<Row>) -> Result<Value> {
    let mut inputs = inputs.iter().filter(|input| !input[0].is_null());
    let first = inputs.next().map(|input| input[0].text().to_owned());
    Ok(first.map(|first| inputs.fold(first, |text, input| text + input[1].text() + input[0].text())).into())
}

impl Scope<'_> {
    /// `None` if there is no aggregate of this name.
    pub fn aggregate(
        &self,
        name: &str,
        arguments: &[Scalar],
        list: &FunctionArgumentList,
        function: &Function,
    ) -> Result<Option<Aggregate>> {
        let kinds: Vec<Type> = arguments.iter().map(|argument| argument.kind.or_text()).collect();
        let (kind, reduce): (Type, Reducer) = match (name, &kinds[..]) {
            ("count", []) => (Base::Int8.into(), |inputs| Ok((inputs.len() as i64).into())),
            ("count", [_]) => (Base::Int8.into(), |inputs| Ok((known(inputs).count() as i64).into())),
            ("min", &[kind]) | ("bool_and" | "every", &[kind]) => (kind, |inputs| Ok(known(inputs).min().into())),
            ("max" | "bool_or", &[kind]) => (kind, |inputs| Ok(known(inputs).max().into())),
            ("sum", &[Type::Plain(base)]) if base.is_integer() => (Base::Int8.into(), sum_of_integers),
            ("sum", &[Type::Plain(base)]) if base.is_number() => {
                (Base::Float8.into(), |inputs| Ok(floats(inputs).map(|all| all.iter().sum::<f64>()).into()))
            }
            ("avg", &[Type::Plain(base)]) if base.is_number() => (Base::Float8.into(), |inputs| {
                Ok(floats(inputs).map(|all| all.iter().sum::<f64>() / all.len() as f64).into())
            }),
            ("array_agg", &[Type::Plain(base)]) => (Type::Array(base), |inputs| {
                Ok((!inputs.is_empty()).then(|| inputs.into_iter().flatten().collect::<Value>()).into())
            }),
            ("string_agg", &[Type::Plain(base), _]) if base.is_text() => (Base::Text.into(), joined),
            ("sum" | "avg" | "string_agg", [kind, ..]) => {
                return Err(State::NoFunction.because(format!("{name} does not take type {kind}")));
            }
            _ => return Ok(None),
        };
        let order = match &list.clauses[..] {
            [] => Order::default(),
            [FunctionArgumentClause::OrderBy(items)] => Order::new(items, |item| self.expression(&item.expr))?,
            _ => return Err(unsupported(function)),
        };
        let filter = function.filter.as_ref().map(|filter| self.condition(filter)).transpose()?;
        let is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        Ok(Some(Aggregate { kind, arguments: arguments.to_vec(), filter, order, is_distinct, reduce }))
    }
}
