//! The outcome of trying to run part of a query natively.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;

use crate::SqlError;

pub(crate) const RETURNS_ROWS: &str = "it returns rows, not sums";

/// Why part of a query does not run natively.
#[derive(Debug)]
pub(crate) enum Unfit {
    /// It is valid, and runs on DataFusion, for this reason.
    Because(String),
    /// It cannot run at all.
    Failed(SqlError),
}

impl<E: Into<SqlError>> From<E> for Unfit {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub(crate) type Fit<T> = Result<T, Unfit>;

pub(crate) fn unfit<T>(reason: impl Into<String>) -> Fit<T> {
    Err(Unfit::Because(reason.into()))
}

/// Separates the two ways of not fitting: a failure is the outer error, and a reason the inner.
pub(crate) fn reason_or_failure<T>(outcome: Fit<T>) -> Result<Result<T, String>, SqlError> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Unfit::Because(reason)) => Ok(Err(reason)),
        Err(Unfit::Failed(error)) => Err(error),
    }
}

/// Rewrites an expression from the leaves up, as far as the first node that does not fit.
pub(crate) fn rewrite_up(expr: Expr, mut rewrite: impl FnMut(Expr) -> Fit<Transformed<Expr>>) -> Fit<Expr> {
    let mut obstacle = None;
    let rewritten = expr.transform_up(|node| match rewrite(node) {
        Ok(node) => Ok(node),
        Err(unfit) => {
            obstacle = Some(unfit);
            Ok(Transformed::new(Expr::default(), true, TreeNodeRecursion::Stop))
        }
    });
    match obstacle {
        Some(unfit) => Err(unfit),
        None => Ok(rewritten?.data),
    }
}
