//! `IN (subquery)`, as a join to a dimension or as a set of keys.

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::expr::InSubquery;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, lit};

use super::Splitter;
use super::plans::{has_node, is_flat, stands_alone};
use crate::fit::{Fit, Unfit, rewrite_up, unfit};
use crate::lower::Relation;
use crate::{SqlError, dialect};

impl Splitter<'_> {
    /// Joins the table of a condition's subquery, if that selects a unique key of a table too large to list quickly.
    pub(super) fn join_members(
        &mut self,
        condition: &Expr,
        schema: &DFSchema,
        columns: &[Expr],
        relation: &mut Relation,
    ) -> Fit<bool> {
        let Expr::InSubquery(InSubquery { expr, subquery, negated: false }) = condition else { return Ok(false) };
        let plan = &*subquery.subquery;
        let is_one_table = is_flat(plan) && !has_node(plan, |node| matches!(node, LogicalPlan::Join(_)));
        if !is_one_table || self.is_small(plan) || !stands_alone(plan) || plan.schema().fields().len() != 1 {
            return Ok(false);
        }
        let tested = self.inlined(expr, schema, columns)?;
        if tested.try_as_col().is_none() || expr.get_type(schema)? != *plan.schema().field(0).data_type() {
            return Ok(false);
        }
        let mut joined = relation.clone();
        let key = self.flatten(plan, &mut joined)?.remove(0);
        let Some(table) = joined.tables.get(relation.tables.len()) else { return Ok(false) };
        let is_smaller =
            relation.tables.iter().any(|other| other.snapshot.table().rows() > table.snapshot.table().rows());
        let Some(column) = key.try_as_col().and_then(|key| table.schema.maybe_index_of_column(key)) else {
            return Ok(false);
        };
        if !is_smaller || table.snapshot.dimension(column, self.interrupt)?.is_none() {
            return Ok(false);
        }
        joined.conditions.push(tested.eq(key));
        *relation = joined;
        Ok(true)
    }

    /// The expression with the exact members in the place of each IN's subquery.
    pub(super) fn with_members(&mut self, expr: &Expr, schema: &DFSchema) -> Fit<Expr> {
        rewrite_up(expr.clone(), |node| match &node {
            Expr::InSubquery(test) => self.membership(test, schema).map(Transformed::yes),
            _ => Ok(Transformed::no(node)),
        })
    }

    fn membership(&mut self, InSubquery { expr, subquery, negated }: &InSubquery, schema: &DFSchema) -> Fit<Expr> {
        let mut plan = (*subquery.subquery).clone();
        if plan.schema().fields().len() != 1 || plan.schema().field(0).data_type().is_null() {
            return unfit("it uses IN with an unusual subquery");
        }
        let kinds = [&expr.get_type(schema)?, plan.schema().field(0).data_type()];
        if kinds.iter().any(|kind| matches!(kind, DataType::Interval(_))) {
            return unfit("it uses IN with a subquery of intervals");
        }
        if is_flat(&plan) {
            plan = LogicalPlanBuilder::from(plan).distinct()?.build()?;
        }
        let members = match self.answer(&plan) {
            Err(Unfit::Failed(SqlError::Limit(_))) => return unfit("the subquery of an IN has very many values"),
            members => members?.column(0).clone(),
        };
        if members.is_empty() {
            return Ok(lit(*negated));
        }
        let is_member = dialect::among((**expr).clone(), members, schema)
            .or_else(|_| unfit("it uses IN with an unusual subquery"))?;
        Ok(if *negated { !is_member } else { is_member })
    }
}
