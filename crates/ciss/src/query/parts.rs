//! The parts of a query that are worked out exactly while it is split.

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_scan::{Effort, Passes, Scan};
use ciss_sql::{Answerer, LeafPlan, Query, Result};

use super::run::{Role, Run};
use super::terms::Terms;

pub(super) struct ExactParts<'a> {
    terms: &'a Terms,
    passes: Passes,
    /// The scan that has listed rows, if one has.
    pub listing: Option<Arc<Scan>>,
}

impl<'a> ExactParts<'a> {
    pub fn new(terms: &'a Terms) -> Self {
        Self { terms, passes: terms.passes(), listing: None }
    }

    pub fn effort(&self) -> Effort {
        self.passes.effort
    }
}

impl Answerer for ExactParts<'_> {
    fn answer(&mut self, part: Query) -> Result<RecordBatch> {
        let mut run = Run::start(part, Role::Part, self.terms)?;
        let rows = run.exact_rows(self.terms)?;
        self.passes.effort += run.effort();
        Ok(rows)
    }

    fn lister(&mut self, plan: LeafPlan) -> Result<Option<(Arc<Scan>, &mut Passes)>> {
        let scan = self.terms.bind(plan)?;
        self.terms.note_use(&scan);
        let scan = Arc::new(scan);
        self.listing = Some(scan.clone());
        Ok(Some((scan, &mut self.passes)))
    }
}
