//! The keys, calls and subtotals of an aggregation.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::compute::cast;
use ciss_exec::Grouping;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet};

use crate::dialect::has_interval;
use crate::fit::{Fit, unfit};

/// The parts of an aggregation, with its subtotals spelled out.
pub(super) struct Aggregation<'a> {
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
        // GROUP BY ALL leaves it to the general path to say whether such a key counts.
        if keys.iter().any(|key| key.exists(|step| Ok(matches!(step, Expr::ScalarSubquery(_)))).unwrap_or(true)) {
            return unfit("it groups by a subquery");
        }
        check_keys(&keys, aggregate.input.schema())?;
        let sets = match &aggregate.group_expr[..] {
            [Expr::GroupingSet(sets)] => Some(spelled_out(sets, &keys)),
            _ => None,
        };
        let all_calls = aggregate.aggr_expr.iter().map(call_of).collect::<Fit<Vec<_>>>()?;
        let is_label = |call: &AggregateFunction| call.func.name() == "grouping";
        let calls: Vec<&AggregateFunction> = all_calls.iter().copied().filter(|call| !is_label(call)).collect();
        let has_sets = sets.is_some();
        let mut grouping = match sets {
            Some(sets) => Grouping { sets, labels: Vec::new() },
            None => without_subtotals(keys.len()),
        };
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

/// A scan would keep `1 day` apart from `24 hours`.
pub(super) fn check_keys(keys: &[Expr], schema: &DFSchema) -> Fit<()> {
    if has_interval(keys, schema) { unfit("it groups by an interval") } else { Ok(()) }
}

/// A plain GROUP BY of so many keys, as the one set that has them all.
pub(super) fn without_subtotals(keys: usize) -> Grouping {
    Grouping { sets: vec![vec![true; keys]], labels: Vec::new() }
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
