//! How the operands of an expression come to have one type.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, cast};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

/// Casts decimals to floats where they meet one. DataFusion would cast the floats, which fails on large ones and NaN.
pub(crate) fn prefer_floats(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let unifies = match &expr {
        Expr::BinaryExpr(binary) => {
            !binary.op.is_logic_operator() && binary.op != datafusion::logical_expr::Operator::StringConcat
        }
        Expr::Between(_) | Expr::InList(_) | Expr::Case(_) => true,
        Expr::ScalarFunction(call) => matches!(call.name(), "coalesce" | "nvl" | "nullif" | "least" | "greatest"),
        _ => false,
    };
    let is = |operand: &Expr, wanted: fn(&DataType) -> bool| operand.get_type(schema).is_ok_and(|kind| wanted(&kind));
    let mut floats = false;
    if unifies {
        expr.apply_children(|operand| {
            floats = floats || is(operand, DataType::is_floating);
            Ok(datafusion::common::tree_node::TreeNodeRecursion::Continue)
        })?;
    }
    if !floats {
        return Ok(Transformed::no(expr));
    }
    expr.map_children(|operand| {
        Ok(if is(&operand, DataType::is_decimal) {
            Transformed::yes(cast(operand, DataType::Float64))
        } else {
            Transformed::no(operand)
        })
    })
}

/// Adds the casts that one expression needs.
pub(crate) fn coerce(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    if matches!(expr, Expr::Column(_) | Expr::Literal(..)) {
        return Ok(expr);
    }
    let expr = expr.transform_up(|node| prefer_floats(node, schema))?.data;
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
            let rewritten = plan.map_expressions(|expr| {
                let name = names.save(&expr);
                Ok(expr.transform_up(|node| self.1(node, &schema))?.update_data(|expr| name.restore(expr)))
            })?;
            rewritten.map_data(LogicalPlan::recompute_schema)
        })?;
        Ok(rewritten.data)
    }
}
