//! Which of an input's columns a reader wants.

use std::{collections::HashSet, sync::Arc};

use arrow::{array::RecordBatch, datatypes::Schema};

use crate::names;

/// The columns to decode. The default is all.
#[derive(Clone, Default)]
pub(crate) struct Wanted(Option<Arc<HashSet<String>>>);

impl Wanted {
    pub fn only(schema: &Schema) -> Self {
        Self(Some(Arc::new(schema.fields().iter().map(|field| names::key(field.name())).collect())))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|keys| keys.contains(&names::key(name)))
    }

    pub fn pick(&self, batch: RecordBatch) -> RecordBatch {
        let fields = batch.schema_ref().fields();
        let kept: Vec<usize> = (0..fields.len()).filter(|&column| self.has(fields[column].name())).collect();
        batch.project(&kept).unwrap_or(batch)
    }
}
