//! Values in brackets, such as `(posted, id)`, which meet item by item.

use datafusion::logical_expr::Expr;

pub(super) fn items_of(operand: &mut Expr) -> Option<&mut Vec<Expr>> {
    match operand {
        Expr::ScalarFunction(call) if call.name() == "struct" => Some(&mut call.args),
        _ => None,
    }
}

/// The items at each place, if the operands are all tuples of one length.
pub(super) fn by_place<'a>(operands: &'a mut [&mut Expr]) -> Option<Vec<Vec<&'a mut Expr>>> {
    let tuples: Vec<_> = operands.iter_mut().map(|operand| items_of(operand)).collect::<Option<_>>()?;
    let length = tuples.first()?.len();
    if tuples.iter().any(|items| items.len() != length) {
        return None;
    }
    let mut places: Vec<Vec<&mut Expr>> = (0..length).map(|_| Vec::new()).collect();
    for items in tuples {
        for (place, item) in places.iter_mut().zip(items) {
            place.push(item);
        }
    }
    Some(places)
}

/// Arrow takes a NULL item for the least, and DuckDB for the greatest. So each item gets `IS NULL` before it, once.
pub(super) fn put_nulls_last(operands: &mut [&mut Expr]) -> bool {
    let Some(mut places) = by_place(operands) else { return false };
    let is_done = |pair: &[Vec<&mut Expr>]| match pair {
        [tests, items] => {
            tests.iter().zip(items).all(|(test, item)| matches!(test, Expr::IsNull(of) if **of == **item))
        }
        _ => false,
    };
    if places.chunks(2).all(is_done) {
        return false;
    }
    for place in &mut places {
        put_nulls_last(place);
    }
    for items in operands.iter_mut().filter_map(|operand| items_of(operand)) {
        *items = items.drain(..).flat_map(|item| [item.clone().is_null(), item]).collect();
    }
    true
}
