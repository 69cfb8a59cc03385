//! Calls of aggregates as sums.

use arrow::datatypes::DataType;
use ciss_exec::{Aggregate, Spread, Summed, SummedKind as Kind};
use ciss_plan::{Number, Operator, Predicate, Sum, Term};
use datafusion::logical_expr::{Cast, Expr};

use super::Lowering;
use crate::Result;
use crate::fit::{Fit, unfit};
use crate::places::find_or_add;

/// What the operand of a sum adds.
struct Addend {
    /// The rows that add something.
    adding: Predicate,
    term: Term,
    /// The rows where the operand is not NULL, if that is known natively.
    present: Option<Predicate>,
}

fn place(sums: &mut Vec<Sum>, condition: Predicate, term: Term) -> usize {
    find_or_add(sums, Sum { condition, term })
}

impl Lowering {
    /// SUM, COUNT or AVG of the rows that pass `filter`.
    pub(super) fn summed(
        &mut self,
        kind: Kind,
        operand: &Expr,
        filter: Predicate,
        data_type: DataType,
        sums: &mut Vec<Sum>,
    ) -> Fit<Summed> {
        if kind == Kind::Count {
            let count = place(sums, filter.and(self.where_it_is(true, &operand.clone().is_not_null())?), Term::One);
            return Ok(Summed { kind, total: count, adds_ones: true, count, scale: Some(0), data_type });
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
        let Addend { adding, term, present } = self.addend(operand, scale.is_none())?;
        let adds_ones = term == Term::One;
        let same_rows = present.as_ref().is_none_or(|present| *present == adding);
        let total = place(sums, filter.clone().and(adding), term);
        let count = match (kind, present) {
            (Kind::Sum, _) if same_rows => total,
            (Kind::Sum, Some(present)) => place(sums, filter.and(present), Term::Witness),
            (_, Some(present)) => place(sums, filter.and(present), Term::One),
            (_, None) => place(sums, filter.and(self.where_it_is(true, &operand.clone().is_not_null())?), Term::One),
        };
        Ok(Summed { kind, total, adds_ones, count, scale, data_type })
    }

    /// A variance or a deviation of an operand that is a float.
    pub(super) fn spread(
        &mut self,
        is_of_sample: bool,
        is_deviation: bool,
        operand: &Expr,
        filter: Predicate,
        sums: &mut Vec<Sum>,
    ) -> Fit<Aggregate> {
        let Some(value) = self.fitting(operand)?.filter(|value| value.number.is_float()) else {
            return unfit("it takes the variance of an unusual expression");
        };
        // A column's own digits can be added up by stored totals.
        let (number, float, units) = match value.number {
            Number::ToFloat(exact, units) => ((*exact).clone(), Number::ToFloat(exact, 1.0), units),
            float => (float.clone(), float, 1.0),
        };
        let condition = filter.and(value.present);
        let terms =
            [Term::One, Term::Number(number), Term::Number(Number::binary(Operator::Multiply, float.clone(), float))];
        let [count, total, squares] = terms.map(|term| place(sums, condition.clone(), term));
        Ok(Aggregate::Spread(Spread { count, total, squares, units, is_of_sample, is_deviation }))
    }

    fn addend(&mut self, operand: &Expr, float: bool) -> Result<Addend> {
        let value = match self.value(operand)? {
            Some(value) if value.number.fits(&self.ranges()) => value,
            unfitting => {
                let model = unfitting.map(|value| value.number);
                let term = Term::Opaque { expression: self.opaque(operand)?, float, model };
                return Ok(Addend { adding: Predicate::Constant(true), term, present: None });
            }
        };
        // A branch that adds zero is a filter, which lets blocks be skipped and stored totals be used.
        let (adding, number) = match value.number {
            Number::If(parts) if parts.2.is_zero() => (parts.0, parts.1),
            Number::If(parts) if parts.1.is_zero() => (parts.0.negate(), parts.2),
            number => (Predicate::Constant(true), number),
        };
        let term = if number == Number::Exact(1) { Term::One } else { Term::Number(number) };
        let present_there = given(&adding, value.present.clone());
        Ok(Addend { adding: adding.and(present_there), term, present: Some(value.present) })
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
