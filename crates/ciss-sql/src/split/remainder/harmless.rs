//! The filters and limits that BI tools add to every query, and that need no more reading than the query itself.

use ciss_exec::SummedKind;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Filter, JoinType, LogicalPlan, Operator};

use super::slots::{Slot, places_in};
use crate::split::Splitter;

impl Splitter<'_> {
    /// The most rows that a plan can have, if the tables' statistics tell.
    pub(super) fn most_rows(&self, plan: &LogicalPlan) -> Option<usize> {
        match plan {
            _ if let Some(view) = self.view_of(plan) => view.most_rows,
            LogicalPlan::Join(join) if join.join_type == JoinType::LeftSemi => self.most_rows(&join.left),
            _ => self.most_rows(only_input(plan)?),
        }
    }

    /// Whether a group that has not been seen may go unlisted after a filter, as it may before it. That is so if the
    /// filter asks only of its keys, or whether it has any rows. `condition` is the filter's, in terms of `slots`.
    pub(super) fn spares_unseen(&self, plan: &LogicalPlan, filter: &Filter, condition: &Expr, slots: &[Slot]) -> bool {
        let is_on_keys = |part: &Expr| places_in(part).into_iter().all(|place| !slots[place].may_be_estimate);
        let parts = split_conjunction(condition).into_iter().zip(split_conjunction(&filter.predicate));
        self.is_outermost(plan)
            && parts.into_iter().all(|(part, written)| is_on_keys(part) || self.asks_for_rows(written, &filter.input))
    }

    /// Whether no later step combines a plan's rows, for which it would need to know which there are.
    pub(super) fn is_outermost(&self, plan: &LogicalPlan) -> bool {
        let mut steps = std::iter::successors(Some(&self.query.statement.plan), |step| only_input(step));
        steps.any(|step| std::ptr::eq(step, plan))
    }

    /// Whether a condition is `aggregate IS NOT NULL` or `count > 0`.
    fn asks_for_rows(&self, condition: &Expr, input: &LogicalPlan) -> bool {
        let is = |number: &Expr, wanted: i64| number.as_literal() == Some(&ScalarValue::Int64(Some(wanted)));
        match condition {
            Expr::IsNotNull(value) => self.summed_kind(value, input).is_some(),
            Expr::Not(inner) if let Expr::IsNull(value) = &**inner => self.summed_kind(value, input).is_some(),
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                (*op == Operator::Gt && is(right, 0) || *op == Operator::GtEq && is(right, 1))
                    && self.summed_kind(left, input) == Some(SummedKind::Count)
            }
            _ => false,
        }
    }

    /// What a column of a plan is, if it is a leaf's sum, count or average.
    fn summed_kind(&self, column: &Expr, plan: &LogicalPlan) -> Option<SummedKind> {
        let column = column.clone().unalias_nested().data;
        let place = plan.schema().index_of_column(column.try_as_col()?).ok()?;
        if let Some(view) = self.view_of(plan) {
            let aggregate = view.columns[place].checked_sub(view.sums.key_types.len())?;
            return Some(view.sums.aggregates.get(aggregate)?.as_summed()?.kind);
        }
        let input = only_input(plan)?;
        match plan {
            LogicalPlan::Projection(projection) => self.summed_kind(&projection.expr[place], input),
            _ => self.summed_kind(&Expr::from(input.schema().qualified_field(place)), input),
        }
    }
}

/// The input of a step that gives at most one row for each of those, and from that row alone.
fn only_input(plan: &LogicalPlan) -> Option<&LogicalPlan> {
    use LogicalPlan::{Filter, Limit, Projection, Sort, SubqueryAlias};
    matches!(plan, Projection(_) | Filter(_) | Sort(_) | Limit(_) | SubqueryAlias(_)).then(|| plan.inputs()[0])
}
