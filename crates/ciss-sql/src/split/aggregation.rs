//! Finding the aggregations that are leaves.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::compute::cast;
use ciss_exec::{Expression, Grouping, Node, Sums};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan};

use super::{Fit, LeafPlan, Part, Relation, Splitter, unfit};
use crate::{Result, lower};

/// The parts of an aggregation, with its subtotals spelled out.
pub(crate) struct Aggregation<'a> {
    pub keys: Vec<Expr>,
    pub calls: Vec<&'a AggregateFunction>,
    /// `None` if there is one set, of all the keys, and no label.
    pub grouping: Option<Grouping>,
    /// For each of its columns: the place among its keys, then its calls, then its labels.
    pub columns: Vec<usize>,
}

impl<'a> Aggregation<'a> {
    pub fn of(aggregate: &'a Aggregate) -> Fit<Self> {
        let keys: Vec<Expr> = grouping_set_to_exprlist(&aggregate.group_expr)?.into_iter().cloned().collect();
        let sets = match &aggregate.group_expr[..] {
            [Expr::GroupingSet(sets)] => Some(spelled_out(sets, &keys)),
            _ => None,
        };
        let all_calls = aggregate.aggr_expr.iter().map(call_of).collect::<Fit<Vec<_>>>()?;
        let is_label = |call: &AggregateFunction| call.func.name() == "grouping";
        let calls: Vec<&AggregateFunction> = all_calls.iter().copied().filter(|call| !is_label(call)).collect();
        let has_sets = sets.is_some();
        let mut grouping = Grouping { sets: sets.unwrap_or_else(|| vec![vec![true; keys.len()]]), labels: Vec::new() };
        let mut columns: Vec<usize> = (0..keys.len()).collect();
        let mut add_label = |tested: &[Expr], columns: &mut Vec<usize>| -> Fit<()> {
            let values = absences(&grouping.sets, &keys, tested)?;
            grouping.labels.push(cast(&values, aggregate.schema.field(columns.len()).data_type())?);
            columns.push(keys.len() + calls.len() + grouping.labels.len() - 1);
            Ok(())
        };
        if has_sets {
            // DataFusion's own column for the set, which no statement can name.
            add_label(&[], &mut columns)?;
        }
        let mut call_places = keys.len()..;
        for call in all_calls {
            match is_label(call) {
                true => add_label(&call.params.args, &mut columns)?,
                false => columns.extend(call_places.next()),
            }
        }
        Ok(Self { keys, calls, grouping: (!grouping.labels.is_empty()).then_some(grouping), columns })
    }
}

fn call_of(expr: &Expr) -> Fit<&AggregateFunction> {
    match expr {
        Expr::Alias(alias) => call_of(&alias.expr),
        Expr::AggregateFunction(call) => Ok(call),
        _ => unfit("it has an unusual aggregate"),
    }
}

fn spelled_out(sets: &GroupingSet, keys: &[Expr]) -> Vec<Vec<bool>> {
    let having = |set: Vec<&Expr>| keys.iter().map(|key| set.contains(&key)).collect();
    match sets {
        GroupingSet::Rollup(all) => (0..=all.len()).rev().map(|count| having(all[..count].iter().collect())).collect(),
        GroupingSet::Cube(all) => {
            let subset = |bits: usize| {
                all.iter().rev().enumerate().filter(|(bit, _)| bits >> bit & 1 == 0).map(|(_, key)| key).collect()
            };
            (0..1 << all.len()).map(subset).map(having).collect()
        }
        GroupingSet::GroupingSets(sets) => sets.iter().map(|set| having(set.iter().collect())).collect(),
    }
}

/// GROUPING() of some keys in each set: a bit for each that the set lacks.
fn absences(sets: &[Vec<bool>], keys: &[Expr], tested: &[Expr]) -> Fit<ArrayRef> {
    let places = tested.iter().map(|key| keys.iter().position(|known| known == key)).collect::<Option<Vec<_>>>();
    let Some(places) = places.filter(|places| places.len() < 31) else { return unfit("GROUPING is not given keys") };
    let bits = |set: &Vec<bool>| places.iter().fold(0, |bits, &place| bits << 1 | i64::from(!set[place]));
    Ok(Arc::new(sets.iter().map(bits).collect::<Int64Array>()))
}

/// An aggregation of the statement, as the groups of a leaf.
#[derive(Debug)]
pub(crate) struct LeafView {
    pub plan: LogicalPlan,
    pub sums: Sums,
    /// The place in those of each of the plan's columns.
    pub columns: Vec<usize>,
}

impl LeafView {
    pub(super) fn into_part(self) -> Part {
        let columns = self.columns.into_iter().map(Expression::Column).collect();
        Part { plan: self.plan, node: Node::Project(Box::new(Node::Sums(self.sums)), columns) }
    }
}

/// Aggregations of the same rows by the same keys, which one scan serves.
struct SharedScan {
    relation: Relation,
    keys: Vec<Expr>,
    users: Vec<User>,
}

struct User {
    plan: LogicalPlan,
    calls: Vec<Expr>,
    grouping: Option<Grouping>,
    columns: Vec<usize>,
}

impl Splitter<'_> {
    /// Lowers the leaves of a plan, and adds a view for each aggregation that they answer.
    pub(super) fn find_leaves(&mut self, plan: &LogicalPlan) -> Result<Vec<LeafPlan>> {
        let mut scans: Vec<SharedScan> = Vec::new();
        let mut failure = None;
        plan.apply_with_subqueries(|node| {
            Ok(match node {
                LogicalPlan::RecursiveQuery(_) => TreeNodeRecursion::Jump,
                LogicalPlan::Aggregate(aggregate) => {
                    let added = self.add_user(node, aggregate, &mut scans);
                    match self.note(added) {
                        Ok(Some(())) => TreeNodeRecursion::Jump,
                        Ok(None) => TreeNodeRecursion::Continue,
                        Err(error) => {
                            failure = Some(error);
                            TreeNodeRecursion::Stop
                        }
                    }
                }
                _ => TreeNodeRecursion::Continue,
            })
        })?;
        failure.map_or(Ok(()), Err)?;

        let mut leaves = Vec::new();
        for SharedScan { relation, keys, mut users } in scans {
            let calls = users.iter_mut().map(|user| std::mem::take(&mut user.calls)).collect();
            let lowered = lower::lower(&self.compiler, relation, keys, calls, self.interrupt);
            let Some(lowered) = self.note(lowered)? else { continue };
            for (User { plan, grouping, columns, .. }, aggregates) in users.into_iter().zip(lowered.aggregates) {
                let sums = Sums { leaf: leaves.len(), key_types: lowered.key_types.clone(), aggregates, grouping };
                self.views.push(LeafView { plan, sums, columns });
            }
            leaves.push(LeafPlan { request: lowered.request, sources: lowered.sources });
        }
        Ok(leaves)
    }

    fn add_user(&mut self, plan: &LogicalPlan, aggregate: &Aggregate, scans: &mut Vec<SharedScan>) -> Fit<()> {
        if scans.iter().flat_map(|scan| &scan.users).any(|user| user.plan == *plan) {
            return Ok(());
        }
        let Aggregation { keys, calls, grouping, columns } = Aggregation::of(aggregate)?;
        calls.iter().try_for_each(|call| lower::kind_of(call).map(drop))?;
        let calls: Vec<Expr> = calls.into_iter().cloned().map(Expr::AggregateFunction).collect();
        let mut relation = Relation::default();
        let inputs = self.flatten(&aggregate.input, &mut relation)?;
        let keys = self.inline_all(&keys, aggregate.input.schema(), &inputs)?;
        let calls = self.inline_all(&calls, aggregate.input.schema(), &inputs)?;
        let user = User { plan: plan.clone(), calls, grouping, columns };
        match scans.iter_mut().find(|scan| scan.keys == keys && scan.relation == relation) {
            Some(scan) => scan.users.push(user),
            None => scans.push(SharedScan { relation, keys, users: vec![user] }),
        }
        Ok(())
    }
}
