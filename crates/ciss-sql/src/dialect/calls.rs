//! DataFusion tells aggregates and windows apart by their names, which leave out brackets and subqueries.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{BinaryExpr, Expr};

/// Gives a name of its own to each operand whose name could be that of another.
pub(super) fn tell_apart<'a>(operands: impl IntoIterator<Item = &'a mut Expr>) -> Result<()> {
    for operand in operands {
        if operand.exists(|node| Ok(is_hidden_in_name(node)))? {
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&*operand);
            let name = format!("{} #{hash:x}", operand.schema_name());
            *operand = std::mem::take(operand).alias(name);
        }
    }
    Ok(())
}

/// How tightly an operand holds together without brackets. A name leaves casts out.
fn precedence(operand: &Expr) -> u8 {
    match operand {
        Expr::BinaryExpr(inner) => inner.op.precedence(),
        Expr::Cast(cast) => precedence(&cast.expr),
        Expr::Not(_) => 0,
        _ => u8::MAX,
    }
}

fn is_hidden_in_name(node: &Expr) -> bool {
    match node {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            precedence(left) < op.precedence() || precedence(right) <= op.precedence()
        }
        Expr::Not(operand)
        | Expr::IsNull(operand)
        | Expr::IsNotNull(operand)
        | Expr::IsTrue(operand)
        | Expr::IsFalse(operand) => precedence(operand) < u8::MAX,
        Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_) => true,
        _ => false,
    }
}
