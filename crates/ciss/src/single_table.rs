//! The catalogue for a condition on one table.

use std::sync::Arc;

use ciss_block_store::StoreError;
use ciss_scan::Snapshot;
use ciss_sql::Catalog;

/// A catalogue of one table.
pub(crate) struct SingleTable(pub Arc<Snapshot>);

impl Catalog for SingleTable {
    fn table(&self, name: &str) -> Result<Arc<Snapshot>, StoreError> {
        if self.names() == [name] { Ok(self.0.clone()) } else { Err(StoreError::NoTable(name.to_owned())) }
    }

    fn names(&self) -> Vec<String> {
        vec![self.0.table().manifest().name.to_lowercase()]
    }
}
