//! What is lowered: stored tables, and conditions on their rows.

use std::sync::Arc;

use ciss_scan::Snapshot;
use datafusion::common::DFSchemaRef;
use datafusion::logical_expr::Expr;

/// The rows that are aggregated. Expressions use the tables' own columns.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Relation {
    pub tables: Vec<JoinedTable>,
    /// The conditions of WHERE and of inner joins.
    pub conditions: Vec<Expr>,
}

/// One of the tables of a relation.
#[derive(Debug, Clone)]
pub(crate) struct JoinedTable {
    pub snapshot: Arc<Snapshot>,
    pub schema: DFSchemaRef,
    /// The equality on which it is left-joined.
    pub left_join: Option<Expr>,
}

impl PartialEq for JoinedTable {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.snapshot, &other.snapshot) && self.schema == other.schema && self.left_join == other.left_join
    }
}
