//! The tables behind a request's fields.

use std::sync::Arc;

use ciss_block_store::{ColumnSummary, Table};
use ciss_plan::{Column, Field, Join, KeyRange};

use crate::{Dimension, Interrupt, Result};

/// The scanned table, and a dimension for each join.
#[derive(Debug, Clone)]
pub struct Sources {
    /// The table whose rows are sampled.
    pub fact: Arc<Table>,
    /// The dimensions, in the order of the request's joins.
    pub dimensions: Vec<Arc<Dimension>>,
}

impl Sources {
    /// The table that a field is in.
    #[inline]
    pub fn table(&self, field: Field) -> &Table {
        field.join.map_or(&self.fact, |join| self.dimensions[join].table())
    }

    /// A field's name and type.
    pub fn column(&self, field: Field) -> &Column {
        &self.table(field).layout().columns[field.column]
    }

    /// A field's dictionary and ranges in its own table.
    pub fn summary(&self, field: Field) -> Result<&ColumnSummary> {
        Ok(self.table(field).column(field.column)?)
    }

    /// Reads the dimensions' columns among these fields into memory, which a scan could not be stopped in.
    pub fn load_dimension_columns(&self, fields: &[Field], interrupt: &Interrupt) -> Result<()> {
        for field in fields {
            if let Some(join) = field.join {
                self.dimensions[join].load(field.column, interrupt)?;
            }
        }
        Ok(())
    }

    /// The keys that a field can have on a scanned row, NULL included if a row may find no partner.
    pub fn range(&self, field: Field, fields: &[Field], joins: &[Join]) -> Result<KeyRange> {
        let mut range = self.summary(field)?.range;
        if let Some(join) = field.join {
            range.nulls |= !self.dimensions[join].has_all(self.range(fields[joins[join].field], fields, joins)?);
        }
        Ok(range)
    }
}
