//! One run of a query: its scans set up for the executor, and DataFusion for what that cannot do.

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_block_store::Table;
use ciss_exec::{Cells, Execution, Node, Progress, ResultColumn};
use ciss_scan::{Effort, Scan, ScanError};
use ciss_sql::{Part, Query, Result, Split, SqlError, batch_of};

use super::modelled::Modelled;
use super::parts::ExactParts;
use super::terms::Terms;
use crate::{Method, QueryOptions, Stop};

/// What a run's rows are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// They are the caller's answer.
    Whole,
    /// Another run depends on them, so they are exact.
    Part,
}

#[derive(Debug)]
pub(super) struct Run {
    role: Role,
    is_sampled: bool,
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
    pub fn start(query: Query, role: Role, terms: &Terms) -> Result<Self> {
        let allows_estimates = role == Role::Whole && terms.options.allows_estimates();
        let mut exact_parts = ExactParts::new(terms);
        let Split { leaves, mut remainder, mut parts } =
            terms.database.0.engine.split(&query, allows_estimates, &terms.interrupt, &mut exact_parts)?;
        let sampling = allows_estimates && remainder.is_ok();
        let mut leaves = leaves.into_iter().map(|leaf| terms.scan(leaf, sampling)).collect::<Result<Vec<_>>>()?;
        let mut scans: Vec<Arc<Scan>> = leaves.iter().map(|(leaf, _)| leaf.scan.clone()).collect();
        if remainder.is_ok() && scans.is_empty() {
            scans.extend(exact_parts.listing.take());
        }
        let model = match (&remainder, terms.options.method) {
            (Ok(remainder), Method::Model(kind)) if sampling => {
                Modelled::take_over(&mut leaves, remainder, kind, &terms.options)?
            }
            _ => None,
        };
        let sampling = sampling && terms.options.method == Method::Certified;
        let leaves = match leaves.into_iter().map(|leaf| terms.leaf(leaf, sampling)).collect() {
            Err(ScanError::Declined(reason)) => {
                remainder = Err(reason.into());
                parts.retain(|part| part.node.leaves().is_empty());
                scans.clear();
                Vec::new()
            }
            leaves => leaves?,
        };
        let execution = match &remainder {
            Ok(remainder) if sampling => Execution::sampled(leaves, remainder, terms.accuracy(), terms.allowance())?,
            _ => Execution::exact(leaves, terms.allowance()),
        };
        let other_effort = exact_parts.effort();
        let is_sampled = sampling && remainder.is_ok();
        Ok(Self {
            role,
            is_sampled,
            query,
            scans,
            execution,
            remainder,
            parts,
            model: model.map(Box::new),
            other_effort,
        })
    }

    /// Reads on to the end, or with `every_round` to the next answer.
    pub fn advance(&mut self, terms: &Terms, every_round: bool) -> Result<(Cells, Option<Stop>)> {
        let native = self.advance_natively(terms, every_round);
        let (cells, stop) = match self.unless_declined(native)? {
            Some(answer) => answer,
            None => {
                let rows = self.run_general(terms)?;
                let columns = rows.columns().iter().map(|values| ResultColumn { values: values.clone(), bounds: None });
                (Cells { columns: columns.collect(), unlisted: None }, Some(Stop::Exact))
            }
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
    pub fn exact_rows(&mut self, terms: &Terms) -> Result<RecordBatch> {
        let native = self.remainder.as_ref().ok().map(|remainder| self.execution.exactly(remainder));
        match self.unless_declined(native.transpose().map_err(SqlError::from))? {
            Some((columns, rows)) => batch_of(columns, rows),
            None => self.run_general(terms).and_then(|rows| batch_of(rows.columns().to_vec(), rows.num_rows())),
        }
    }

    /// Leaves the query to DataFusion if the scans or the executor have declined it.
    fn unless_declined<T>(&mut self, outcome: Result<Option<T>>) -> Result<Option<T>> {
        let Err(SqlError::Scan(ScanError::Declined(reason))) = outcome else { return outcome };
        self.remainder = Err(reason.into());
        Ok(None)
    }

    /// Has DataFusion run the query, on the rows of those parts that are not too many to hold.
    fn run_general(&mut self, terms: &Terms) -> Result<RecordBatch> {
        if terms.options.bounded_only {
            return Err(SqlError::Unbounded);
        }

        let mut known = Vec::new();
        for part in &self.parts {
            match self.execution.exactly(&part.node).map_err(ScanError::from) {
                Ok((columns, rows)) => known.push((part, batch_of(columns, rows)?)),
                Err(ScanError::Declined(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        // The caller's limit on rows is for the result, and not for a subquery's.
        let least_max_rows = if self.role == Role::Part { QueryOptions::default().max_rows } else { 0 };
        let max_rows = terms.options.max_rows.max(least_max_rows);
        let (rows, effort) = terms.database.0.engine.run(&self.query, &known, max_rows, &terms.interrupt)?;
        self.other_effort += effort;
        Ok(rows)
    }

    /// Whether its answer can be an estimate, as far as that is known before the first round.
    pub fn may_sample(&self) -> bool {
        self.model.is_some()
            || (self.is_sampled && self.execution.has_leaves() && self.execution.reason_for_exact().is_none())
    }

    /// Why the query is answered exactly, if it is.
    pub fn reason_for_exact(&self, options: &QueryOptions) -> &str {
        match (&self.remainder, self.execution.reason_for_exact()) {
            (Err(reason), _) => reason,
            _ if self.model.is_some() => "the model read every block that could add to it",
            _ if !self.execution.has_leaves() => "it returns rows, not sums",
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
