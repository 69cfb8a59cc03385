//! Answering a statement, round by round.

mod explain;
mod forms;
mod modelled;
mod parts;
mod prepared;
mod run;
mod statements;
mod stratum_report;
mod terms;

use std::time::Instant;

use ciss_exec::Cells;
use ciss_scan::Interrupt;
use ciss_sql::{Query, SqlError, SqlSize};

pub use self::explain::Explanation;
pub use self::prepared::{PrepareOptions, Prepared, StatementKind};
use self::run::{Role, Run};
pub use self::stratum_report::StratumReport;
use self::terms::Terms;
use crate::answer::named_columns;
use crate::guard::guarded;
use crate::{Answer, Database, Error, QueryOptions, Result, Stop, TableVersion};

/// The error for a step that failed. If it is the time limit that stopped it, `reason` says why there is no estimate.
fn failure(error: SqlError, options: &QueryOptions, reason: &str) -> Error {
    match error.into() {
        Error::Cancelled if !options.cancel.is_cancelled() => Error::TimeLimit(reason.into()),
        Error::Unbounded { .. } => Error::Unbounded { time_limit: options.time_limit },
        other => other,
    }
}

/// A query in progress: an iterator of ever narrower answers, of which the last has its [`Answer::stop`].
///
/// With the certified method, at the stated confidence all of them hold at once, so it is safe to stop at any.
#[derive(Debug)]
pub struct Rounds {
    terms: Terms,
    run: Run,
    started: Instant,
    /// The size of the SQL, which bounds how deep its expressions are.
    size: SqlSize,
    over: bool,
}

impl Rounds {
    fn start(database: &Database, query: Query, options: QueryOptions, started: Instant) -> Result<Self> {
        let size = query.statement.size;
        options.admit(|| query.statement.is_modest())?;
        let deadline = options.time_limit.and_then(|limit| started.checked_add(limit));
        let interrupt = Interrupt { cancel: options.cancel.clone(), deadline };
        let terms = Terms { database: database.clone(), options, interrupt };
        let run = Run::start(query, Role::Whole, &terms);
        let run = run.map_err(|error| {
            failure(
                error,
                &terms.options,
                "a part that must be exact, such as a joined table, a subquery or an extreme, was still being read",
            )
        })?;
        Ok(Self { terms, run, started, size, over: false })
    }

    /// Runs the remaining rounds, and gives only the last answer.
    pub fn finish(mut self) -> Result<Answer> {
        if self.over {
            return Err(Error::Invalid("the query has already given its last answer".into()));
        }
        self.advance(false)
    }

    /// The options in force, with the statement's own clauses applied.
    pub fn options(&self) -> &QueryOptions {
        &self.terms.options
    }

    /// Reads on to the end, or with `every_round` to the next answer.
    fn advance(&mut self, every_round: bool) -> Result<Answer> {
        let answer = guarded(self.size, || match self.run.advance(&self.terms, every_round) {
            Ok((cells, stop)) => self.answer(cells, stop),
            Err(error) => Err(failure(error, self.options(), self.reason_for_exact())),
        });
        self.over = answer.as_ref().map_or(true, |answer| answer.stop.is_some());
        answer
    }

    /// Why the query is answered exactly, if it is.
    fn reason_for_exact(&self) -> &str {
        self.run.reason_for_exact(self.options())
    }

    fn answer(&self, cells: Cells, stop: Option<Stop>) -> Result<Answer> {
        let options = self.options();
        let abouts = &self.run.query.statement.columns;
        let mut unlisted_groups =
            cells.unlisted.map(|columns| named_columns(abouts, columns, options.tolerance)).transpose()?;
        if let Some(columns) = &mut unlisted_groups {
            columns.retain(|column| column.estimable);
        }
        let version = |(name, version, seed)| TableVersion { name, version, seed };
        let effort = self.run.effort();
        let stored_rows: u64 = self.run.scanned_tables().map(|table| table.rows()).sum();
        let rows_total = stored_rows + self.run.query.statement.fed_rows();
        let blocks_total = self.run.scanned_tables().map(|table| table.blocks()).sum();
        let is_exact_unasked = options.allows_estimates() && stop == Some(Stop::Exact);
        Ok(Answer {
            columns: named_columns(abouts, cells.columns.into_iter().map(Some), options.tolerance)?,
            stop,
            reason_for_exact: is_exact_unasked.then(|| self.reason_for_exact().to_owned()),
            method: options.method.name(),
            confidence: options.confidence,
            estimates_allowed: options.allows_estimates(),
            unlisted_groups,
            // A quantile or a second scan may pass over the same block again.
            rows_read: effort.rows_read.min(rows_total),
            rows_total,
            blocks_read: effort.blocks_read.min(blocks_total),
            blocks_skipped: effort.blocks_skipped.min(blocks_total),
            blocks_total,
            tables: self.run.query.versions().into_iter().map(version).collect(),
            elapsed: self.started.elapsed(),
        })
    }
}

impl Iterator for Rounds {
    type Item = Result<Answer>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.over { None } else { Some(self.advance(true)) }
    }
}
