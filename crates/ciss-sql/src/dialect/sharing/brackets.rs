//! Picks out the joins that DataFusion must not plan, in the syntax tree.

use datafusion::logical_expr::JoinType;
use datafusion::sql::sqlparser::ast::{Join, JoinConstraint, JoinOperator, Select, TableFactor, TableWithJoins};

use super::names::Sharers;
use crate::syntax::tables::alias_of;
use crate::{Result, SqlError};

/// The kind and the constraint of a join that shares columns.
pub(super) fn sharing(join: &Join) -> Option<(JoinType, &JoinConstraint)> {
    let (kind, constraint) = match &join.join_operator {
        JoinOperator::Join(on) | JoinOperator::Inner(on) => (JoinType::Inner, on),
        JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinType::Left, on),
        JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinType::Right, on),
        JoinOperator::FullOuter(on) => (JoinType::Full, on),
        _ => return None,
    };
    matches!(constraint, JoinConstraint::Using(_) | JoinConstraint::Natural).then_some((kind, constraint))
}

pub(super) fn names_in(constraint: &JoinConstraint) -> impl Iterator<Item = String> {
    let names = if let JoinConstraint::Using(names) = constraint { &names[..] } else { &[] };
    names.iter().filter_map(|name| Some(name.0.last()?.as_ident()?.value.clone()))
}

pub(super) fn bracketed(tables: TableWithJoins) -> TableFactor {
    TableFactor::NestedJoin { table_with_joins: Box::new(tables), alias: None }
}

pub(super) fn adds_right_rows(kind: JoinType) -> bool {
    matches!(kind, JoinType::Right | JoinType::Full)
}

/// Only DataFusion can show such a subquery the tables before it.
pub(super) fn is_lateral(join: &Join) -> bool {
    matches!(join.relation, TableFactor::Derived { lateral: true, .. })
}

pub(super) fn names_of(chain: &TableWithJoins) -> Vec<String> {
    let tables = std::iter::once(&chain.relation).chain(chain.joins.iter().map(|join| &join.relation));
    tables.flat_map(names_within).collect()
}

fn names_within(table: &TableFactor) -> Vec<String> {
    match table {
        TableFactor::NestedJoin { table_with_joins, alias: None } => names_of(table_with_joins),
        _ => alias_of(table).map(|name| name.value).into_iter().collect(),
    }
}

/// Puts each join that [`super::SharingJoins`] is to plan in brackets of its own, and says who shares which column.
pub(crate) fn bracket_joins(select: &mut Select) -> Result<Sharers> {
    let mut sharers = Sharers::default();
    let chains = std::mem::take(&mut select.from).into_iter().map(|chain| bracket_chain(chain, &mut sharers));
    select.from = chains.collect::<Result<_>>()?;
    Ok(sharers)
}

fn bracket_chain(chain: TableWithJoins, sharers: &mut Sharers) -> Result<TableWithJoins> {
    let is_join = |table: &TableFactor| matches!(table, TableFactor::NestedJoin { .. });
    let mut may_have_copies = is_join(&chain.relation);
    let mut so_far = TableWithJoins { relation: bracket_within(chain.relation, sharers)?, joins: Vec::new() };
    for mut join in chain.joins {
        may_have_copies |= is_join(&join.relation);
        join.relation = bracket_within(join.relation, sharers)?;
        let Some((kind, constraint)) = sharing(&join) else {
            so_far.joins.push(join);
            continue;
        };
        if adds_right_rows(kind) && *constraint == JoinConstraint::Natural {
            return Err(SqlError::Invalid("a RIGHT or FULL join cannot be NATURAL; write USING (…)".into()));
        }
        if adds_right_rows(kind) && is_lateral(&join) {
            return Err(SqlError::Invalid("a RIGHT or FULL join with USING cannot be LATERAL".into()));
        }
        let tables: Vec<String> = names_of(&so_far).into_iter().chain(names_within(&join.relation)).collect();
        names_in(constraint).for_each(|column| sharers.add_named(column, &tables));
        if *constraint == JoinConstraint::Natural {
            sharers.add_natural(tables);
        }
        if adds_right_rows(kind) || (may_have_copies && !is_lateral(&join)) {
            // The planner knows its joins by this form: `((left side) JOIN right side)`.
            let pair = TableWithJoins { relation: bracketed(so_far), joins: vec![join] };
            so_far = TableWithJoins { relation: bracketed(pair), joins: Vec::new() };
        } else {
            so_far.joins.push(join);
        }
        may_have_copies = true;
    }
    Ok(so_far)
}

fn bracket_within(table: TableFactor, sharers: &mut Sharers) -> Result<TableFactor> {
    let TableFactor::NestedJoin { table_with_joins, alias } = table else { return Ok(table) };
    // Under an alias, its columns are those of one table.
    let mut hidden = Sharers::default();
    let chain = bracket_chain(*table_with_joins, if alias.is_some() { &mut hidden } else { sharers })?;
    Ok(TableFactor::NestedJoin { table_with_joins: Box::new(chain), alias })
}
