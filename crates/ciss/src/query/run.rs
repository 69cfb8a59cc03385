//! One run of a query: its scans set up for the executor, and DataFusion for what that cannot do.

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_block_store::Table;
use ciss_exec::{Accuracy, Allowance, Cells, Execution, Leaf, Node, Progress, ResultColumn};
use ciss_scan::{Effort, Interrupt, LeafScan, Scan, ScanError, Totals};
use ciss_sql::{LeafPlan, Part, Query, Result, Split, SqlError, batch_of};

use super::modelled::Modelled;
use crate::{Database, Method, QueryOptions, Stop};

/// The bytes of cells that a query may make where its memory must be bounded.
const BOUNDED_BYTES: usize = 1 << 28;

/// What a query and its subqueries run under.
#[derive(Debug)]
pub(super) struct Terms {
    pub database: Database,
    pub options: QueryOptions,
    pub interrupt: Interrupt,
}

impl Terms {
    fn allowance(&self) -> Allowance {
        Allowance(if self.options.bounded_only {
            BOUNDED_BYTES
        } else {
            self.database.0.settings.memory.max(BOUNDED_BYTES)
        })
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy {
            tolerance: self.options.tolerance.map(Into::into),
            alpha: 1.0 - self.options.confidence.level(),
            is_hurried: self.options.time_limit.is_some(),
            is_remote: self.database.0.store.storage().is_remote(),
        }
    }

    fn scan(&self, LeafPlan { request, sources }: LeafPlan, sampling: bool) -> Result<(LeafScan, Totals)> {
        let shared = &self.database.0;
        let scan = Scan::new(request, sources, shared.settings.instructions)?;
        let (leaf, totals) = LeafScan::new(scan, sampling, shared.workers.clone(), self.interrupt.clone())?;
        if shared.settings.record_usage && !leaf.stored.covers_all() {
            shared.usage.record(&leaf.scan);
        }
        Ok((leaf, totals))
    }
}

#[derive(Debug)]
pub(super) struct Run {
    pub query: Query,
    pub scans: Vec<Arc<Scan>>,
    pub execution: Execution,
    /// What is done with the scans' groups, or else why DataFusion does that.
    pub remainder: Result<Node, String>,
    parts: Vec<Part>,
    /// The model that leads the one scan in place of the certified method.
    pub model: Option<Box<Modelled>>,
    /// What subqueries and DataFusion have read.
    other_effort: Effort,
}

impl Run {
    pub fn start(query: Query, allows_estimates: bool, terms: &Terms) -> Result<Self> {
        let mut other_effort = Effort::default();
        let mut answer = |part: Query| {
            let mut run = Self::start(part, false, terms)?;
            let rows = run.exact_rows(terms)?;
            other_effort += run.effort();
            Ok(rows)
        };
        let Split { leaves, remainder, parts } =
            terms.database.0.engine.split(&query, allows_estimates, &terms.interrupt, &mut answer)?;
        let sampled = remainder.as_ref().ok().filter(|_| allows_estimates);
        let mut leaves =
            leaves.into_iter().map(|leaf| terms.scan(leaf, sampled.is_some())).collect::<Result<Vec<_>>>()?;
        let scans = leaves.iter().map(|(leaf, _)| leaf.scan.clone()).collect();
        let model = match (sampled, terms.options.method) {
            (Some(remainder), Method::Model(kind)) => {
                Modelled::take_over(&mut leaves, remainder, kind, &terms.options)?
            }
            _ => None,
        };
        let leaves = leaves.into_iter().map(|(leaf, stored)| Leaf::new(Box::new(leaf), stored)).collect();
        let execution = match sampled.filter(|_| terms.options.method == Method::Certified) {
            Some(remainder) => Execution::sampled(leaves, remainder, terms.accuracy(), terms.allowance())?,
            None => Execution::exact(leaves, terms.allowance()),
        };
        Ok(Self { query, scans, execution, remainder, parts, model: model.map(Box::new), other_effort })
    }

    /// Reads on to the end, or with `every_round` to the next answer.
    pub fn advance(&mut self, terms: &Terms, every_round: bool) -> Result<(Cells, Option<Stop>)> {
        let (cells, stop) = match self.advance_natively(terms, every_round) {
            Ok(Some(answer)) => answer,
            Ok(None) | Err(SqlError::Scan(ScanError::TooManyGroups)) => {
                let rows = self.run_general(terms)?;
                let columns = rows.columns().iter().map(|values| ResultColumn { values: values.clone(), bounds: None });
                (Cells { columns: columns.collect(), unlisted: None }, Some(Stop::Exact))
            }
            Err(error) => return Err(error),
        };
        if cells.columns.first().is_some_and(|column| column.values.len() > terms.options.max_rows) {
            return Err(SqlError::too_many_rows(terms.options.max_rows));
        }
        Ok((cells, stop))
    }

    fn advance_natively(&mut self, terms: &Terms, every_round: bool) -> Result<Option<(Cells, Option<Stop>)>> {
        let Ok(remainder) = &self.remainder else { return Ok(None) };
        loop {
            let progress = match &mut self.model {
                Some(model) => model.step(terms)?,
                None => self.execution.step(remainder)?,
            };
            let stop = match progress {
                Progress::Narrowed if !every_round => continue,
                Progress::Narrowed => None,
                Progress::WithinTolerance => Some(Stop::Tolerance),
                Progress::Exact => Some(Stop::Exact),
                Progress::Interrupted if terms.options.cancel.is_cancelled() => Some(Stop::Cancelled),
                Progress::Interrupted => Some(Stop::TimeLimit),
            };
            let cells = match &self.model {
                Some(model) => model.cells(&terms.options)?,
                None => self.execution.cells()?,
            };
            return Ok(Some((cells, stop)));
        }
    }

    /// The rows of a subquery.
    fn exact_rows(&mut self, terms: &Terms) -> Result<RecordBatch> {
        let native =
            self.remainder.as_ref().ok().map(|remainder| self.execution.exactly(remainder).map_err(ScanError::from));
        let rows = match native {
            Some(Ok((columns, rows))) => return batch_of(columns, rows),
            None | Some(Err(ScanError::TooManyGroups)) => self.run_general(terms)?,
            Some(Err(error)) => return Err(error.into()),
        };
        batch_of(rows.columns().to_vec(), rows.num_rows())
    }

    /// Has DataFusion run the query, on the rows of those parts that are not too many to hold.
    fn run_general(&mut self, terms: &Terms) -> Result<RecordBatch> {
        if terms.options.bounded_only {
            return Err(SqlError::Unbounded);
        }
        if self.remainder.is_ok() {
            self.remainder = Err("it has too many groups to keep in memory".into());
        }
        let mut known = Vec::new();
        for part in &self.parts {
            match self.execution.exactly(&part.node).map_err(ScanError::from) {
                Ok((columns, rows)) => known.push((part, batch_of(columns, rows)?)),
                Err(ScanError::TooManyGroups) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let (rows, effort) = terms.database.0.engine.run(
            &self.query,
            &known,
            terms.options.max_rows.max(self.least_max_rows()),
            &terms.interrupt,
        )?;
        self.other_effort += effort;
        Ok(rows)
    }

    /// The caller's limit on rows is for the result, and not for a subquery's.
    fn least_max_rows(&self) -> usize {
        if self.query.statement.columns.is_empty() { QueryOptions::default().max_rows } else { 0 }
    }

    /// Why the query is answered exactly, if it is.
    pub fn reason_for_exact(&self, options: &QueryOptions) -> &str {
        match (&self.remainder, self.execution.reason_for_exact()) {
            (Err(reason), _) => reason,
            _ if self.model.is_some() => "the model read every block that could add to it",
            (_, Some(reason)) => reason,
            _ if !options.allows_estimates() => "no tolerance or time limit was given",
            _ if options.method != Method::Certified => {
                "a model estimates only one plain SUM or COUNT, without GROUP BY"
            }
            _ => "reading the rest was cheaper than a sample that met the tolerance",
        }
    }

    pub fn effort(&self) -> Effort {
        let modelled = self.model.iter().flat_map(|model| &model.efforts).copied();
        modelled.chain([self.execution.effort(), self.other_effort]).sum()
    }

    /// The tables that an answer's effort is a share of: each scan's, or all that DataFusion may have read.
    pub fn scanned_tables(&self) -> impl Iterator<Item = &Table> {
        let is_scanned = |table: &&Table| {
            self.remainder.is_err() || self.scans.iter().any(|scan| std::ptr::eq(scan.table(), *table))
        };
        self.query.tables.iter().map(|snapshot| &**snapshot.table()).filter(is_scanned)
    }
}
