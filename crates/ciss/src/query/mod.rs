//! Answering a statement, round by round.

mod aims;
mod explain;
mod grid;
mod judge;
mod modelled;
mod ranking;
mod sampling;
mod scanned;
mod table;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use arrow::array::ArrayRef;
use ciss_scan::{Effort, Interrupt, ScanError};
use ciss_sql::{Query, SqlError, with_stack_for};

pub use self::explain::{Explanation, StratumReport};
use self::modelled::Modelled;
use self::scanned::{Outcome, Scanned};
use crate::answer::Bounds;
use crate::{Answer, AnswerColumn, Database, Error, Method, QueryOptions, Result, Stop, TableVersion};

impl Database {
    /// Answers one SELECT statement.
    pub fn query(&self, sql: &str, options: &QueryOptions) -> Result<Answer> {
        self.rounds(sql, options)?.finish()
    }

    /// Starts a query whose answer can be watched as it narrows. No row is read until the first round is asked for.
    ///
    /// ```
    /// # use ciss_synth::{Ledger, Shape};
    /// # let folder = tempfile::tempdir()?;
    /// # let database = ciss::Database::open(folder.path())?;
    /// # let ledger = Ledger { rows: 300_000, seed: 1, shape: Shape::LogNormal };
    /// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
    /// let sql = "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND policy_id % 2 = 0 ERROR WITHIN 2%";
    /// let mut width = f64::INFINITY;
    /// for answer in database.rounds(sql, &Default::default())? {
    ///     let claims = answer?.estimate(0, 0).expect("a number");
    ///     assert!(claims.high - claims.low <= width);
    ///     width = claims.high - claims.low;
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn rounds(&self, sql: &str, options: &QueryOptions) -> Result<Rounds> {
        let started = Instant::now();
        guarded(sql.len(), || {
            let parsed = self.0.engine.parse(sql)?;
            let options = options.with_clauses(&parsed.clauses)?;
            let deadline = options.time_limit.and_then(|limit| started.checked_add(limit));
            let interrupt = Interrupt { cancel: options.cancel.clone(), deadline };
            options.admit(|| parsed.is_small())?;
            let query = self.0.engine.bind(parsed, &*self.0).map_err(|error| self.or_no_database(error.into()))?;
            options.admit(|| query.is_modest())?;
            let plan = self.0.engine.scan_plan(&query, &interrupt);
            let way = match plan
                .map_err(|error| failure(error, &options, "a table that it joins was still being indexed"))?
            {
                Ok(plan) => Way::scan(Scanned::new(self, plan, &options)?, &options)?,
                Err(reason) => Way::General(reason),
            };
            Ok(Rounds {
                database: self.clone(),
                query,
                options,
                interrupt,
                started,
                way,
                length: sql.len(),
                over: false,
            })
        })
    }
}

/// The error for a step that failed. If it is the time limit that stopped it, `reason` says why there is no estimate.
fn failure(error: SqlError, options: &QueryOptions, reason: &str) -> Error {
    match error.into() {
        Error::Cancelled if !options.cancel.is_cancelled() => Error::TimeLimit(reason.into()),
        other => other,
    }
}

/// Runs part of a query with enough stack, and so that a fault in it cannot take the caller down.
fn guarded<T>(length: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = with_stack_for(length, || catch_unwind(AssertUnwindSafe(work)));
    outcome.unwrap_or_else(|_| Err(Error::Internal("the query failed unexpectedly".into())))
}

/// A query in progress: an iterator of ever narrower answers, of which the last has its [`Answer::stop`].
///
/// With the certified method, at the stated confidence all of them hold at once, so it is safe to stop at any.
#[derive(Debug)]
pub struct Rounds {
    database: Database,
    query: Query,
    options: QueryOptions,
    interrupt: Interrupt,
    started: Instant,
    way: Way,
    /// The length of the SQL, which bounds how deep its expressions are.
    length: usize,
    over: bool,
}

#[derive(Debug)]
enum Way {
    /// The scan runs it, led by a model or else by the certified method.
    Scan(Box<Scanned>, Option<Box<Modelled>>),
    /// DataFusion runs it, for this reason.
    General(String),
}

impl Way {
    fn scan(mut scanned: Scanned, options: &QueryOptions) -> Result<Self> {
        let modelled = match options.method {
            Method::Certified => None,
            Method::Model(kind) => Modelled::take_over(&mut scanned, kind, options)?,
        };
        Ok(Self::Scan(Box::new(scanned), modelled.map(Box::new)))
    }
}

/// The cells of an answer, without their names.
#[derive(Debug, Default)]
struct Cells {
    columns: Vec<(ArrayRef, Option<Bounds>)>,
    unlisted: Option<Unlisted>,
}

/// For each column that depends on sums, one row that bounds any missing group.
type Unlisted = Vec<Option<(ArrayRef, Bounds)>>;

impl Rounds {
    /// Runs the remaining rounds, and gives only the last answer.
    pub fn finish(mut self) -> Result<Answer> {
        if self.over {
            return Err(Error::Invalid("the query has already given its last answer".into()));
        }
        self.advance(false)
    }

    /// The options in force, with the statement's own clauses applied.
    pub fn options(&self) -> &QueryOptions {
        &self.options
    }

    /// Reads on to the end, or with `every_round` to the next answer.
    fn advance(&mut self, every_round: bool) -> Result<Answer> {
        let answer = guarded(self.length, || {
            while let Way::Scan(scanned, modelled) = &mut self.way {
                let outcome = match modelled {
                    Some(modelled) => modelled.step(scanned, &self.database, &self.options, &self.interrupt),
                    None => scanned.step(&self.database, &self.options, &self.interrupt),
                };
                let stop = match outcome {
                    Ok(Outcome::Narrowed) if !every_round => continue,
                    Ok(Outcome::Narrowed) => None,
                    Ok(Outcome::Stopped(stop)) => Some(stop),
                    Err(SqlError::Scan(ScanError::TooManyGroups)) => {
                        self.way = Way::General("it has too many groups to keep in memory".into());
                        break;
                    }
                    Err(error) => return Err(error).map_err(|error| self.explain_failure(error)),
                };
                let cells = match modelled {
                    Some(modelled) => modelled.cells(scanned, &self.options)?,
                    None => scanned.cells(&self.options)?,
                };
                let effort = scanned.effort();
                return Ok(self.answer(cells, effort, stop));
            }
            self.options.admit(|| false)?;
            let run = self.database.0.engine.run(&self.query, self.options.max_rows, &self.interrupt);
            let (batch, effort) = run.map_err(|error| self.explain_failure(error))?;
            let columns = batch.columns().iter().map(|values| (values.clone(), None)).collect();
            Ok(self.answer(Cells { columns, unlisted: None }, effort, Some(Stop::Exact)))
        });
        self.over = answer.as_ref().map_or(true, |answer| answer.stop.is_some());
        answer
    }

    /// Why the query is not sampled, if it is not.
    fn reason_for_exact(&self) -> Option<&str> {
        match &self.way {
            Way::General(reason) => Some(reason),
            Way::Scan(scanned, _) => scanned.reason_for_exact,
        }
    }

    fn explain_failure(&self, error: SqlError) -> Error {
        failure(error, &self.options, self.reason_for_exact().unwrap_or_default())
    }

    fn answer(&self, cells: Cells, effort: Effort, stop: Option<Stop>) -> Answer {
        let named = |about: &ciss_sql::ResultColumn, values, bounds| AnswerColumn {
            name: about.name.clone(),
            estimable: about.estimable,
            values,
            bounds,
            tolerance: self.options.tolerance,
        };
        let columns =
            self.query.columns.iter().zip(cells.columns).map(|(about, (values, bounds))| named(about, values, bounds));
        let unlisted_groups = cells.unlisted.map(|columns| {
            let columns = self.query.columns.iter().zip(columns);
            columns
                .filter_map(|(about, column)| column.map(|(values, bounds)| named(about, values, Some(bounds))))
                .collect()
        });
        let tables = || self.query.tables.iter().map(|snapshot| &**snapshot.table());
        let (rows_total, blocks_total) = match &self.way {
            Way::Scan(scanned, _) => (scanned.scan.table().rows(), scanned.scan.table().blocks()),
            Way::General(_) => {
                tables().fold((0, 0), |(rows, blocks), table| (rows + table.rows(), blocks + table.blocks()))
            }
        };
        let version = |table: &ciss_block_store::Table| TableVersion {
            name: table.manifest().name.clone(),
            version: table.manifest().version,
            seed: table.layout().seed,
        };
        Answer {
            columns: columns.collect(),
            stop,
            method: self.options.method.name(),
            confidence: self.options.confidence,
            estimates_allowed: self.options.allows_estimates(),
            unlisted_groups,
            rows_read: effort.rows_read,
            rows_total,
            blocks_read: effort.blocks_read,
            blocks_skipped: effort.blocks_skipped,
            blocks_total,
            tables: tables().map(version).collect(),
            elapsed: self.started.elapsed(),
        }
    }
}

impl Iterator for Rounds {
    type Item = Result<Answer>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.over).then(|| self.advance(true))
    }
}
