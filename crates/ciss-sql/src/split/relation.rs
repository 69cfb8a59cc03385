//! The rows under an aggregation, flattened into tables and conditions.

use std::sync::Arc;

use ciss_scan::{ScanError, Snapshot};
use datafusion::common::{DFSchema, DFSchemaRef, ScalarValue};
use datafusion::logical_expr::utils::{conjunction, split_conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, Join, JoinType, LogicalPlan, Operator, lit, when};

use super::{Fit, Splitter, Unfit, inline, unfit};
use crate::statement::Declared;

/// The rows that are aggregated. Expressions use the tables' own columns.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Relation {
    pub tables: Vec<Source>,
    /// The conditions of WHERE and of inner joins.
    pub conditions: Vec<Expr>,
}

#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub snapshot: Arc<Snapshot>,
    pub schema: DFSchemaRef,
    /// The equality on which it is left-joined.
    pub left_join: Option<Expr>,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.snapshot, &other.snapshot) && self.schema == other.schema && self.left_join == other.left_join
    }
}

/// The conditions of a join's ON, one by one.
pub(crate) fn conditions_of(join: &Join) -> Vec<Expr> {
    let equalities = join.on.iter().map(|(left, right)| left.clone().eq(right.clone()));
    equalities.chain(join.filter.clone()).flat_map(split_conjunction_owned).collect()
}

/// The two sides of an equality, if the first uses only columns of the first schema and the second of the second.
pub(crate) fn sides_of<'a>(condition: &'a Expr, schemas: [&DFSchema; 2]) -> Option<[&'a Expr; 2]> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition else { return None };
    let is_of = |side: &Expr, schema: &DFSchema| {
        side.any_column_refs() && side.column_refs().iter().all(|column| schema.has_column(column))
    };
    [[&**left, &**right], [&**right, &**left]]
        .into_iter()
        .find(|sides| is_of(sides[0], schemas[0]) && is_of(sides[1], schemas[1]))
}

/// Columns that are NULL but where all the conditions hold.
pub(super) fn only_where(conditions: Vec<Expr>, columns: Vec<Expr>) -> Fit<Vec<Expr>> {
    let Some(holds) = conjunction(conditions) else { return Ok(columns) };
    Ok(columns.into_iter().map(|column| when(holds.clone(), column).end()).collect::<Result<_, _>>()?)
}

impl Splitter<'_> {
    /// The expressions in terms of `columns`, with the exact values of each subquery in its place.
    pub fn inline_all(&mut self, exprs: &[Expr], schema: &DFSchema, columns: &[Expr]) -> Fit<Vec<Expr>> {
        let mut each = |expr: &Expr| {
            let expr = self.with_members(expr, schema)?;
            inline(expr, schema, |place| columns[place].clone(), |plan| self.value_of(plan))
        };
        exprs.iter().map(&mut each).collect()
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
                relation.tables.push(Source { snapshot: snapshot.clone(), schema, left_join: None });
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
                        let inlined =
                            self.inline_all(std::slice::from_ref(condition), filter.input.schema(), &columns)?;
                        relation.conditions.extend(inlined.into_iter().flat_map(split_conjunction_owned));
                    }
                }
                Ok(columns)
            }
            LogicalPlan::Join(join) if matches!(join.join_type, JoinType::Inner | JoinType::Left) => {
                self.look_up(join, relation)?.map_or_else(|| self.flatten_join(join, relation), Ok)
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

    /// Whether a plan is stored tables and conditions, without saying which.
    pub fn is_flat(plan: &LogicalPlan) -> bool {
        match plan {
            LogicalPlan::TableScan(_) => true,
            LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Projection(_)
            | LogicalPlan::Filter(_)
            | LogicalPlan::Join(_) => plan.inputs().into_iter().all(Self::is_flat),
            _ => false,
        }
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
