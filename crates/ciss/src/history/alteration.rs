//! What a load changed of a table's columns, so that an undo can take that back too.

use ciss_block_store::Layout;
use ciss_ingest::ColumnFormat;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::columns::column_of;

/// How the columns were before one load.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Alteration {
    pub version: u64,
    /// How many there were.
    columns: usize,
    /// Those that it changed, each with its place.
    formats: Vec<(usize, ColumnFormat)>,
}

impl Alteration {
    pub fn between(before: &[ColumnFormat], after: &[ColumnFormat], version: u64) -> Option<Self> {
        let changed = before.iter().enumerate().filter(|&(place, format)| *format != after[place]);
        let formats: Vec<_> = changed.map(|(place, format)| (place, format.clone())).collect();
        (!formats.is_empty() || before.len() < after.len()).then_some(Self { version, columns: before.len(), formats })
    }

    /// Forgets how the load said to read ambiguous values, since a wrong option is a usual reason to undo it.
    pub fn forget_readings(&self, formats: &mut [ColumnFormat]) {
        for (place, format) in formats.iter_mut().enumerate() {
            let before = self.formats.iter().find(|(changed, _)| *changed == place).map(|(_, before)| before);
            if before.is_some() || place >= self.columns {
                format.decimal_mark = before.and_then(|before| before.decimal_mark);
                format.date_order = before.and_then(|before| before.date_order);
                format.debit = before.and_then(|before| before.debit);
            }
        }
    }

    /// Gives the columns their earlier types, and drops those that the load added.
    pub fn take_back(&self, layout: &mut Layout, formats: &mut Vec<ColumnFormat>) -> Result<()> {
        formats.truncate(self.columns);
        layout.columns.truncate(self.columns);
        layout.clustering.columns.retain(|&column| column < self.columns);
        layout.indexes.retain(|&column| column < self.columns);
        for (place, before) in self.formats.iter().filter(|(place, _)| *place < self.columns) {
            layout.columns[*place] = column_of(before)?;
            formats[*place] = before.clone();
        }
        Ok(())
    }
}
