//! Groups whose keys are intervals. Those of one length make one group, which shows the first of them.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue, not_impl_err};
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{Aggregate, Distinct, Expr, LogicalPlan, lit, when};

use super::plans::{FreshNames, all_columns, project};
use crate::dialect::{by_length, has_interval};

pub(super) fn group_by_length(node: LogicalPlan, names: &FreshNames) -> Result<LogicalPlan> {
    match &node {
        LogicalPlan::Aggregate(aggregate) if has_interval_key(aggregate)? => by_lengths(aggregate, names),
        LogicalPlan::Distinct(Distinct::All(input)) if has_interval(&all_columns(input), input.schema()) => {
            by_lengths(&Aggregate::try_new(input.clone(), all_columns(input), Vec::new())?, names)
        }
        LogicalPlan::RecursiveQuery(query) if query.is_distinct && has_interval(&all_columns(&node), node.schema()) => {
            not_impl_err!("a recursive UNION of intervals; write UNION ALL, or keep their epoch()")
        }
        _ => Ok(node),
    }
}

fn has_interval_key(aggregate: &Aggregate) -> Result<bool> {
    Ok(has_interval(grouping_set_to_exprlist(&aggregate.group_expr)?, aggregate.input.schema()))
}

fn by_lengths(aggregate: &Aggregate, names: &FreshNames) -> Result<LogicalPlan> {
    let schema = aggregate.input.schema();
    let mut calls =
        aggregate.aggr_expr.iter().map(|call| measure_tested_keys(call, schema)).collect::<Result<Vec<_>>>()?;
    let mut firsts = Vec::new();
    for (place, key) in grouping_set_to_exprlist(&aggregate.group_expr)?.into_iter().enumerate() {
        if has_interval([key], schema) {
            let first = names.fresh();
            calls.push(first_value_udaf().call(vec![key.clone()]).alias(&first.name));
            firsts.push((place, first));
        }
    }
    let keys = aggregate.group_expr.iter().map(|key| measured(key.clone(), schema)).collect::<Result<_>>()?;
    let grouped = LogicalPlan::Aggregate(Aggregate::try_new(aggregate.input.clone(), keys, calls)?);
    let mut columns = all_columns(&grouped);
    for (place, first) in firsts {
        // A subtotal has a first value too, but no length.
        columns[place] = when(columns[place].clone().is_not_null(), first.into()).end()?;
    }
    if let Some(place) = aggregate.schema.index_of_column_by_name(None, Aggregate::INTERNAL_GROUPING_ID) {
        // No statement can name it, and DataFusion drops it beside GROUPING().
        columns[place] = lit(ScalarValue::Null);
    }
    let named = columns.into_iter().zip(aggregate.schema.columns());
    project(grouped, named.map(|(column, name)| column.alias_qualified(name.relation, name.name)).collect())
}

fn measured(mut key: Expr, schema: &DFSchema) -> Result<Expr> {
    if matches!(key, Expr::GroupingSet(_)) {
        return Ok(key.map_children(|key| measured(key, schema).map(Transformed::yes))?.data);
    }
    if has_interval([&key], schema) {
        by_length([&mut key], schema);
    }
    Ok(key)
}

/// GROUPING() must spell its keys as GROUP BY does.
fn measure_tested_keys(call: &Expr, schema: &DFSchema) -> Result<Expr> {
    let measured = call.clone().transform_up(|mut part| {
        let is_changed = match &mut part {
            Expr::AggregateFunction(call) if call.func.name() == "grouping" => by_length(&mut call.params.args, schema),
            _ => false,
        };
        Ok(Transformed::new_transformed(part, is_changed))
    });
    Ok(measured?.data)
}
