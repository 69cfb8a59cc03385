//! Subqueries as joins.
//!
//! DataFusion runs a subquery that uses the outer row in a few forms only, and gets some of those wrong. So it is left
//! the plainest, and any other is answered once for each distinct set of the outer values that it uses, and joined
//! back on them. The method is from Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).

mod domain;

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, Result, ScalarValue};
use datafusion::functions::expr_fn::coalesce;
use datafusion::functions_aggregate::expr_fn::{count, max};
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison, SetQuantifier};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    Expr, ExprSchemable, Filter, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, Subquery, binary_expr, lit,
    not, when,
};

use self::domain::{Domain, outer_columns, refuse};
use super::plans::{Names, all_columns, join_on, keep_columns};
use crate::dialect::{self, Meeting};

/// Rewrites the innermost subqueries first, so that each refers only to its own parent and to those further out.
pub(super) fn unnest(plan: LogicalPlan, names: &Names) -> Result<LogicalPlan> {
    let rewritten = plan.transform_up_with_subqueries(|node| {
        let has_subqueries = node.expressions().iter().any(has_subquery);
        Ok(Transformed::yes(match node {
            LogicalPlan::Join(join) if has_subqueries || is_lateral(&join.right) => unnest_join(join, names)?,
            LogicalPlan::Filter(filter) if has_subqueries => unnest_filter(filter, names)?,
            _ if has_subqueries && node.inputs().len() == 1 => unnest_expressions(node, names)?,
            _ => return Ok(Transformed::no(node)),
        }))
    });
    Ok(rewritten?.data)
}

fn has_subquery(expr: &Expr) -> bool {
    let is_subquery = |node: &Expr| {
        Ok(matches!(node, Expr::Exists(_) | Expr::InSubquery(_) | Expr::ScalarSubquery(_) | Expr::SetComparison(_)))
    };
    expr.exists(is_subquery).unwrap_or(true)
}

fn is_lateral(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::SubqueryAlias(alias) => is_lateral(&alias.input),
        _ => matches!(plan, LogicalPlan::Subquery(_)),
    }
}

/// Whether a condition of WHERE is one that DataFusion rightly makes a semi-join or an anti-join of.
fn is_semi_join(condition: &Expr, outer: &DFSchema) -> bool {
    let (subquery, is_not_in) = match condition {
        Expr::Exists(Exists { subquery, .. }) => (&*subquery.subquery, false),
        Expr::InSubquery(InSubquery { expr, subquery, negated })
            if !has_subquery(expr) && are_alike(expr, subquery, outer) =>
        {
            (&*subquery.subquery, *negated)
        }
        _ => return false,
    };
    let used = outer_columns(subquery);
    let LogicalPlan::Projection(projection) = subquery else { return used.is_empty() };
    let LogicalPlan::Filter(filter) = &*projection.input else { return used.is_empty() };
    let is_listing = |plan: &LogicalPlan| !matches!(plan, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_));
    let only_where_is_correlated = is_listing(&filter.input)
        && outer_columns(&filter.input).is_empty()
        && !projection.expr.iter().any(|expr| expr.contains_outer() || has_subquery(expr))
        && !has_subquery(&filter.predicate)
        && used.iter().all(|column| outer.has_column(column));
    used.is_empty() || (only_where_is_correlated && !is_not_in)
}

/// Whether a value is of a type that DataFusion rightly compares with a subquery's.
fn are_alike(value: &Expr, subquery: &Subquery, outer: &DFSchema) -> bool {
    let item = subquery.subquery.schema().field(0).data_type();
    let is_exact = |kind: &DataType| kind.is_integer() || kind.is_decimal();
    value.get_type(outer).is_ok_and(|value| {
        value == *item || (value.is_string() && item.is_string()) || (is_exact(&value) && is_exact(item))
    })
}

fn unnest_filter(filter: Filter, names: &Names) -> Result<LogicalPlan> {
    let schema = filter.input.schema().clone();
    let (mut plain, mut semi_joins, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for condition in split_conjunction_owned(filter.predicate) {
        match condition {
            _ if !has_subquery(&condition) && !condition.is_volatile() => plain.push(condition),
            _ if is_semi_join(&condition, &schema) => semi_joins.push(condition),
            _ => rest.push(condition),
        }
    }
    // The fewer outer rows are left, the fewer values the subqueries are answered for.
    let mut outer = Outer::new(filtered(Arc::unwrap_or_clone(filter.input), plain)?, names);
    outer.joined = filtered(outer.joined, semi_joins)?;
    let rest = rest.into_iter().map(|condition| Ok(outer.rewrite(condition)?.data)).collect::<Result<_>>()?;
    keep_columns(filtered(outer.joined, rest)?, &schema)
}

fn filtered(plan: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(conditions) {
        Some(condition) => Ok(LogicalPlan::Filter(Filter::try_new(condition, Arc::new(plan))?)),
        None => Ok(plan),
    }
}

fn unnest_expressions(node: LogicalPlan, names: &Names) -> Result<LogicalPlan> {
    let mut outer = Outer::new(node.inputs()[0].clone(), names);
    let preserver = NamePreserver::new(&node);
    let mut expressions = Vec::new();
    for expr in node.expressions() {
        let name = preserver.save(&expr);
        expressions.push(name.restore(outer.rewrite(expr)?.data));
    }
    keep_columns(node.with_new_exprs(expressions, vec![outer.joined])?, node.schema())
}

fn unnest_join(mut join: Join, names: &Names) -> Result<LogicalPlan> {
    let schema = join.schema.clone();
    let is_inner = join.join_type == JoinType::Inner;
    let late_condition = join.filter.take_if(|condition| is_inner && has_subquery(condition));
    if let Some(condition) = join.filter.take_if(|condition| has_subquery(condition)) {
        join.filter = Some(unnest_outer_join_condition(&mut join, condition, names)?);
    }
    if is_lateral(&join.right) {
        if !is_inner && join.join_type != JoinType::Left {
            return refuse("is LATERAL in a join that is neither inner nor left");
        }
        let domain = Domain::of(&join.right, &join.left, names)?;
        let dependent = domain.push_into(&join.right)?;
        join.filter = conjunction(join.filter.take().into_iter().chain(domain.matches(&dependent.keys)));
        join.right = Arc::new(dependent.plan);
    }
    let joined = keep_columns(LogicalPlan::Join(join).recompute_schema()?, &schema)?;
    match late_condition {
        Some(condition) => unnest_filter(Filter::try_new(condition, Arc::new(joined))?, names),
        None => Ok(joined),
    }
}

/// Each subquery in the condition is joined to the side that it refers to.
fn unnest_outer_join_condition(join: &mut Join, condition: Expr, names: &Names) -> Result<Expr> {
    let rewritten = condition.transform_up(|node| {
        let subquery = match &node {
            Expr::ScalarSubquery(subquery)
            | Expr::Exists(Exists { subquery, .. })
            | Expr::InSubquery(InSubquery { subquery, .. })
            | Expr::SetComparison(SetComparison { subquery, .. }) => &subquery.subquery,
            _ => return Ok(Transformed::no(node)),
        };
        let used: Vec<Column> =
            outer_columns(subquery).into_iter().chain(node.column_refs().into_iter().cloned()).collect();
        let refers_to = |side: &LogicalPlan| used.iter().any(|column| side.schema().has_column(column));
        let side = match (refers_to(&join.left), refers_to(&join.right)) {
            (true, true) => return refuse("is in the condition of an outer join, and uses both its sides"),
            (_, true) => &mut join.right,
            _ => &mut join.left,
        };
        let mut outer = Outer::new((**side).clone(), names);
        let replaced = outer.replace(node)?;
        *side = Arc::new(outer.joined);
        Ok(replaced)
    });
    Ok(rewritten?.data)
}

/// The rows that subqueries are answered for.
struct Outer<'a> {
    rows: LogicalPlan,
    /// The same, with the answers so far beside them.
    joined: LogicalPlan,
    names: &'a Names,
}

impl<'a> Outer<'a> {
    fn new(rows: LogicalPlan, names: &'a Names) -> Self {
        Self { joined: rows.clone(), rows, names }
    }

    fn rewrite(&mut self, expr: Expr) -> Result<Transformed<Expr>> {
        expr.transform_up(|node| self.replace(node))
    }

    /// Replaces one node, if it is a subquery, by an expression of the columns that are joined for it.
    fn replace(&mut self, node: Expr) -> Result<Transformed<Expr>> {
        let negated_if = |negated: bool, condition: Expr| if negated { not(condition) } else { condition };
        Ok(Transformed::yes(match node {
            Expr::ScalarSubquery(scalar) if !outer_columns(&scalar.subquery).is_empty() => {
                let value = all_columns(&scalar.subquery).remove(0);
                let [rows, value] = self.summarize(&scalar.subquery, [count(lit(1)), max(value)])?;
                when(dialect::at_most_one(rows), value).end()?
            }
            Expr::Exists(Exists { subquery, negated }) => negated_if(negated, self.exists(&subquery.subquery)?),
            Expr::InSubquery(InSubquery { expr, subquery, negated }) => {
                negated_if(negated, self.any(*expr, Operator::Eq, &subquery.subquery)?)
            }
            Expr::SetComparison(SetComparison { expr, subquery, op, quantifier }) => match (quantifier, op.negate()) {
                (SetQuantifier::Any, _) => self.any(*expr, op, &subquery.subquery)?,
                (SetQuantifier::All, Some(opposite)) => not(self.any(*expr, opposite, &subquery.subquery)?),
                (SetQuantifier::All, None) => return refuse("is compared by an operator that has no opposite"),
            },
            other => return Ok(Transformed::no(other)),
        }))
    }

    fn exists(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        let [rows] = self.summarize(subquery, [count(lit(1))])?;
        Ok(or_zero(rows).gt(lit(0i64)))
    }

    /// `value operator ANY (subquery)`, which is NULL where no row matches but a NULL might.
    fn any(&mut self, value: Expr, operator: Operator, subquery: &LogicalPlan) -> Result<Expr> {
        let schema = self.joined.schema().clone();
        let item = all_columns(subquery).remove(0);
        let types = [value.get_type(&schema)?, item.get_type(subquery.schema())?];
        dialect::check_meeting(Meeting::Ordered, [&value, &item].into_iter().zip(&types))?;
        let from_inside = value.clone().transform_up(|node| match node {
            Expr::Column(column) => {
                let field = schema.qualified_field_from_column(&column)?.1.clone();
                Ok(Transformed::yes(Expr::OuterReferenceColumn(field, column)))
            }
            other => Ok(Transformed::no(other)),
        })?;
        let matching = filtered(subquery.clone(), vec![binary_expr(from_inside.data, operator, item.clone())])?;
        let has_match = self.exists(&matching)?;
        let [rows, items] = self.summarize(subquery, [count(lit(1)), count(item)])?.map(or_zero);
        let is_unknown = items.lt(rows.clone()).or(value.is_null().and(rows.gt(lit(0i64))));
        when(has_match, lit(true)).when(is_unknown, lit(ScalarValue::Boolean(None))).otherwise(lit(false))
    }

    /// Joins aggregates of the subquery's rows, and gives their columns. Where it has no rows, those may be NULL.
    fn summarize<const N: usize>(&mut self, subquery: &LogicalPlan, aggregates: [Expr; N]) -> Result<[Expr; N]> {
        // An answer that was joined earlier can be an operand of IN.
        let needs_answers =
            |column: &Column| !self.rows.schema().has_column(column) && self.joined.schema().has_column(column);
        let rows = if outer_columns(subquery).iter().any(needs_answers) { &self.joined } else { &self.rows };
        let domain = Domain::of(subquery, rows, self.names)?;
        let dependent = domain.push_into(subquery)?;
        let names = [(); N].map(|()| self.names.fresh());
        let aggregates = aggregates.into_iter().zip(&names).map(|(aggregate, name)| aggregate.alias(&name.name));
        let keys = dependent.keys.iter().cloned().map(Expr::Column);
        let summary = LogicalPlanBuilder::from(dependent.plan).aggregate(keys, aggregates)?.build()?;
        self.joined = join_on(self.joined.clone(), summary, JoinType::Left, domain.matches(&dependent.keys))?;
        Ok(names.map(Expr::Column))
    }
}

fn or_zero(count: Expr) -> Expr {
    coalesce(vec![count, lit(0i64)])
}
