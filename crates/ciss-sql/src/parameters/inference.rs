//! The type that each parameter's place needs.
//!
//! The statement is bound with a call of `UNKNOWN`, whose type is that of NULL, for each parameter. The cast that
//! coercion then puts around such a call tells what is needed there.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, LogicalPlan, Operator};

use crate::Result;
use crate::dialect::{coerce, place_of};

/// The type of each of `count` parameters, where the plan tells it.
pub(crate) fn types_in(plan: &LogicalPlan, count: usize) -> Result<Vec<Option<DataType>>> {
    let mut types = Types(vec![None; count]);
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::Filter(filter) = node {
            types.note(&filter.predicate, &DataType::Boolean);
        }
        let schema = merge_schema(&node.inputs());
        node.apply_expressions(|expr| {
            if expr.exists(|step| Ok(place_of(step).is_some()))? {
                types.note_within(&coerce(expr.clone(), &schema).unwrap_or_else(|_| expr.clone()))?;
            }
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    Ok(types.0)
}

struct Types(Vec<Option<DataType>>);

impl Types {
    fn note_within(&mut self, expr: &Expr) -> datafusion::common::Result<TreeNodeRecursion> {
        expr.apply(|step| {
            match step {
                Expr::Cast(Cast { expr, field }) => self.note(expr, field.data_type()),
                Expr::Not(condition) => self.note(condition, &DataType::Boolean),
                Expr::BinaryExpr(BinaryExpr { left, op: Operator::And | Operator::Or, right }) => {
                    self.note(left, &DataType::Boolean);
                    self.note(right, &DataType::Boolean);
                }
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        })
    }

    /// A parameter whose places disagree is text, which each of them reads in its own way.
    fn note(&mut self, expr: &Expr, kind: &DataType) {
        let Some(known) = place_of(expr).and_then(|place| self.0.get_mut(place)) else { return };
        let kind = match kind {
            DataType::Null => return,
            _ if kind.is_string() => DataType::Utf8,
            _ if kind.is_integer() => DataType::Int64,
            _ if kind.is_floating() => DataType::Float64,
            DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
            other => other.clone(),
        };
        *known = Some(match (known.take(), kind) {
            (None, kind) => kind,
            (Some(DataType::Int64), number) if number.is_numeric() => number,
            (Some(DataType::Date32), time @ DataType::Timestamp(..)) => time,
            (Some(first), kind) if first.is_numeric() && kind.is_numeric() => first,
            (Some(first), kind) if first == kind || (first.is_temporal() && kind.is_temporal()) => first,
            _ => DataType::Utf8,
        });
    }
}
