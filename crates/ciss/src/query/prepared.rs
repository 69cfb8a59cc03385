//! A statement that is read once and run many times.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use arrow::datatypes::DataType;
use ciss_sql::{Parsed, Query, Request, SqlSize, Statement, ViewChange};

use super::{Rounds, forms};
use crate::guard::guarded;
use crate::{Answer, Database, Parameter, Parameters, QueryOptions, Result, ResultField, Session, Value};

/// A statement that has been checked against its tables. It is cheap to clone and to share between threads.
///
/// It holds no rows and no snapshot: each run sees the latest commit of each table, and each view as it is then.
#[derive(Debug, Clone)]
pub struct Prepared(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    session: Session,
    sql: String,
    parameters: Vec<Parameter>,
    columns: Vec<ResultField>,
    work: Work,
}

#[derive(Debug)]
enum Work {
    Query(Box<Template>),
    View(ViewChange),
}

#[derive(Debug)]
struct Template {
    parsed: Parsed,
    /// The statement as it was described, and the types that its parameters' places then needed.
    described: Arc<Statement>,
    needed: Vec<DataType>,
    last: Mutex<Option<Arc<LastRun>>>,
}

/// The statement as it was last bound.
#[derive(Debug)]
struct LastRun {
    values: Vec<Value>,
    statement: Arc<Statement>,
    is_small: bool,
}

/// What a statement does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum StatementKind {
    /// It gives rows.
    Query,
    /// It makes a temporary view.
    CreateView,
    /// It drops one.
    DropView,
}

/// How a statement is prepared.
#[derive(Debug, Clone, Default)]
pub struct PrepareOptions {
    /// The types of the values that the first parameters will get, where the caller knows them.
    pub types: Vec<Option<DataType>>,
    /// As [`QueryOptions::bounded_only`].
    pub bounded_only: bool,
}

impl Database {
    /// Checks a statement against the schemas of its tables, without reading a row.
    ///
    /// ```
    /// # use ciss::{Parameters, arrow::datatypes::DataType};
    /// # use ciss_synth::{Ledger, Shape};
    /// # let folder = tempfile::tempdir()?;
    /// # let database = ciss::Database::open(folder.path())?;
    /// # let ledger = Ledger { rows: 1000, seed: 1, shape: Shape::LogNormal };
    /// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
    /// let by_kind = database.prepare("SELECT kind, SUM(amount) AS total FROM ledger WHERE posted >= ? GROUP BY kind")?;
    /// assert!(by_kind.column_names().eq(["kind", "total"]));
    /// assert_eq!(by_kind.parameters()[0].kind, DataType::Date32);
    /// assert!(by_kind.query_with(&Parameters::list(["2020-01-01"]), &Default::default())?.row_count() > 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn prepare(&self, sql: &str) -> Result<Prepared> {
        self.sessionless().prepare(sql)
    }
}

impl Session {
    /// Checks a statement, as [`Database::prepare`] does.
    pub fn prepare(&self, sql: &str) -> Result<Prepared> {
        self.prepare_with(sql, &PrepareOptions::default())
    }

    /// The same, with options.
    pub fn prepare_with(&self, sql: &str, options: &PrepareOptions) -> Result<Prepared> {
        guarded(SqlSize::of(sql), || {
            let (parameters, columns, work) = match self.database.0.engine.read(sql, None)? {
                Request::Query(parsed) => self.describe(*parsed, options)?,
                Request::View(change) => (Vec::new(), Vec::new(), Work::View(change)),
            };
            Ok(Prepared(Arc::new(Inner { session: self.clone(), sql: sql.to_owned(), parameters, columns, work })))
        })
    }

    fn describe(&self, parsed: Parsed, options: &PrepareOptions) -> Result<(Vec<Parameter>, Vec<ResultField>, Work)> {
        let limits = QueryOptions { bounded_only: options.bounded_only, ..QueryOptions::default() };
        // Only to refuse a clause that cannot be read.
        limits.with_clauses(&parsed.clauses.filled(&parsed.slots, &[])?)?;
        let engine = &self.database.0.engine;
        let names = self.names();
        let declared = |place: usize| options.types.get(place).cloned().flatten();
        names.resolve(parsed.clone(), &limits, |resolved| {
            let is_small = resolved.is_small();
            let needed = engine.parameter_types(&resolved, &names)?;
            let mut parameters = Vec::new();
            let mut given = Vec::new();
            for (place, (name, needed)) in parsed.slots.names().iter().zip(&needed).enumerate() {
                let kind = declared(place).unwrap_or(needed.clone());
                given.push(if kind.is_string() { needed.clone() } else { kind.clone() });
                parameters.push(Parameter { name: name.clone(), kind });
            }
            let described = engine.describe(resolved, &given, &names)?;
            let columns = forms::fields_of(parsed.form).map_or_else(|| ResultField::all_of(&described), Ok)?;
            let last =
                needed.is_empty().then(|| LastRun { values: Vec::new(), statement: described.clone(), is_small });
            let template = Template { parsed, described, needed, last: Mutex::new(last.map(Arc::new)) };
            Ok((parameters, columns, Work::Query(Box::new(template))))
        })
    }
}

impl Prepared {
    /// Its text.
    pub fn sql(&self) -> &str {
        &self.0.sql
    }

    /// What it does.
    pub fn kind(&self) -> StatementKind {
        match self.0.work {
            Work::Query(_) => StatementKind::Query,
            Work::View(ViewChange::Create { .. }) => StatementKind::CreateView,
            Work::View(ViewChange::Drop { .. }) => StatementKind::DropView,
        }
    }

    /// Its parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    /// Its result's columns, as they were when it was prepared.
    pub fn columns(&self) -> &[ResultField] {
        &self.0.columns
    }

    /// Their names.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns().iter().map(|column| column.name.as_str())
    }

    /// Answers it, as [`Database::query`] would.
    pub fn query(&self, options: &QueryOptions) -> Result<Answer> {
        self.query_with(&Parameters::NONE, options)
    }

    /// The same, with values for its parameters.
    pub fn query_with(&self, parameters: &Parameters, options: &QueryOptions) -> Result<Answer> {
        self.rounds_with(parameters, options)?.finish()
    }

    /// Starts it, as [`Database::rounds`] would.
    pub fn rounds(&self, options: &QueryOptions) -> Result<Rounds> {
        self.rounds_with(&Parameters::NONE, options)
    }

    /// The same, with values for its parameters.
    pub fn rounds_with(&self, parameters: &Parameters, options: &QueryOptions) -> Result<Rounds> {
        let started = Instant::now();
        let session = &self.0.session;
        let template = match &self.0.work {
            Work::Query(template) => template,
            Work::View(_) => return session.rounds(self.sql(), parameters, options),
        };
        let parsed = &template.parsed;
        let values = parsed.slots.values(parameters)?;
        let options = options.with_clauses(&parsed.clauses.filled(&parsed.slots, &values)?)?;
        let query = guarded(SqlSize::of(self.sql()), || template.bind(session, values, &options))?;
        guarded(query.statement.size, || Rounds::in_form(&session.database, parsed.form, query, options, started))
    }
}

impl Template {
    fn bind(&self, session: &Session, values: Vec<Value>, options: &QueryOptions) -> Result<Query> {
        let engine = &session.database.0.engine;
        let names = session.names();
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let same = last().clone().filter(|last| last.values == values);
        if let Some(same) = same
            && let Some(query) = engine.rebind(&same.statement, &names)?
        {
            options.admit(|| same.is_small)?;
            return Ok(query);
        }
        names.resolve(self.parsed.clone(), options, |resolved| {
            let is_small = resolved.is_small();
            let needed = self.described.fits(&resolved).then_some(&self.needed[..]);
            let query = engine.bind(resolved, values.clone(), needed, &names)?;
            *last() = Some(Arc::new(LastRun { values, statement: query.statement.clone(), is_small }));
            Ok(query)
        })
    }
}
