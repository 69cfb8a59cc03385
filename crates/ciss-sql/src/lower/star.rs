//! Finds the table to sample among joined ones: the one from which all others are reached by their unique keys.

use std::cmp::Reverse;
use std::sync::Arc;

use ciss_plan::{ColumnType, Field, Join};
use ciss_scan::{Interrupt, Sources};
use datafusion::common::Column;
use datafusion::logical_expr::utils::{split_binary, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::{JoinedTable, Lowering, Relation};
use crate::dialect::Compiler;
use crate::fit::{Fit, unfit};

/// A lowering with its joins in place, and the conditions that are left.
pub(super) fn arrange(compiler: &Compiler, relation: Relation, interrupt: &Interrupt) -> Fit<(Lowering, Vec<Expr>)> {
    let mut facts: Vec<&JoinedTable> = relation.tables.iter().filter(|table| table.left_join.is_none()).collect();
    facts.sort_by_key(|table| Reverse(table.snapshot.table().rows()));
    'facts: for fact in facts {
        let sources = Sources { fact: fact.snapshot.table().clone(), dimensions: Vec::new() };
        let mut lowering = Lowering::of_table(compiler, sources, fact.schema.clone());
        let mut waiting: Vec<&JoinedTable> =
            relation.tables.iter().filter(|table| !std::ptr::eq(*table, fact)).collect();
        if waiting.is_empty() {
            return Ok((lowering, relation.conditions));
        }
        let mut conditions = relation.conditions.clone();
        while !waiting.is_empty() {
            let before = waiting.len();
            for table in std::mem::take(&mut waiting) {
                if !lowering.attach(table, &mut conditions, interrupt)? {
                    waiting.push(table);
                }
            }
            if waiting.len() == before {
                continue 'facts;
            }
        }
        return Ok((lowering, conditions));
    }
    unfit("its tables are not joined on a key that is unique in one of them")
}

fn equated(condition: &Expr) -> Option<[&Column; 2]> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition else { return None };
    Some([left.try_as_col()?, right.try_as_col()?])
}

/// The pairs of columns that are equal wherever the condition holds: in all its branches, if it is an OR.
fn equalities(condition: &Expr) -> Vec<[&Column; 2]> {
    let branches = split_binary(condition, Operator::Or);
    let mut branches = branches
        .into_iter()
        .map(|branch| split_conjunction(branch).into_iter().filter_map(equated).collect::<Vec<_>>());
    let first = branches.next().unwrap_or_default();
    branches.fold(first, |common, branch| common.into_iter().filter(|pair| branch.contains(pair)).collect())
}

fn same_keys(a: &ColumnType, b: &ColumnType) -> bool {
    match (a, b) {
        (ColumnType::Decimal { scale: a, .. }, ColumnType::Decimal { scale: b, .. }) => a == b,
        _ => a == b,
    }
}

impl Lowering {
    /// Joins `table` as a dimension, if a condition equates its unique key with a column that is already there.
    fn attach(&mut self, table: &JoinedTable, conditions: &mut Vec<Expr>, interrupt: &Interrupt) -> Fit<bool> {
        let pairs: Vec<[&Column; 2]> = match &table.left_join {
            Some(on) => equated(on).into_iter().collect(),
            None => conditions.iter().flat_map(equalities).collect(),
        };
        let pairs: Vec<[Column; 2]> =
            pairs.into_iter().flat_map(|[a, b]| [[a.clone(), b.clone()], [b.clone(), a.clone()]]).collect();
        for [foreign, key] in &pairs {
            let Some(key_column) = table.schema.maybe_index_of_column(key) else { continue };
            if !self.schema.has_column(foreign) {
                continue;
            }
            let key_type = &table.snapshot.table().layout().columns[key_column].kind;
            let origin = self.origins[self.schema.index_of_column(foreign)?];
            let comparable = same_keys(&self.sources.column(origin).kind, key_type);
            if !comparable || !(*key_type == ColumnType::Text || self.sources.summary(origin)?.keyed) {
                continue;
            }
            let Some(dimension) = table.snapshot.dimension(key_column, interrupt)? else { continue };

            let join = Some(self.joins.len());
            let field = self.field(foreign)?;
            self.joins.push(Join { field, key_column });
            self.sources.dimensions.push(dimension);
            self.origins.extend((0..table.schema.fields().len()).map(|column| Field { join, column }));
            self.schema = Arc::new(self.schema.join(&table.schema)?);
            if table.left_join.is_none() {
                let (foreign, key) = (foreign.clone(), key.clone());
                conditions.retain(|condition| {
                    equated(condition).is_none_or(|pair| pair != [&foreign, &key] && pair != [&key, &foreign])
                });
                conditions.push(Expr::Column(key).is_not_null());
            }
            return Ok(true);
        }
        Ok(false)
    }
}
