//! Calls of SUM, COUNT and AVG as sums.

use arrow::datatypes::DataType;
use ciss_exec::{Aggregate, AggregateKind as Kind};
use ciss_plan::{Number, Predicate, Sum, Term};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{Cast, Expr};

use super::Lowering;
use crate::Result;
use crate::split::{Fit, unfit};

/// Which aggregate a call is, if a leaf can answer it.
pub(crate) fn kind_of(call: &AggregateFunction) -> Fit<Kind> {
    match (call.func.name(), &call.params.args[..]) {
        (name, _) if call.params.distinct => unfit(format!("{}(DISTINCT …) cannot be estimated", name.to_uppercase())),
        ("count", [_]) => Ok(Kind::Count),
        ("sum", [_]) => Ok(Kind::Sum),
        ("avg", [_]) => Ok(Kind::Average),
        (name, _) => unfit(format!("{} cannot be estimated", name.to_uppercase())),
    }
}

fn place(sums: &mut Vec<Sum>, condition: Predicate, term: Term) -> usize {
    let sum = Sum { condition, term };
    sums.iter().position(|known| *known == sum).unwrap_or_else(|| {
        sums.push(sum);
        sums.len() - 1
    })
}

impl Lowering {
    pub(super) fn aggregate(&mut self, call: Expr, sums: &mut Vec<Sum>) -> Fit<Aggregate> {
        let Expr::AggregateFunction(function) = &call else { return unfit("it has an unusual aggregate") };
        let kind = kind_of(function)?;
        let call = self.coerce(call)?;
        let (data_type, Expr::AggregateFunction(function)) = (self.type_of(&call)?, &call) else {
            return unfit("it has an unusual aggregate");
        };
        let filter = self.filter(function.params.filter.iter().map(|filter| (**filter).clone()).collect())?;
        let operand = &function.params.args[0];
        if kind == Kind::Count {
            let count = place(sums, filter.and(self.where_it_is(true, &operand.clone().is_not_null())?), Term::One);
            return Ok(Aggregate { kind, total: count, adds_ones: true, count, scale: Some(0), data_type });
        }
        let scale = match self.type_of(operand)? {
            DataType::Decimal128(_, scale) => Some(scale),
            DataType::Int64 => Some(0),
            DataType::Float64 => None,
            _ => return unfit("it adds up durations"),
        };
        // Integers are summed as decimals, but the cast would hide a plain column, or a CASE.
        let operand = match operand {
            Expr::Cast(Cast { expr, field })
                if *field.data_type() == DataType::Decimal128(20, 0) && self.type_of(expr)? == DataType::Int64 =>
            {
                expr
            }
            other => other,
        };
        let (adding, term, present) = self.term(operand, scale.is_none())?;
        let adds_ones = term == Term::One;
        let same_rows = present.as_ref().is_none_or(|present| *present == adding);
        let total = place(sums, filter.clone().and(adding), term);
        let count = match (kind, present) {
            (Kind::Sum, _) if same_rows => total,
            (Kind::Sum, Some(present)) => place(sums, filter.and(present), Term::Witness),
            (_, Some(present)) => place(sums, filter.and(present), Term::One),
            (_, None) => place(sums, filter.and(self.where_it_is(true, &operand.clone().is_not_null())?), Term::One),
        };
        Ok(Aggregate { kind, total, adds_ones, count, scale, data_type })
    }

    /// The rows that add something, what they add, and, if known natively, the rows where the operand is not NULL.
    fn term(&mut self, operand: &Expr, float: bool) -> Result<(Predicate, Term, Option<Predicate>)> {
        let Some(value) = self.value(operand)? else {
            return Ok((
                Predicate::Constant(true),
                Term::Opaque { expression: self.opaque(operand)?, float, model: None },
                None,
            ));
        };
        if !value.number.fits(&self.ranges()) {
            let term = Term::Opaque { expression: self.opaque(operand)?, float, model: Some(value.number) };
            return Ok((Predicate::Constant(true), term, None));
        }
        // A branch that adds zero is a filter, which lets blocks be skipped and stored totals be used.
        let (adding, number) = match value.number {
            Number::If(parts) if parts.2.is_zero() => (parts.0, parts.1),
            Number::If(parts) if parts.1.is_zero() => (parts.0.negate(), parts.2),
            number => (Predicate::Constant(true), number),
        };
        let term = if number == Number::Exact(1) { Term::One } else { Term::Number(number) };
        Ok((adding.clone().and(given(&adding, value.present.clone())), term, Some(value.present)))
    }
}

/// Simplifies `predicate` for rows that are known to pass `known`.
fn given(known: &Predicate, predicate: Predicate) -> Predicate {
    let opposite = known.clone().negate();
    let excluded = match &opposite {
        Predicate::Or(parts) => &parts[..],
        single => std::slice::from_ref(single),
    };
    let simplify = |part: &Predicate| match part {
        Predicate::Or(options) if options.contains(known) => Predicate::Constant(true),
        Predicate::Or(options) => options
            .iter()
            .filter(|option| !excluded.contains(option))
            .cloned()
            .fold(Predicate::Constant(false), Predicate::or),
        other => other.clone(),
    };
    predicate.conjuncts().iter().map(simplify).fold(Predicate::Constant(true), Predicate::and)
}
