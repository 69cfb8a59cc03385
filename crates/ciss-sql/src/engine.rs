//! The crate's entry: statements in, plans and exact results out.

use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use ciss_exec::{MOST_COMBINED, Node};
use ciss_scan::{Effort, Interrupt, Snapshot};

use crate::bind::Vocabulary;
use crate::dialect::Compiler;
use crate::general::{General, Usage};
use crate::parse::{Lister, Parsed, not_a_query, parse};
use crate::split::{Splitter, aggregated_early};
use crate::syntax::tree::Aggregates;
use crate::{Answerer, LeafPlan, Part, Query, Request, Resources, Result, Split, SqlError};

/// Plans statements, and runs those that a scan cannot.
#[derive(Debug)]
pub struct Engine {
    pub(crate) vocabulary: Vocabulary,
    resources: Resources,
    general: OnceLock<General>,
}

impl Engine {
    /// An engine that starts no threads until a query needs DataFusion to run.
    pub fn new(resources: Resources) -> Self {
        Self { vocabulary: Vocabulary::new(), resources, general: OnceLock::new() }
    }

    /// Reads a query. This and the next steps recurse over it, so they belong within [`crate::with_stack_for`].
    pub fn parse(&self, sql: &str) -> Result<Parsed> {
        match self.read(sql, None)? {
            Request::Query(parsed) => Ok(*parsed),
            Request::View(_) => Err(not_a_query()),
        }
    }

    /// Reads any statement. `lister` finds the columns of a PIVOT that does not list them.
    pub fn read(&self, sql: &str, lister: Option<Lister<'_>>) -> Result<Request> {
        let unlisted = "a PIVOT without IN takes its columns from the data, so it cannot be prepared or be a view; \
                        list its values";
        let aggregates = Aggregates(&|name| self.vocabulary.is_aggregate(name));
        match lister {
            Some(lister) => parse(sql, aggregates, lister),
            None => parse(sql, aggregates, &mut |_| Err(SqlError::Invalid(unlisted.into()))),
        }
    }

    /// Splits a query into scans and a remainder. On the way, the tables that it joins are indexed, and `answerer` is
    /// asked for the small parts that the rest depends on.
    pub fn split(
        &self,
        query: &Query,
        allows_estimates: bool,
        interrupt: &Interrupt,
        answerer: &mut dyn Answerer,
    ) -> Result<Split> {
        if let Some(rows) = &query.statement.answer {
            return Ok(Split { leaves: Vec::new(), remainder: Ok(Node::Values(rows.clone())), parts: Vec::new() });
        }
        if !query.statement.feeds.is_empty() {
            let reason = "a file has no sample until it is loaded".to_owned();
            return Ok(Split { leaves: Vec::new(), remainder: Err(reason), parts: Vec::new() });
        }
        if allows_estimates && let Some(plan) = aggregated_early(&query.statement.plan) {
            let split = Splitter::new(&query.part(plan), self.compiler(), true, interrupt, answerer).split()?;
            let is_listed = |leaf: &LeafPlan| leaf.most_groups().is_some_and(|groups| groups <= MOST_COMBINED);
            if split.remainder.is_ok() && split.leaves.iter().all(is_listed) {
                return Ok(split);
            }
        }
        Splitter::new(query, self.compiler(), allows_estimates, interrupt, answerer).split()
    }

    pub(crate) fn compiler(&self) -> Compiler {
        Compiler::new(self.vocabulary.options.clone())
    }

    /// Runs any query exactly on DataFusion, given the rows of the parts that are `known`.
    pub fn run(
        &self,
        query: &Query,
        known: &[(&Part, RecordBatch)],
        max_rows: usize,
        interrupt: &Interrupt,
    ) -> Result<(RecordBatch, Effort)> {
        let usage = Arc::<Usage>::default();
        let result = self.general()?.run(query.runnable(known, &usage)?, max_rows, interrupt);
        let batch = result.map_err(|error| usage.cause_of(error))?;
        Ok((batch, *usage.effort()))
    }

    /// Every row of a table, in an order that says nothing of the sample: by stratum, and then by each column in turn.
    pub fn list<'a>(
        &'a self,
        table: Arc<Snapshot>,
        interrupt: &'a Interrupt,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + 'a> {
        let usage = Arc::<Usage>::default();
        let batches = self.general()?.list(table, usage.clone(), interrupt)?;
        Ok(batches.map(move |batch| batch.map_err(|error| usage.cause_of(error))))
    }

    fn general(&self) -> Result<&General> {
        match self.general.get() {
            Some(general) => Ok(general),
            None => General::new(self.resources).map(|general| self.general.get_or_init(|| general)),
        }
    }
}
