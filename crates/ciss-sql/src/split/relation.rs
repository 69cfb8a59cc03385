//! The rows under an aggregation, flattened into tables and conditions.

use std::sync::Arc;

use ciss_scan::ScanError;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::utils::{conjunction, split_conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, lit, when};

use super::Splitter;
use super::inline::inline;
use super::plans::{conditions_of, sides_of};
use crate::declared::Declared;
use crate::fit::{Fit, Unfit, unfit};
use crate::lower::{JoinedTable, Relation};

/// Columns that are NULL but where all the conditions hold.
pub(super) fn only_where(conditions: Vec<Expr>, columns: Vec<Expr>) -> Fit<Vec<Expr>> {
    let Some(holds) = conjunction(conditions) else { return Ok(columns) };
    Ok(columns.into_iter().map(|column| when(holds.clone(), column).end()).collect::<Result<_, _>>()?)
}

impl Splitter<'_> {
    /// An expression in terms of `columns`, with the exact values of each subquery in its place.
    pub(super) fn inlined(&mut self, expr: &Expr, schema: &DFSchema, columns: &[Expr]) -> Fit<Expr> {
        let expr = self.with_members(expr, schema)?;
        inline(expr, schema, |place| columns[place].clone(), |plan| self.value_of(plan))
    }

    pub(super) fn inline_all(&mut self, exprs: &[Expr], schema: &DFSchema, columns: &[Expr]) -> Fit<Vec<Expr>> {
        exprs.iter().map(|expr| self.inlined(expr, schema, columns)).collect()
    }

    fn value_of(&mut self, subquery: &LogicalPlan) -> Fit<Expr> {
        let batch = self.answer(subquery)?;
        Ok(lit(match batch.num_rows() {
            0 => ScalarValue::try_from(batch.column(0).data_type())?,
            1 => ScalarValue::try_from_array(batch.column(0), 0)?,
            _ => Err(ScanError::Expression(ciss_exec::SEVERAL_ROWS.into()))?,
        }))
    }

    /// Adds the tables and conditions of a plan to a relation, and returns its columns.
    pub fn flatten(&mut self, plan: &LogicalPlan, relation: &mut Relation) -> Fit<Vec<Expr>> {
        match plan {
            LogicalPlan::TableScan(scan) => {
                let Some(snapshot) = Declared::of(scan).and_then(|declared| self.query.snapshot(declared)) else {
                    return unfit("it is recursive");
                };
                // One table may come up twice, so later ones get a name that SQL cannot give.
                let schema = match relation.tables.len() {
                    0 => scan.projected_schema.clone(),
                    count => Arc::new((*scan.projected_schema).clone().replace_qualifier(format!("#{count}").as_str())),
                };
                let columns = schema.iter().map(Expr::from).collect();
                relation.tables.push(JoinedTable { snapshot: snapshot.clone(), schema, left_join: None });
                Ok(columns)
            }
            LogicalPlan::SubqueryAlias(alias) => self.flatten(&alias.input, relation),
            LogicalPlan::Sort(sort) if sort.fetch.is_none() => self.flatten(&sort.input, relation),
            LogicalPlan::Projection(projection) => {
                let columns = self.flatten(&projection.input, relation)?;
                self.inline_all(&projection.expr, projection.input.schema(), &columns)
            }
            LogicalPlan::Filter(filter) => {
                let columns = self.flatten(&filter.input, relation)?;
                for condition in split_conjunction(&filter.predicate) {
                    if !self.join_members(condition, filter.input.schema(), &columns, relation)? {
                        let inlined = self.inlined(condition, filter.input.schema(), &columns)?;
                        relation.conditions.extend(split_conjunction_owned(inlined));
                    }
                }
                Ok(columns)
            }
            LogicalPlan::Join(join) if matches!(join.join_type, JoinType::Inner | JoinType::Left) => {
                match self.look_up(join, relation)? {
                    Some(columns) => Ok(columns),
                    None => self.flatten_join(join, relation),
                }
            }
            LogicalPlan::Aggregate(_) => unfit("it aggregates the result of another aggregation"),
            other => unfit(obstacle(other)),
        }
    }

    fn flatten_join(&mut self, join: &Join, relation: &mut Relation) -> Fit<Vec<Expr>> {
        let left = self.flatten(&join.left, relation)?;
        let (first_table, first_condition) = (relation.tables.len(), relation.conditions.len());
        let right = self.flatten(&join.right, relation)?;
        let mut on = self.inline_all(&conditions_of(join), &join.schema, &[&left[..], &right].concat())?;
        if join.join_type == JoinType::Inner {
            relation.conditions.extend(on);
            return Ok([left, right].concat());
        }
        let (earlier, [table]) = relation.tables.split_at_mut(first_table) else {
            return unfit("it has a left join to more than one table");
        };
        let key_of = |condition: &Expr| {
            earlier
                .iter()
                .find_map(|other| sides_of(condition, [&other.schema, &table.schema]))
                .map(|sides| sides[1].clone())
        };
        let Some((place, key)) = on.iter().enumerate().find_map(|(place, condition)| Some((place, key_of(condition)?)))
        else {
            return unfit("its left join is not on a key");
        };
        table.left_join = Some(on.remove(place));
        // A partner that fails the other conditions is as good as none.
        on.extend(relation.conditions.drain(first_condition..));
        if right.iter().any(|column| column.try_as_col().is_none()) {
            on.push(key.is_not_null());
        }
        Ok([left, only_where(on, right)?].concat())
    }

    /// Notes why something is no leaf, or passes on a failure.
    pub(super) fn note<T>(&mut self, outcome: Fit<T>) -> crate::Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(Unfit::Failed(error)) => Err(error),
            Err(Unfit::Because(reason)) => {
                self.obstacle.get_or_insert(reason);
                Ok(None)
            }
        }
    }
}

fn obstacle(plan: &LogicalPlan) -> &'static str {
    match plan {
        LogicalPlan::Window(_) => "it aggregates the result of a window function",
        LogicalPlan::Distinct(_) => "it uses DISTINCT",
        LogicalPlan::Union(_) => "it aggregates a UNION",
        LogicalPlan::Join(_) => "it has a join that is neither inner nor left",
        LogicalPlan::Limit(_) => "it aggregates after a LIMIT",
        _ => "it is not an aggregation of stored tables",
    }
}
