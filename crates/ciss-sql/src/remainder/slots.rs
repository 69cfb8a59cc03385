//! The columns of a node, and expressions of them.
//!
//! A node keeps all that it has worked out, in *slots*. The columns of the plan that it stands for are some of those.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use ciss_exec::{Computed, Expression, Node, SortKey};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable};

use super::formula::formula;
use crate::dialect::{Compiler, columns_of};
use crate::split::{Splitter, slot_name};
use crate::{Result, dialect};

#[derive(Debug, Clone)]
pub(super) struct Slot {
    pub kind: DataType,
    pub may_be_estimate: bool,
}

impl Slot {
    pub fn exact(kind: &DataType) -> Self {
        Self { kind: kind.clone(), may_be_estimate: false }
    }
}

/// A node that stands for a plan.
pub(super) struct Rows {
    pub node: Node,
    pub slots: Vec<Slot>,
    /// The slot of each of the plan's columns.
    pub columns: Vec<usize>,
    /// What the rows were last sorted by. A later step that goes by their order must be sure of it too.
    pub order: Vec<SortKey>,
}

impl Rows {
    pub fn new(node: Node, slots: Vec<Slot>, columns: Vec<usize>) -> Self {
        Self { node, slots, columns, order: Vec::new() }
    }

    /// Puts a step on top.
    pub fn wrap(&mut self, step: impl FnOnce(Box<Node>) -> Node) {
        let input = std::mem::replace(&mut self.node, Node::Union(Vec::new()));
        self.node = step(Box::new(input));
    }

    pub fn then(mut self, step: impl FnOnce(Box<Node>) -> Node) -> Self {
        self.wrap(step);
        self
    }
}

pub(super) fn schema_of(slots: &[Slot]) -> Result<DFSchema> {
    let fields = slots.iter().enumerate().map(|(place, slot)| Field::new(slot_name(place), slot.kind.clone(), true));
    Ok(DFSchema::try_from(Schema::new(fields.collect::<Vec<_>>()))?)
}

/// The slots that an expression uses, in order of first use.
pub(super) fn places_in(expr: &Expr) -> Vec<usize> {
    columns_of(expr).into_iter().filter_map(|column| column.name.parse().ok()).collect()
}

fn as_slot(expr: &Expr) -> Option<usize> {
    expr.try_as_col()?.name.parse().ok()
}

/// The slots that expressions are compiled against.
pub(super) struct Scope<'a> {
    pub compiler: &'a Compiler,
    allows_estimates: bool,
    pub slots: &'a [Slot],
    pub schema: DFSchema,
}

impl Scope<'_> {
    pub fn may_be_estimate(&self, expr: &Expr) -> bool {
        places_in(expr).into_iter().any(|place| self.slots[place].may_be_estimate)
    }

    /// An expression that has been coerced.
    pub fn compile(&self, expr: &Expr, is_condition: bool) -> Result<Expression> {
        if let Some(place) = as_slot(expr) {
            return Ok(Expression::Column(place));
        }
        let needs_formula = self.allows_estimates && self.may_be_estimate(expr);
        Ok(Expression::Computed(Arc::new(Computed {
            exact: Box::new(self.compiler.compile(expr, &self.schema, places_in(expr))?),
            data_type: expr.get_type(&self.schema)?,
            formula: if needs_formula { formula(self, expr, is_condition)? } else { None },
        })))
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
        scope.compile(&dialect::coerce(expr, &scope.schema)?.cast_to(&DataType::Boolean, &scope.schema)?, true)
    }

    /// The slots of some expressions of slots, which are added where they are new.
    pub(super) fn add_slots(&self, rows: &mut Rows, exprs: Vec<Expr>) -> Result<Vec<usize>> {
        if let Some(places) = exprs.iter().map(as_slot).collect() {
            return Ok(places);
        }
        let scope = self.scope(&rows.slots)?;
        let mut expressions: Vec<Expression> = (0..rows.slots.len()).map(Expression::Column).collect();
        let (mut places, mut added) = (Vec::new(), Vec::new());
        for expr in exprs {
            let expr = dialect::coerce(expr, &scope.schema)?;
            places.push(as_slot(&expr).unwrap_or(expressions.len()));
            if as_slot(&expr).is_none() {
                added.push(Slot { kind: expr.get_type(&scope.schema)?, may_be_estimate: scope.may_be_estimate(&expr) });
                expressions.push(scope.compile(&expr, false)?);
            }
        }
        rows.slots.extend(added);
        rows.wrap(|input| Node::Project(input, expressions));
        Ok(places)
    }
}
