//! How the operands of an expression come to have one type.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Between, BinaryExpr, Case, Expr, LogicalPlan, Operator, cast};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

use super::planner::{TIMESTAMP, type_of};

/// The functions whose operands and result have one type.
pub(super) const UNIFYING_FUNCTIONS: [&str; 4] = ["coalesce", "nullif", "least", "greatest"];

/// Casts operands of these types where DataFusion would choose badly or not at all, and says whether it did.
///
/// It would cast floats to decimals, which fails on NaN, and dates to nanoseconds, which fails on the year 9999.
pub(super) fn unify(operands: Vec<&mut Expr>, types: &[DataType]) -> bool {
    let has = |wanted: DataType| types.contains(&wanted);
    let timestamp = types.iter().filter(|kind| matches!(kind, DataType::Timestamp(..))).max();
    let target = |kind: &DataType| match (kind, timestamp) {
        (DataType::Decimal128(..), _) if has(DataType::Float64) => Some(DataType::Float64),
        (DataType::Boolean, _) if types.iter().any(DataType::is_numeric) => Some(DataType::Int64),
        (DataType::Date32 | DataType::Utf8 | DataType::Utf8View | DataType::Timestamp(_, None), Some(finest)) => {
            Some(if matches!(finest, DataType::Timestamp(_, None)) {
                finest.clone().max(TIMESTAMP)
            } else {
                finest.clone()
            })
        }
        (DataType::Utf8 | DataType::Utf8View, _) => {
            [DataType::Date32, DataType::Boolean].into_iter().find(|kind| types.contains(kind))
        }
        _ => None,
    };
    let mut changed = false;
    for (operand, kind) in operands.into_iter().zip(types).filter(|_| types.iter().any(|kind| *kind != types[0])) {
        if let Some(target) = target(kind).filter(|target| target != kind) {
            (*operand, changed) = (cast(std::mem::take(operand), target), true);
        }
    }
    changed
}

/// The operand of a sum or average.
fn summed(expr: &mut Expr) -> Option<&mut Expr> {
    let (name, operands) = match expr {
        Expr::AggregateFunction(call) => (call.func.name(), &mut call.params.args),
        Expr::WindowFunction(call) => (call.fun.name(), &mut call.params.args),
        _ => return None,
    };
    operands.first_mut().filter(|_| matches!(name, "sum" | "avg"))
}

/// Applies [`unify`] to the operands of one node, and makes a condition that is summed an integer.
pub(crate) fn unified(mut expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    if let Some(condition) = summed(&mut expr).filter(|term| type_of(term, schema) == DataType::Boolean) {
        *condition = cast(std::mem::take(condition), DataType::Int64);
        return Ok(Transformed::yes(expr));
    }
    let sets: Vec<Vec<&mut Expr>> = match &mut expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right })
            if !op.is_logic_operator() && *op != Operator::StringConcat =>
        {
            vec![vec![left, right]]
        }
        Expr::Between(Between { expr, low, high, .. }) => vec![vec![expr, low, high]],
        Expr::InList(InList { expr, list, .. }) => vec![[&mut **expr].into_iter().chain(list).collect()],
        Expr::Case(Case { expr: subject, when_then_expr, else_expr }) => {
            let (mut whens, mut thens): (Vec<_>, Vec<_>) =
                when_then_expr.iter_mut().map(|(when, then)| (&mut **when, &mut **then)).unzip();
            thens.extend(else_expr.as_deref_mut());
            match subject {
                Some(subject) => whens.push(subject),
                None => whens.clear(),
            }
            vec![whens, thens]
        }
        Expr::ScalarFunction(call) if UNIFYING_FUNCTIONS.contains(&call.name()) => vec![call.args.iter_mut().collect()],
        _ => Vec::new(),
    };
    let mut changed = false;
    for operands in sets {
        let types: Vec<_> = operands.iter().map(|operand| type_of(operand, schema)).collect();
        changed |= unify(operands, &types);
    }
    Ok(Transformed::new_transformed(expr, changed))
}

/// Adds the casts that one expression needs.
pub(crate) fn coerce(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    if matches!(expr, Expr::Column(_) | Expr::Literal(..)) {
        return Ok(expr);
    }
    let expr = expr.transform_up(|node| unified(node, schema))?.data;
    Ok(expr.rewrite(&mut TypeCoercionRewriter::new(schema))?.data)
}

/// Applies a rewrite of single nodes to every expression of a plan.
#[derive(Debug)]
pub(crate) struct Rewrite(pub &'static str, pub fn(Expr, &DFSchema) -> Result<Transformed<Expr>>);

impl AnalyzerRule for Rewrite {
    fn name(&self) -> &str {
        self.0
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let rewritten = plan.transform_up_with_subqueries(|plan| {
            let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
            let rewrite = |expr: Expr| {
                let name = names.save(&expr);
                Ok(expr.transform_up(|node| self.1(node, &schema))?.update_data(|expr| name.restore(expr)))
            };
            // Each key of a grouping set is a column, and keeps its own name.
            let rewritten = plan.map_expressions(|expr| match expr {
                Expr::GroupingSet(_) => expr.map_children(rewrite),
                _ => rewrite(expr),
            })?;
            rewritten.map_data(LogicalPlan::recompute_schema)
        })?;
        Ok(rewritten.data)
    }
}
