//! One state of a table, with what queries have built on it.

use std::sync::Arc;

use ciss_block_store::Table;

use crate::dimension::{Gradual, IndexBuilder};
use crate::{Dimension, Interrupt, Result};

/// One snapshot of a table, with the indexes that joins have built on it.
#[derive(Debug)]
pub struct Snapshot {
    table: Arc<Table>,
    dimensions: Vec<Gradual<IndexBuilder>>,
}

impl Snapshot {
    /// Wraps a table.
    pub fn new(table: Table) -> Self {
        Self { dimensions: table.layout().columns.iter().map(|_| Gradual::default()).collect(), table: Arc::new(table) }
    }

    /// The table.
    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// The table indexed by a column, if reading all of it shows that no key occurs twice.
    ///
    /// A call that is interrupted leaves its work to the next.
    pub fn dimension(&self, key_column: usize, interrupt: &Interrupt) -> Result<Option<Arc<Dimension>>> {
        self.dimensions[key_column].build(|| IndexBuilder::new(&self.table, key_column), interrupt).cloned()
    }
}
