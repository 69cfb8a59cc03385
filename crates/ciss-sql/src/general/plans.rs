//! Small steps in building logical plans.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::common::{Column, DFSchema, NullEquality, Result};
use datafusion::functions::expr_fn::coalesce;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Expr, ExprFunctionExt, Filter, Join, JoinConstraint, JoinType, LogicalPlan, Projection, Sort, SortExpr, TableScan,
    lit,
};

use super::Provider;

/// The LIMIT that drops no row.
pub(super) const ENDLESS: usize = i64::MAX as usize;

/// Names for the columns that rewrites add to one plan.
#[derive(Debug, Default)]
pub(super) struct FreshNames(Cell<usize>);

impl FreshNames {
    pub fn fresh(&self) -> Column {
        let number = self.0.get();
        self.0.set(number + 1);
        Column::new_unqualified(format!("#added {number}"))
    }
}

pub(super) fn all_columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().iter().map(Expr::from).collect()
}

pub(super) fn project(input: LogicalPlan, columns: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(columns, Arc::new(input)).map(LogicalPlan::Projection)
}

/// The rows in this order, unless it is empty.
pub(super) fn sorted(input: LogicalPlan, order: Vec<SortExpr>) -> LogicalPlan {
    if order.is_empty() { input } else { LogicalPlan::Sort(Sort { expr: order, input: Arc::new(input), fetch: None }) }
}

pub(super) fn filtered(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(conditions) {
        Some(condition) => Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(input))?)),
        None => Ok(input),
    }
}

/// Whether a scan reads the last round of the WITH RECURSIVE of this name.
pub(super) fn is_work_table(scan: &TableScan, name: &str) -> bool {
    Provider::of(scan).is_none() && scan.table_name.table() == name
}

/// `row_number()` over a window.
pub(super) fn numbering(partition: Vec<Expr>, order: Vec<SortExpr>) -> Result<Expr> {
    let window = row_number().partition_by(partition);
    if order.is_empty() { window.build() } else { window.order_by(order).build() }
}

/// Drops the columns that a plan has gained over `schema`.
pub(super) fn keep_columns(plan: LogicalPlan, schema: &DFSchema) -> Result<LogicalPlan> {
    if plan.schema().fields().len() == schema.fields().len() {
        return Ok(plan);
    }
    project(plan, schema.iter().map(Expr::from).collect())
}

pub(super) fn join_on(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    conditions: Vec<Expr>,
) -> Result<LogicalPlan> {
    let (left, right, condition) = (Arc::new(left), Arc::new(right), conjunction(conditions));
    Join::try_new(left, right, Vec::new(), condition, kind, JoinConstraint::On, NullEquality::NullEqualsNothing, false)
        .map(LogicalPlan::Join)
}

pub(super) fn or_zero(count: Expr) -> Expr {
    coalesce(vec![count, lit(0i64)])
}
