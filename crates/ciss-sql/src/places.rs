//! Things that are known by their place in a list.

use datafusion::common::Column;
use datafusion::logical_expr::Expr;

/// The name of the column at a place.
pub(crate) fn slot_name(place: usize) -> String {
    place.to_string()
}

/// The column at a place.
pub(crate) fn slot(place: usize) -> Expr {
    Expr::Column(Column::new_unqualified(slot_name(place)))
}

/// The place of an item in a list, to which it is added if it is new.
pub(crate) fn find_or_add<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    if let Some(place) = list.iter().position(|known| *known == item) {
        return place;
    }
    list.push(item);
    list.len() - 1
}
