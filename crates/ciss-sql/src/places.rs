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
