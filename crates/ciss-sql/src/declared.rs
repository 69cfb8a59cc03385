//! A stored table as a statement's plan declares it: by its columns, and with no data.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use ciss_block_store::Table;
use datafusion::logical_expr::{TableScan, TableSource};

/// A stored table in a statement's plan.
#[derive(Debug)]
pub(crate) struct Declared {
    /// Its place among the statement's tables.
    pub place: usize,
    pub schema: SchemaRef,
}

impl Declared {
    pub fn of(scan: &TableScan) -> Option<&Self> {
        scan.source.downcast_ref()
    }
}

impl TableSource for Declared {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

/// A table's columns as statements name them.
pub(crate) fn lower_case_schema(table: &Table) -> SchemaRef {
    in_lower_case(table.schema())
}

pub(crate) fn in_lower_case(schema: &SchemaRef) -> SchemaRef {
    let fields = schema.fields();
    if fields.iter().all(|field| field.name().bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())) {
        return schema.clone();
    }
    let fields = fields.iter().map(|field| (**field).clone().with_name(field.name().to_lowercase()));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}
