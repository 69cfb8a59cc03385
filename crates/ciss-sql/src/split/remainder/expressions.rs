//! Expressions of slots as the executor's own.

use std::sync::Arc;

use arrow::datatypes::DataType;
use ciss_exec::{Computed, Expression, Formula, Node};
use datafusion::logical_expr::{Expr, ExprSchemable};

use super::formula::Arithmetic;
use super::slots::{Scope, Slot, SlottedNode, places_in, schema_of};
use crate::split::Splitter;
use crate::{Result, dialect};

fn as_slot(expr: &Expr) -> Option<usize> {
    expr.try_as_col()?.name.parse().ok()
}

impl Scope<'_> {
    /// An expression that has been coerced.
    fn compile(&self, expr: &Expr, is_condition: bool) -> Result<Expression> {
        if let Some(place) = as_slot(expr) {
            return Ok(Expression::Column(place));
        }
        let needs_formula = self.allows_estimates && self.may_be_estimate(expr);
        Ok(Expression::Computed(Arc::new(Computed {
            exact: Box::new(self.compiler.compile(expr, &self.schema, places_in(expr))?),
            data_type: expr.get_type(&self.schema)?,
            formula: if needs_formula { self.formula(expr, is_condition)? } else { None },
        })))
    }

    /// The formula of an expression or a condition, if it has one.
    fn formula(&self, expr: &Expr, is_condition: bool) -> Result<Option<Formula>> {
        let Some(Arithmetic { value, operands }) = Arithmetic::of(self, expr, is_condition)? else { return Ok(None) };
        let operands = operands.iter().map(|operand| self.compile(operand, false)).collect::<Result<_>>()?;
        Ok(Some(Formula { number: value.number, present: value.present, operands }))
    }
}

impl Splitter<'_> {
    fn scope<'a>(&'a self, slots: &'a [Slot]) -> Result<Scope<'a>> {
        Ok(Scope {
            compiler: &self.compiler,
            allows_estimates: self.allows_estimates,
            slots,
            schema: schema_of(slots)?,
        })
    }

    pub(super) fn condition(&self, slots: &[Slot], expr: Expr) -> Result<Expression> {
        let scope = self.scope(slots)?;
        let condition = dialect::coerce(expr, &scope.schema)?.cast_to(&DataType::Boolean, &scope.schema)?;
        scope.compile(&condition, true)
    }

    /// The slots of some expressions of slots, which are added where they are new.
    pub(super) fn add_slots(&self, rows: &mut SlottedNode, exprs: Vec<Expr>) -> Result<Vec<usize>> {
        if let Some(places) = exprs.iter().map(as_slot).collect() {
            return Ok(places);
        }
        let scope = self.scope(&rows.slots)?;
        let mut expressions: Vec<Expression> = (0..rows.slots.len()).map(Expression::Column).collect();
        let (mut places, mut added) = (Vec::new(), Vec::new());
        for expr in exprs {
            let expr = dialect::coerce(expr, &scope.schema)?;
            if let Some(place) = as_slot(&expr) {
                places.push(place);
                continue;
            }
            places.push(expressions.len());
            added.push(Slot { kind: expr.get_type(&scope.schema)?, may_be_estimate: scope.may_be_estimate(&expr) });
            expressions.push(scope.compile(&expr, false)?);
        }
        rows.slots.extend(added);
        rows.wrap(|input| Node::Project(input, expressions));
        Ok(places)
    }
}
