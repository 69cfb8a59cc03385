//! The ways to ask: of a database or a session, with or without parameters.

use std::time::Instant;

use ciss_sql::{Request, SqlError, SqlSize};

use super::Rounds;
use crate::guard::guarded;
use crate::{Answer, Cell, Database, Parameters, QueryOptions, Result, Session};

impl Database {
    /// Answers one statement.
    pub fn query(&self, sql: &str, options: &QueryOptions) -> Result<Answer> {
        self.rounds(sql, options)?.finish()
    }

    /// The same, with values for its parameters: `?`, `$1` or `$name`.
    ///
    /// ```
    /// # use ciss::{Parameters, Value};
    /// # use ciss_synth::{Ledger, Shape};
    /// # let folder = tempfile::tempdir()?;
    /// # let database = ciss::Database::open(folder.path())?;
    /// # let ledger = Ledger { rows: 1000, seed: 1, shape: Shape::LogNormal };
    /// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
    /// let sql = "SELECT * FROM ledger WHERE kind = $kind AND posted >= $since LIMIT $rows";
    /// let values = Parameters::named([("kind", Value::from("claim")), ("since", "2020-01-01".into()), ("rows", 3.into())]);
    /// assert_eq!(database.query_with(sql, &values, &Default::default())?.row_count(), 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn query_with(&self, sql: &str, parameters: &Parameters, options: &QueryOptions) -> Result<Answer> {
        self.rounds_with(sql, parameters, options)?.finish()
    }

    /// Starts a query whose answer can be watched as it narrows. Only parts that must be exact are read before the first round is asked for.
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
        self.rounds_with(sql, &Parameters::NONE, options)
    }

    /// The same, with values for its parameters.
    pub fn rounds_with(&self, sql: &str, parameters: &Parameters, options: &QueryOptions) -> Result<Rounds> {
        self.sessionless().rounds(sql, parameters, options)
    }
}

impl Session {
    /// Answers one statement. One that changes a view has an answer with no columns.
    pub fn query(&self, sql: &str, parameters: &Parameters, options: &QueryOptions) -> Result<Answer> {
        self.rounds(sql, parameters, options)?.finish()
    }

    /// Starts one, as [`Database::rounds`] would.
    pub fn rounds(&self, sql: &str, parameters: &Parameters, options: &QueryOptions) -> Result<Rounds> {
        let started = Instant::now();
        let engine = &self.database.0.engine;
        guarded(SqlSize::of(sql), || {
            let mut failure = None;
            let mut lister = |sql: &str| {
                // The error is kept whole, since the parser can pass on only its own kind.
                let texts = self.texts(sql, &parameters.by_name(), options);
                texts.map_err(|error| SqlError::Invalid(failure.insert(error).to_string()))
            };
            let request = engine.read(sql, Some(&mut lister));
            let parsed = match request.map_err(|error| failure.unwrap_or(error.into()))? {
                Request::Query(parsed) => *parsed,
                Request::View(change) => {
                    self.change(&change, options)?;
                    return Rounds::of_nothing(&self.database, options, started);
                }
            };
            let values = parsed.slots.values(parameters)?;
            let options = options.with_clauses(&parsed.clauses.filled(&parsed.slots, &values)?)?;
            let form = parsed.form;
            let names = self.names();
            let query = names.resolve(parsed, &options, |resolved| engine.bind(resolved, values, None, &names))?;
            guarded(query.statement.size, || Rounds::in_form(&self.database, form, query, options, started))
        })
    }

    /// The exact first column of a statement, for a PIVOT's columns.
    fn texts(&self, sql: &str, parameters: &Parameters, options: &QueryOptions) -> Result<Vec<String>> {
        let QueryOptions { cancel, bounded_only, .. } = options.clone();
        let answer = self.query(sql, parameters, &QueryOptions { cancel, bounded_only, ..QueryOptions::default() })?;
        let text = |row| if let Cell::Exact(text) = answer.columns[0].cell(row) { Some(text) } else { None };
        Ok((0..answer.row_count()).filter_map(text).collect())
    }
}
