//! Statements that list rows of one table and its dimensions: all that pass, or the first few.

use arrow::compute::concat_batches;
use ciss_exec::Node;
use ciss_scan::{ScanError, Wanted};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Filter, LogicalPlan, Operator, Window};

use super::Splitter;
use super::plans::{has_node, is_flat, kept_by};
use crate::SqlError;
use crate::fit::{Fit, RETURNS_ROWS, Unfit, unfit};
use crate::general::{Pace, sorted_by_columns, steps};
use crate::lower::{self, Leading, LoweredListing, Relation};

/// What the steps above some rows keep of them.
enum Kept {
    All,
    /// So many, in no order that the statement gives.
    AtMost(usize),
    Leading(Leading),
}

/// The rows that a statement begins with, if all its other steps have one input and could run on those.
fn listed_rows(mut plan: &LogicalPlan) -> Fit<(&LogicalPlan, Kept)> {
    let mut kept = Kept::All;
    while !is_flat(plan) {
        kept = match (plan, kept) {
            (LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_), kept) => kept,
            (LogicalPlan::Limit(limit), _) => match kept_by(limit)?.end {
                usize::MAX => Kept::All,
                end => Kept::AtMost(end),
            },
            (LogicalPlan::Sort(sort), kept) => {
                let count = sort.fetch.or(if let Kept::AtMost(count) = kept { Some(count) } else { None });
                match (count, sort.expr.first()) {
                    (Some(count), Some(key)) if is_flat(&sort.input) => {
                        Kept::Leading(Leading { partition: Vec::new(), key: key.clone(), count })
                    }
                    _ => Kept::All,
                }
            }
            (LogicalPlan::Filter(filter), _) => match first_of_each(filter) {
                Some((rows, leading)) => return Ok((rows, Kept::Leading(leading))),
                None => Kept::All,
            },
            _ => return unfit(RETURNS_ROWS),
        };
        plan = plan.inputs()[0];
    }
    Ok((plan, kept))
}

/// The rows under a rank that a filter bounds.
fn first_of_each(filter: &Filter) -> Option<(&LogicalPlan, Leading)> {
    split_conjunction(&filter.predicate).into_iter().find_map(|condition| {
        let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::Lt | Operator::LtEq, right }) = condition
        else {
            return None;
        };
        let ScalarValue::Int64(Some(count)) = *right.as_literal()? else { return None };
        let window = window_of(&filter.input, left)?;
        let Expr::WindowFunction(call) = window.window_expr[0].clone().unalias_nested().data else { return None };
        if !matches!(call.fun.name(), "row_number" | "rank") {
            return None;
        }
        let key = call.params.order_by.first()?.clone();
        Some((&*window.input, Leading { partition: call.params.partition_by, key, count: count.try_into().ok()? }))
    })
}

/// The window whose only function a column of a plan is, if that is over stored rows.
fn window_of<'a>(plan: &'a LogicalPlan, column: &Expr) -> Option<&'a Window> {
    let place = plan.schema().maybe_index_of_column(column.try_as_col()?)?;
    match plan {
        LogicalPlan::Window(window) => {
            let is_only = window.window_expr.len() == 1 && place == window.input.schema().fields().len();
            (is_only && is_flat(&window.input)).then_some(window)
        }
        LogicalPlan::Projection(projection) => {
            window_of(&projection.input, &projection.expr[place].clone().unalias_nested().data)
        }
        LogicalPlan::SubqueryAlias(alias) => {
            window_of(&alias.input, &Expr::from(alias.input.schema().qualified_field(place)))
        }
        _ => None,
    }
}

impl Splitter<'_> {
    /// The rows that a statement begins with, or those of them that it could keep.
    pub(super) fn list(&mut self, statement: &LogicalPlan) -> Fit<Node> {
        let (plan, kept) = listed_rows(statement)?;
        // Sums that a small table is compared with may be estimated.
        if self.is_small(plan) && has_node(plan, |node| matches!(node, LogicalPlan::Aggregate(_))) {
            return unfit(RETURNS_ROWS);
        }
        let mut relation = Relation::default();
        let columns = self.flatten(plan, &mut relation)?;
        let mut leading = None;
        if let Kept::Leading(Leading { partition, key, count }) = &kept {
            let partition = self.inline_all(partition, plan.schema(), &columns)?;
            let value = self.inlined(&key.expr, plan.schema(), &columns)?;
            leading = Some(Leading { partition, key: key.with_expr(value), count: *count });
        }
        let LoweredListing { leaf, columns, ranking } =
            lower::listing(&self.compiler, relation, columns, leading, self.interrupt)?;
        let Some((scan, passes)) = self.answerer.lister(leaf)? else { return unfit(RETURNS_ROWS) };
        let mut rows_of = |wanted| match scan.list(&columns.fields, wanted, passes) {
            Err(ScanError::Declined(reason)) => unfit(reason),
            listed => columns.of(listed.map_err(SqlError::from)?).map_err(Unfit::from),
        };
        let Kept::AtMost(count) = kept else {
            return Ok(Node::Unordered(rows_of(ranking.map_or(Wanted::All, Wanted::Leading))?));
        };

        // The order is that of the general engine, which takes over if the rows are too many.
        let mut batches = vec![rows_of(Wanted::Strata(0..0))?];
        let mut missing = count;
        for strata in steps(scan.table(), Pace::UpTo(Some(count))) {
            if missing == 0 {
                break;
            }
            let first = sorted_by_columns(&rows_of(Wanted::Strata(strata))?, Some(missing))?;
            missing -= first.num_rows();
            batches.push(first);
        }
        Ok(Node::Values(concat_batches(&batches[0].schema(), &batches)?))
    }
}
