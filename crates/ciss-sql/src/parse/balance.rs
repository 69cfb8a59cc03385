//! Long chains of AND and OR, which would be too deep to recurse over.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr};

use crate::syntax::tree::take;

/// Turns a long chain of ANDs or of ORs, as programs write them, into a balanced tree in the same order.
pub(super) fn balance(expr: &mut Expr) {
    const LONG: usize = 24;
    let Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } = &*expr else { return };
    let op = op.clone();
    let links = std::iter::successors(Some(&*expr), |link| match link {
        Expr::BinaryOp { left, op: inner, .. } if *inner == op => Some(&**left),
        _ => None,
    });
    if links.take(LONG).count() < LONG {
        return;
    }
    let mut rest = take(expr);
    let mut operands = Vec::new();
    loop {
        match rest {
            Expr::BinaryOp { left, op: inner, right } if inner == op => {
                operands.push(*right);
                rest = *left;
            }
            first => break operands.push(first),
        }
    }
    operands.reverse();
    while operands.len() > 1 {
        let mut pending = std::mem::take(&mut operands).into_iter();
        while let Some(left) = pending.next() {
            operands.push(match pending.next() {
                Some(right) => Expr::BinaryOp { left: Box::new(left), op: op.clone(), right: Box::new(right) },
                None => left,
            });
        }
    }
    if let Some(whole) = operands.pop() {
        *expr = whole;
    }
}
