//! Whether the memory and time that a statement takes for each row are known to be small.

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, Like, LogicalPlan, Operator};

use crate::dialect::{Meeting, members_of};

/// The longest constant that may be copied for each row, or be a pattern.
const LONGEST_TEXT: usize = 256;

/// The functions of text that work in one pass, and whose result is no longer than an operand, or hardly.
const MODEST_FUNCTIONS: [&str; 29] = [
    "btrim",
    "character_length",
    "coalesce",
    "contains",
    "date_part",
    "date_trunc",
    "ends_with",
    "greatest",
    "initcap",
    "least",
    "left",
    "lower",
    "ltrim",
    "nullif",
    "octet_length",
    "right",
    "rtrim",
    "split_part",
    "starts_with",
    "strpos",
    "substr",
    "substring_from_either_end",
    "to_date",
    "to_timestamp",
    "to_timestamp_micros",
    "to_timestamp_millis",
    "to_timestamp_seconds",
    "trim",
    "upper",
];

/// Whether no expression of a plan can make much text, or work long on it. What is not known to be so is not.
pub(crate) fn is_modest(plan: &LogicalPlan) -> bool {
    let outcome = plan.apply_with_subqueries(|node| {
        let schema = merge_schema(&node.inputs());
        node.apply_expressions(|expr| {
            expr.apply(|step| {
                Ok(if is_modest_step(step, &schema) { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Stop })
            })
        })
    });
    outcome.is_ok_and(|ending| ending != TreeNodeRecursion::Stop)
}

fn is_modest_step(step: &Expr, schema: &DFSchema) -> bool {
    let is_fixed_width = |expr: &Expr| {
        expr.get_type(schema)
            .is_ok_and(|kind| kind.is_primitive() || matches!(kind, DataType::Boolean | DataType::Null))
    };
    let is_constant = |expr: &Expr| matches!(expr, Expr::Literal(..));
    match step {
        Expr::Literal(value, _) => value.try_as_str().flatten().is_none_or(|text| text.len() <= LONGEST_TEXT),
        Expr::BinaryExpr(binary) => {
            binary.op != Operator::StringConcat && (Meeting::of(binary.op).is_some() || is_fixed_width(&binary.left))
        }
        Expr::Like(Like { pattern, .. }) => is_constant(pattern),
        Expr::SimilarTo(_) | Expr::HigherOrderFunction(_) | Expr::Unnest(_) => false,
        // A date is written in a format of a constant's length.
        Expr::ScalarFunction(call) if call.name() == "to_char" => call.args.last().is_some_and(is_constant),
        Expr::ScalarFunction(call) => {
            MODEST_FUNCTIONS.contains(&call.name())
                || members_of(&call.func).is_some()
                || (is_fixed_width(step) && call.args.iter().all(is_fixed_width))
        }
        _ => true,
    }
}
