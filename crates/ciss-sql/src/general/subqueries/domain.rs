//! Answering a subquery for all the outer values that it uses at once.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result, not_impl_err};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Aggregate, Distinct, Expr, ExprSchemable, FetchType, Join, JoinType, Limit, LogicalPlan, LogicalPlanBuilder,
    Operator, SkipType, Union, binary_expr, lit,
};

use crate::dialect::{packed, unpacked};
use crate::general::order::with_sort_keys;
use crate::general::plans::{FreshNames, all_columns, join_on, numbering, or_zero, project, sorted};

/// The aggregates that give 0, and not NULL, for no rows.
const COUNTS: [&str; 2] = ["count", "regr_count"];

pub(super) fn refuse<T>(what_it_does: &str) -> Result<T> {
    not_impl_err!("a subquery that uses a column of the outer query and {what_it_does}; write it as a join")
}

fn outer_columns_in(expr: &Expr, columns: &mut Vec<Column>) {
    let _ = expr.apply(|node| {
        if let Expr::OuterReferenceColumn(_, column) = node
            && !columns.contains(column)
        {
            columns.push(column.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    });
}

/// The columns of enclosing queries that a plan uses, apart from its own subqueries.
pub(super) fn outer_columns(plan: &LogicalPlan) -> Vec<Column> {
    let mut columns = Vec::new();
    let _ = plan.apply(|node| {
        node.apply_expressions(|expr| {
            outer_columns_in(expr, &mut columns);
            Ok(TreeNodeRecursion::Continue)
        })
    });
    columns
}

/// The distinct values of the outer columns that a subquery uses.
pub(super) struct Domain<'a> {
    outer: &'a LogicalPlan,
    columns: Vec<Column>,
    names: &'a FreshNames,
}

/// A plan's rows for every member of a domain.
pub(super) struct Dependent {
    pub plan: LogicalPlan,
    /// The added columns, which say what member each row is for.
    pub keys: Vec<Column>,
}

fn as_exprs(columns: &[Column]) -> impl Iterator<Item = Expr> {
    columns.iter().cloned().map(Expr::Column)
}

/// The conditions under which values are the same as keys, with NULL as a value.
fn same(values: impl Iterator<Item = Expr>, keys: &[Column]) -> Vec<Expr> {
    let equal = |(left, right)| binary_expr(left, Operator::IsNotDistinctFrom, right);
    values.zip(as_exprs(keys)).map(equal).collect()
}

impl<'a> Domain<'a> {
    pub fn of(subquery: &LogicalPlan, outer: &'a LogicalPlan, names: &'a FreshNames) -> Result<Self> {
        let mut columns = outer_columns(subquery);
        columns.retain(|column| outer.schema().has_column(column));
        let has_float =
            as_exprs(&columns).any(|column| column.get_type(outer.schema()).ok() == Some(DataType::Float64));
        // The outer rows are worked out twice, and must be the same both times.
        if !columns.is_empty() && outer.exists(|node| Ok(node.expressions().iter().any(Expr::is_volatile)))? {
            return refuse("is asked for rows that are made at random");
        }
        if has_float && outer.exists(|node| Ok(adds_floats(node)))? {
            return refuse("is asked for a sum of floats, whose last digits may vary");
        }
        Ok(Self { outer, columns, names })
    }

    /// The conditions under which an outer row is the one that a dependent row is for.
    pub fn matches(&self, keys: &[Column]) -> Vec<Expr> {
        same(self.outer_keys(), keys)
    }

    fn outer_keys(&self) -> impl Iterator<Item = Expr> {
        as_exprs(&self.columns).map(|column| packed(column, self.outer.schema()))
    }

    fn members(&self) -> Result<Dependent> {
        let keys: Vec<Column> = self.columns.iter().map(|_| self.names.fresh()).collect();
        let renamed = self.outer_keys().zip(&keys).map(|(value, key)| value.alias(&key.name));
        let plan = LogicalPlanBuilder::from(self.outer.clone()).project(renamed)?.distinct()?.build()?;
        Ok(Dependent { plan, keys })
    }

    fn is_used_in(&self, plan: &LogicalPlan) -> bool {
        outer_columns(plan).iter().any(|column| self.columns.contains(column))
    }

    fn with_keys(&self, expr: Expr, keys: &[Column]) -> Result<Expr> {
        let replaced = expr.transform_up(|node| {
            let Expr::OuterReferenceColumn(field, column) = &node else { return Ok(Transformed::no(node)) };
            Ok(match self.columns.iter().position(|own| own == column) {
                Some(place) => Transformed::yes(unpacked(keys[place].clone().into(), field.data_type())),
                None => Transformed::no(node),
            })
        });
        Ok(replaced?.data)
    }

    /// A node's expressions, with the keys in place of the outer columns, under the names that they had.
    fn expressions_of(&self, node: &LogicalPlan, keys: &[Column]) -> Result<Vec<Expr>> {
        let preserver = NamePreserver::new(node);
        let rewrite = |expr: Expr| Ok(preserver.save(&expr).restore(self.with_keys(expr, keys)?));
        node.expressions().into_iter().map(rewrite).collect()
    }

    /// The rows of `plan` for every member, with no more references to the outer columns.
    pub fn push_into(&self, plan: &LogicalPlan) -> Result<Dependent> {
        if self.columns.is_empty() {
            return Ok(Dependent { plan: plan.clone(), keys: Vec::new() });
        }
        if !self.is_used_in(plan) {
            let Dependent { plan: members, keys } = self.members()?;
            let (rows, order) = with_sort_keys(plan, self.names)?;
            let joined = sorted(join_on(members, rows, JoinType::Inner, Vec::new())?, order);
            let columns = as_exprs(&keys).chain(all_columns(plan)).collect();
            return Ok(Dependent { plan: project(joined, columns)?, keys });
        }
        let input = match plan {
            LogicalPlan::Subquery(lateral) => return self.push_into(&lateral.subquery),
            LogicalPlan::Aggregate(aggregate) => return self.push_into_aggregate(aggregate),
            LogicalPlan::Join(join) => return self.push_into_join(join),
            LogicalPlan::Limit(limit) => return self.push_into_limit(limit),
            LogicalPlan::Union(union) => return self.push_into_union(union),
            LogicalPlan::Distinct(Distinct::On(_)) => return refuse("has DISTINCT ON"),
            LogicalPlan::Projection(_)
            | LogicalPlan::Filter(_)
            | LogicalPlan::Sort(_)
            | LogicalPlan::Window(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Distinct(_) => plan.inputs()[0],
            _ => return refuse("uses it in VALUES or WITH RECURSIVE"),
        };
        let Dependent { plan: input, mut keys } = self.push_into(input)?;
        let mut expressions = self.expressions_of(plan, &keys)?;
        match plan {
            LogicalPlan::Projection(_) => expressions.extend(as_exprs(&keys)),
            LogicalPlan::SubqueryAlias(alias) => {
                for key in &mut keys {
                    key.relation = Some(alias.alias.clone());
                }
            }
            LogicalPlan::Window(_) => {
                expressions = expressions.into_iter().map(|call| partitioned(call, &keys)).collect::<Result<_>>()?
            }
            _ => {}
        }
        Ok(Dependent { plan: plan.with_new_exprs(expressions, vec![input])?, keys })
    }

    fn push_into_aggregate(&self, aggregate: &Aggregate) -> Result<Dependent> {
        if matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]) {
            return refuse("has ROLLUP, CUBE or GROUPING SETS");
        }
        if aggregate.aggr_expr.iter().any(|call| call.contains_outer() && !call.any_column_refs()) {
            return refuse("aggregates nothing but outer columns");
        }
        let Dependent { plan: input, keys } = self.push_into(&aggregate.input)?;
        let mut groups = self.expressions_of(&LogicalPlan::Aggregate(aggregate.clone()), &keys)?;
        let calls = groups.split_off(aggregate.group_expr.len());
        groups.extend(as_exprs(&keys));
        let plan = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(input), groups, calls)?);
        if !aggregate.group_expr.is_empty() {
            return Ok(Dependent { plan, keys });
        }
        // Without GROUP BY there is one row even for a member that has none to aggregate.
        let members = self.members()?;
        let joined = join_on(members.plan, plan, JoinType::Left, same(as_exprs(&members.keys), &keys))?;
        let result = |(call, column): (&Expr, Column)| match call.clone().unalias_nested().data {
            Expr::AggregateFunction(call) if COUNTS.contains(&call.func.name()) => {
                or_zero(Expr::Column(column.clone())).alias(column.name)
            }
            _ => Expr::Column(column),
        };
        let results = aggregate.aggr_expr.iter().zip(aggregate.schema.columns()).map(result);
        let plan = LogicalPlanBuilder::from(joined).project(results.chain(as_exprs(&members.keys)))?.build()?;
        Ok(Dependent { plan, keys: members.keys })
    }

    fn push_into_join(&self, join: &Join) -> Result<Dependent> {
        let mut join = join.clone();
        let leads_right = match join.join_type {
            JoinType::Inner => !self.is_used_in(&join.left) && self.is_used_in(&join.right),
            JoinType::Full => return refuse("uses it in a FULL JOIN"),
            JoinType::Right | JoinType::RightSemi | JoinType::RightAnti => true,
            _ => false,
        };
        let (leading, other) =
            if leads_right { (&mut join.right, &mut join.left) } else { (&mut join.left, &mut join.right) };
        let Dependent { plan, keys } = self.push_into(leading)?;
        *leading = Arc::new(plan);
        let mut conditions = Vec::new();
        if self.is_used_in(other) {
            let dependent = self.push_into(other)?;
            conditions = same(as_exprs(&keys), &dependent.keys);
            *other = Arc::new(dependent.plan);
        }
        conditions.extend(join.filter.take().map(|condition| self.with_keys(condition, &keys)).transpose()?);
        join.filter = conjunction(conditions);
        Ok(Dependent { plan: LogicalPlan::Join(join).recompute_schema()?, keys })
    }

    /// Numbers each member's rows, and keeps those that the limit would.
    fn push_into_limit(&self, limit: &Limit) -> Result<Dependent> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) = (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return refuse("has a LIMIT that is not a plain number");
        };
        let (input, sort_keys) = with_sort_keys(&limit.input, self.names)?;
        let Dependent { plan, keys } = self.push_into(&input)?;
        let number = self.names.fresh();
        let numbering = numbering(as_exprs(&keys).collect(), sort_keys.clone())?;
        let last = fetch.map_or(u64::MAX, |fetch| skip.saturating_add(fetch) as u64);
        let is_kept =
            Expr::Column(number.clone()).gt(lit(skip as u64)).and(Expr::Column(number.clone()).lt_eq(lit(last)));
        let kept = LogicalPlanBuilder::from(plan).window([numbering.alias(number.name)])?.filter(is_kept)?;
        let kept = kept.project(all_columns(&input).into_iter().chain(as_exprs(&keys)))?.build()?;
        let columns = all_columns(&limit.input).into_iter().chain(as_exprs(&keys)).collect();
        Ok(Dependent { plan: project(sorted(kept, sort_keys), columns)?, keys })
    }

    fn push_into_union(&self, union: &Union) -> Result<Dependent> {
        let keys: Vec<Column> = self.columns.iter().map(|_| self.names.fresh()).collect();
        let mut branches = Vec::new();
        for branch in &union.inputs {
            let dependent = self.push_into(branch)?;
            let renamed = as_exprs(&dependent.keys).zip(&keys).map(|(own, shared)| own.alias(&shared.name));
            let columns = all_columns(branch).into_iter().chain(renamed);
            branches.push(Arc::new(LogicalPlanBuilder::from(dependent.plan).project(columns)?.build()?));
        }
        Ok(Dependent { plan: LogicalPlan::Union(Union::try_new_with_loose_types(branches)?), keys })
    }
}

/// A window call, worked out apart for each value of `keys`.
fn partitioned(call: Expr, keys: &[Column]) -> Result<Expr> {
    let name = call.name_for_alias()?;
    let Expr::WindowFunction(mut window) = call.unalias_nested().data else { return refuse("has an unusual window") };
    window.params.partition_by.splice(0..0, as_exprs(keys));
    Ok(Expr::WindowFunction(window).alias(name))
}

/// Whether a node has an aggregate whose last digits depend on the order of adding.
fn adds_floats(node: &LogicalPlan) -> bool {
    let is_float = |operand: &Expr| operand.get_type(node.inputs()[0].schema()).ok() == Some(DataType::Float64);
    let is_inexact = |expr: &Expr| {
        let (name, operands) = match expr {
            Expr::AggregateFunction(call) => (call.func.name(), &call.params.args),
            Expr::WindowFunction(call) => (call.fun.name(), &call.params.args),
            _ => return Ok(false),
        };
        let is_moment = ["var", "stddev", "covar", "corr", "regr"].iter().any(|kind| name.starts_with(kind));
        Ok(is_moment || (matches!(name, "sum" | "avg") && operands.iter().any(is_float)))
    };
    node.expressions().iter().any(|expr| expr.exists(is_inexact).unwrap_or(true))
}
