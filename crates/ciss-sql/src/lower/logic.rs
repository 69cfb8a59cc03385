//! Comparisons, AND, OR and NOT as predicates, for a scan and for a remainder alike.

use ciss_plan::{Comparison, Predicate};
use datafusion::logical_expr::{Between, BinaryExpr, Expr, Operator};

use super::Value;
use crate::Result;

/// Which outcomes of a comparison pass.
#[derive(Clone, Copy)]
pub(super) struct Outcomes {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

impl Outcomes {
    /// Those that make an operator `wanted`, if it is a comparison.
    pub fn of(operator: Operator, wanted: bool) -> Option<Self> {
        let (less, equal, greater) = match operator {
            Operator::Lt => (true, false, false),
            Operator::LtEq => (true, true, false),
            Operator::Eq => (false, true, false),
            Operator::NotEq => (true, false, true),
            Operator::GtEq => (false, true, true),
            Operator::Gt => (false, false, true),
            _ => return None,
        };
        Some(Self { less: less == wanted, equal: equal == wanted, greater: greater == wanted })
    }

    /// Those that make `=` `wanted`.
    pub fn of_equality(wanted: bool) -> Self {
        Self { less: !wanted, equal: wanted, greater: !wanted }
    }

    /// The same with the operands exchanged.
    pub fn swapped(self) -> Self {
        Self { less: self.greater, greater: self.less, ..self }
    }
}

/// The rows where `left operator right` is `wanted`, if the operator is a comparison.
pub(crate) fn compare(left: Value, operator: Operator, right: Value, wanted: bool) -> Option<Predicate> {
    let Outcomes { less, equal, greater } = Outcomes::of(operator, wanted)?;
    let (comparison, sides, negated) = match () {
        () if less == greater => (Comparison::Equal, (left.number, right.number), less),
        () if equal == greater => (Comparison::Less, (left.number, right.number), equal),
        () => (Comparison::Less, (right.number, left.number), equal),
    };
    let holds = Predicate::Compare(comparison, Box::new(sides));
    Some(left.present.and(right.present).and(if negated { holds.negate() } else { holds }))
}

/// A part of the logic of conditions that does not depend on what their leaves are.
pub(crate) trait Logic {
    /// The rows where a condition that is not made of others is `wanted`.
    fn leaf(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>>;

    /// The rows where the condition is `wanted`. Where it is NULL, it is neither.
    fn logic(&mut self, wanted: bool, expr: &Expr) -> Result<Option<Predicate>> {
        let mut both = |left: &Expr, right: &Expr, wanted: bool, all: bool| -> Result<_> {
            let sides = self.logic(wanted, left)?.zip(self.logic(wanted, right)?);
            Ok(sides.map(|(left, right)| if all == wanted { left.and(right) } else { left.or(right) }))
        };
        let definite = |holds: Option<Predicate>, positive: bool| {
            holds.map(|holds| if positive == wanted { holds } else { holds.negate() })
        };
        Ok(match expr {
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
                both(left, right, wanted, *op == Operator::And)?
            }
            Expr::Between(Between { expr, negated, low, high }) => {
                let value = || (**expr).clone();
                both(&value().gt_eq((**low).clone()), &value().lt_eq((**high).clone()), wanted != *negated, true)?
            }
            Expr::Not(inner) => self.logic(!wanted, inner)?,
            Expr::IsTrue(inner) => definite(self.logic(true, inner)?, true),
            Expr::IsNotTrue(inner) => definite(self.logic(true, inner)?, false),
            Expr::IsFalse(inner) => definite(self.logic(false, inner)?, true),
            Expr::IsNotFalse(inner) => definite(self.logic(false, inner)?, false),
            _ => self.leaf(wanted, expr)?,
        })
    }
}
