//! A statement that is read once and run many times.

use std::sync::Arc;
use std::time::Instant;

use ciss_sql::{Clauses, Statement};

use super::{Rounds, guarded};
use crate::{Answer, Database, QueryOptions, Result};

/// A statement whose names have been resolved. It is cheap to clone and to share between threads.
///
/// It holds no rows and no snapshot: each run sees the latest commit of each table. If a table's columns have changed,
/// the run reads the SQL afresh.
#[derive(Debug, Clone)]
pub struct Prepared {
    database: Database,
    sql: Arc<str>,
    clauses: Clauses,
    is_small: bool,
    statement: Arc<Statement>,
}

impl Database {
    /// Checks a statement against the schemas of its tables, without reading a row.
    ///
    /// ```
    /// # use ciss_synth::{Ledger, Shape};
    /// # let folder = tempfile::tempdir()?;
    /// # let database = ciss::Database::open(folder.path())?;
    /// # let ledger = Ledger { rows: 1000, seed: 1, shape: Shape::LogNormal };
    /// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
    /// let by_kind = database.prepare("SELECT kind, SUM(amount) AS total FROM ledger GROUP BY ROLLUP (kind)")?;
    /// assert!(by_kind.column_names().eq(["kind", "total"]));
    /// assert!(by_kind.query(&Default::default())?.row_count() > 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn prepare(&self, sql: &str) -> Result<Prepared> {
        guarded(sql.len(), || {
            let parsed = self.0.engine.parse(sql)?;
            let (clauses, is_small) = (parsed.clauses.clone(), parsed.is_small());
            QueryOptions::default().with_clauses(&clauses)?;
            let query = self.0.engine.prepare(parsed, &*self.0).map_err(|error| self.or_no_database(error.into()))?;
            Ok(Prepared { database: self.clone(), sql: sql.into(), clauses, is_small, statement: query.statement })
        })
    }
}

impl Prepared {
    /// The names of its result's columns.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.statement.columns.iter().map(|column| column.name.as_str())
    }

    /// Answers it, as [`Database::query`] would.
    pub fn query(&self, options: &QueryOptions) -> Result<Answer> {
        self.rounds(options)?.finish()
    }

    /// Starts it, as [`Database::rounds`] would.
    pub fn rounds(&self, options: &QueryOptions) -> Result<Rounds> {
        let started = Instant::now();
        let Some(query) = self.database.0.engine.bind(&self.statement, &*self.database.0)? else {
            return self.database.rounds(&self.sql, options);
        };
        let options = options.with_clauses(&self.clauses)?;
        options.admit(|| self.is_small)?;
        guarded(self.sql.len(), || Rounds::start(&self.database, query, options, started, self.sql.len()))
    }
}
