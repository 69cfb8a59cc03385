//! Expressions in terms of other columns than their own.

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::fit::{Fit, rewrite_up, unfit};

/// Subqueries that each use the last one's column twice would otherwise double an expression at every step.
const MAX_INLINED_NODES: usize = 20_000;
const MAX_INLINED_DEPTH: usize = 128;

/// Drops aliases, and replaces each column of `schema` and each scalar subquery.
pub(super) fn inline(
    expr: Expr,
    schema: &DFSchema,
    column: impl Fn(usize) -> Expr,
    mut subquery: impl FnMut(&LogicalPlan) -> Fit<Expr>,
) -> Fit<Expr> {
    let mut nodes = 0;
    let replace = |node: Expr| -> Fit<Transformed<Expr>> {
        Ok(match node {
            Expr::Alias(alias) => Transformed::yes(*alias.expr),
            Expr::Column(name) => {
                let replacement = column(schema.index_of_column(&name)?);
                nodes += size(&replacement, 0);
                if nodes > MAX_INLINED_NODES {
                    return unfit("its expressions are very large");
                }
                Transformed::yes(replacement)
            }
            Expr::ScalarSubquery(inner) if inner.outer_ref_columns.is_empty() => {
                Transformed::yes(subquery(&inner.subquery)?)
            }
            Expr::ScalarSubquery(_) | Expr::OuterReferenceColumn(..) => {
                return unfit("a subquery uses a column of the outer query");
            }
            Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_) => {
                return unfit("it uses ANY or EXISTS, or compares its sums with a subquery by IN");
            }
            Expr::Placeholder(_) | Expr::Unnest(_) => return unfit("an expression cannot be evaluated row by row"),
            _ if node.is_volatile_node() => return unfit("it uses a function that gives another value each time"),
            other => Transformed::no(other),
        })
    };
    rewrite_up(expr, replace)
}

/// The nodes of an expression, with the deep ones weighing so much that depth is bounded too.
fn size(expr: &Expr, depth: usize) -> usize {
    let mut nodes = if depth > MAX_INLINED_DEPTH { MAX_INLINED_NODES } else { 1 };
    let _ = expr.apply_children(|child| {
        nodes += size(child, depth + 1);
        Ok(TreeNodeRecursion::Continue)
    });
    nodes
}
