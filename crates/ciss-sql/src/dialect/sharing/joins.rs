//! Plans a join so that each shared column has one meaning.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{Column, DFSchema, NullEquality, Result, TableReference};
use datafusion::functions::expr_fn::coalesce;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{self, EmptyRelation, Expr, JoinType, LogicalPlan, LogicalPlanBuilder, Projection};
use datafusion::sql::sqlparser::ast::{JoinConstraint, TableFactor, TableWithJoins};

use super::brackets::{adds_right_rows, bracketed, is_lateral, names_in, sharing};
use crate::dialect::coercion::unify;
use crate::dialect::compatibility::Meeting;

/// The table of a column that holds a shared value has a name that begins so. It has no schema, so under a `*` it sorts
/// before its copies' tables.
pub(super) const MERGED: &str = crate::error::UNSHOWN;

/// Plans the joins that are in brackets. It leaves [links](linked) in the plan, for [`without_links`] to take out.
#[derive(Debug)]
pub(crate) struct SharingJoins;

impl RelationPlanner for SharingJoins {
    fn plan_relation(&self, table: TableFactor, context: &mut dyn RelationPlannerContext) -> Result<RelationPlanning> {
        let TableFactor::NestedJoin { table_with_joins: chain, alias } = table else {
            return Ok(RelationPlanning::Original(Box::new(table)));
        };
        let pair = match (&chain.relation, &chain.joins[..]) {
            (TableFactor::NestedJoin { .. }, [join]) if !is_lateral(join) => sharing(join),
            _ => None,
        };
        let plan = match pair {
            _ if alias.is_some() => with_one_copy(context.plan(bracketed(*chain))?)?,
            Some((kind, constraint)) => {
                let constraint = constraint.clone();
                let TableWithJoins { relation, mut joins } = *chain;
                let left = context.plan(relation)?;
                let right = context.plan(joins.remove(0).relation)?;
                joined(left, right, kind, &constraint)?
            }
            None => return Ok(RelationPlanning::Original(Box::new(bracketed(*chain)))),
        };
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias))))
    }
}

fn with_one_copy(plan: LogicalPlan) -> Result<LogicalPlan> {
    let is_a_later_copy = |column: &Column| column_in(&plan, &column.name).is_ok_and(|first| first != *column);
    let columns: Vec<Expr> =
        plan.schema().columns().into_iter().filter(|column| !is_a_later_copy(column)).map(Expr::from).collect();
    LogicalPlanBuilder::from(plan).project(columns)?.build()
}

/// A shared column, as each side of a join has it.
struct Key {
    left: Column,
    right: Column,
}

fn joined(left: LogicalPlan, right: LogicalPlan, kind: JoinType, constraint: &JoinConstraint) -> Result<LogicalPlan> {
    let mut names: BTreeSet<String> = names_in(constraint).collect();
    if *constraint == JoinConstraint::Natural {
        let right_names = right.schema().fields().iter().map(|field| field.name().clone());
        names.extend(right_names.filter(|name| left.schema().has_column_with_unqualified_name(name)));
    }
    let key = |name: &String| Ok(Key { left: column_in(&left, name)?, right: column_in(&right, name)? });
    let keys: Vec<Key> = names.iter().map(key).collect::<Result<_>>()?;
    let on = keys.iter().map(|key| (key.left.clone().into(), key.right.clone().into())).collect();
    let (constraint, equality) = (logical_expr::JoinConstraint::On, NullEquality::NullEqualsNothing);
    let join = logical_expr::Join::try_new(left.into(), right.into(), on, None, kind, constraint, equality, false)?;
    let mut plan = LogicalPlan::Join(join);
    if adds_right_rows(kind) || keys.iter().any(|key| is_merged(&key.right)) {
        plan = with_merged(plan, kind, &keys)?;
    }
    Ok(linked(plan, &names))
}

fn column_in(plan: &LogicalPlan, name: &str) -> Result<Column> {
    Column::from_name(name).normalize_with_schemas_and_ambiguity_check(&[&[plan.schema()]], &plan.using_columns()?)
}

/// The table that a column is of, or whose place it has if it holds a shared value.
pub(super) fn table_of(column: &Column) -> &str {
    column.relation.as_ref().map_or("", TableReference::table).trim_start_matches(MERGED)
}

pub(super) fn is_merged(column: &Column) -> bool {
    column.relation.as_ref().is_some_and(|table| table.table().starts_with(MERGED))
}

/// Adds each key's own value as a column before its copies, in the place of any that an earlier join added.
fn with_merged(join: LogicalPlan, kind: JoinType, keys: &[Key]) -> Result<LogicalPlan> {
    let mut columns = Vec::new();
    for column in join.schema().columns() {
        if let Some(key) = keys.iter().find(|key| key.left == column) {
            let table = TableReference::bare(format!("{MERGED}{}", table_of(&column)));
            columns.push(value_of(key, kind, join.schema())?.alias_qualified(Some(table), &column.name));
        }
        let is_replaced = is_merged(&column) && keys.iter().any(|key| key.left.name == column.name);
        if !is_replaced {
            columns.push(column.into());
        }
    }
    Ok(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(join))?))
}

fn value_of(key: &Key, kind: JoinType, schema: &DFSchema) -> Result<Expr> {
    let mut sides: [Expr; 2] = [key.left.clone().into(), key.right.clone().into()];
    if kind == JoinType::Full {
        unify(Meeting::Equated, sides.iter_mut().collect(), schema)?;
        return Ok(coalesce(sides.into()));
    }
    let [left, right] = sides;
    Ok(if kind == JoinType::Right { right } else { left })
}

/// The plan under a join to nothing, whose keys tell the binder that all the columns of each name are one.
///
/// A bare name is then the first of them, and `*` shows the one whose table's name sorts first.
fn linked(plan: LogicalPlan, names: &BTreeSet<String>) -> LogicalPlan {
    let copies = names.iter().flat_map(|name| plan.schema().columns_with_unqualified_name(name));
    let nothing = EmptyRelation { produce_one_row: true, schema: Arc::new(DFSchema::empty()) };
    LogicalPlan::Join(logical_expr::Join {
        on: copies.map(|copy| (copy.clone().into(), copy.into())).collect(),
        schema: plan.schema().clone(),
        left: Arc::new(plan),
        right: Arc::new(LogicalPlan::EmptyRelation(nothing)),
        filter: None,
        join_type: JoinType::Inner,
        join_constraint: logical_expr::JoinConstraint::Using,
        null_equality: NullEquality::NullEqualsNothing,
        null_aware: false,
        null_aware_value_keys: 0,
    })
}

/// A bound plan as it is to run.
pub(crate) fn without_links(plan: LogicalPlan) -> Result<LogicalPlan> {
    if plan.using_columns()?.is_empty() {
        return Ok(plan);
    }
    let is_link = |join: &logical_expr::Join| {
        join.join_constraint == logical_expr::JoinConstraint::Using && join.right.schema().fields().is_empty()
    };
    let unlinked = plan.transform_up_with_subqueries(|node| match node {
        LogicalPlan::Join(join) if is_link(&join) => Ok(Transformed::yes(Arc::unwrap_or_clone(join.left))),
        other => Ok(Transformed::no(other)),
    })?;
    Ok(unlinked.data)
}
