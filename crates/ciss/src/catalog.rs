//! What the names in a statement stand for.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_block_store::StoreError;
use ciss_scan::Snapshot;
use ciss_sql::{Catalog, Dated, Found, Moment, Parsed, Resolved, SqlError, SqlSize};

use crate::guard::guarded;
use crate::views::Views;
use crate::{Database, Error, QueryOptions, Result, ResultField, View};

/// The names of one statement: a session's temporary views, then the registered tables, the stored ones and the saved views.
pub(crate) struct Names<'a> {
    pub database: &'a Database,
    pub temporary: Arc<Views>,
    /// They are read once, and only if a name is no table's.
    saved: OnceCell<Views>,
    /// Whether listings are given without their rows, as they are while one is being made.
    pub is_describing: bool,
    /// Whether registered tables can be named. A view that is being saved must do without them.
    pub sees_registered: bool,
}

impl<'a> Names<'a> {
    pub fn new(database: &'a Database, temporary: Arc<Views>) -> Self {
        Self { database, temporary, saved: OnceCell::new(), is_describing: false, sees_registered: true }
    }

    pub fn with_saved_views(self, views: Views) -> Self {
        Self { saved: views.into(), ..self }
    }

    pub fn saved_views(&self) -> Result<&Views, StoreError> {
        match self.saved.get() {
            Some(views) => Ok(views),
            None => self.database.saved_views().map(|views| self.saved.get_or_init(|| views)),
        }
    }

    fn registered(&self, name: &str) -> Option<Found> {
        if self.sees_registered { self.database.0.registered.get(name) } else { None }
    }

    /// Finds a statement's tables and views, and then does `work` with enough stack for it.
    pub fn resolve<T>(
        &self,
        parsed: Parsed,
        options: &QueryOptions,
        work: impl FnOnce(Resolved) -> Result<T, SqlError>,
    ) -> Result<T> {
        let mut resolved = self.database.0.engine.resolve(parsed, self)?;
        options.admit(|| resolved.is_small())?;
        guarded(resolved.size(), || {
            // If there is no database at all, that is the better error.
            resolved.add_listings(self).map_err(|error| self.database.table_names().err().unwrap_or(error.into()))?;
            work(resolved).map_err(|error| self.database.or_no_database(error.into()))
        })
    }

    /// The columns of a view. It fails if the view's query would.
    pub fn view_columns(&self, view: &View, options: &QueryOptions) -> Result<Vec<ResultField>> {
        let engine = &self.database.0.engine;
        guarded(SqlSize::of(&view.sql), || {
            let parsed = engine.parse(&view.sql)?;
            parsed.check_as_view()?;
            self.resolve(parsed, options, |resolved| ResultField::all_of(&*engine.describe(resolved, &[], self)?))
        })
    }

    /// Refuses a view that cannot be queried.
    pub fn check_view(mut self, name: &str, options: &QueryOptions) -> Result<()> {
        self.is_describing = true;
        let Some(view) = self.temporary.get(name).or(self.saved_views()?.get(name)) else { return Ok(()) };
        let mut names = HashSet::new();
        for column in self.view_columns(view, options)? {
            if !names.insert(column.name.to_lowercase()) {
                return Err(Error::sql(format!("a view cannot have two columns named {:?}", column.name)));
            }
        }
        Ok(())
    }
}

impl Catalog for Names<'_> {
    fn table(&self, name: &str) -> Result<Arc<Snapshot>, StoreError> {
        self.database.0.table(name)
    }

    fn find(&self, name: &str) -> Result<Option<Found>, SqlError> {
        let found = |view: &View| Found::View(view.sql.clone());
        if let Some(view) = self.temporary.get(name) {
            return Ok(Some(found(view)));
        }
        if let Some(table) = self.registered(name) {
            return Ok(Some(table));
        }
        match self.table(name) {
            Ok(snapshot) => Ok(Some(Found::Table(snapshot))),
            Err(StoreError::NoTable(_) | StoreError::Invalid(_)) => Ok(self.saved_views()?.get(name).map(found)),
            Err(error) => Err(error.into()),
        }
    }

    fn listing(&self, schema: &str, name: &str) -> Result<Option<RecordBatch>, SqlError> {
        if schema == "information_schema" { self.information(name) } else { Ok(None) }
    }

    fn versions(&self, name: &str, moments: &[Moment]) -> Result<Vec<Dated>, SqlError> {
        if self.registered(name).is_some() {
            return Err(SqlError::Invalid(format!("table {name:?} is a registered one, which has no history")));
        }
        self.database.0.versions(name, moments)
    }

    fn names(&self) -> Vec<String> {
        let relations = self.relations().unwrap_or_default();
        relations.into_iter().map(|relation| relation.name.to_lowercase()).collect()
    }
}
