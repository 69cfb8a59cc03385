//! Views: queries with names.

use std::collections::BTreeMap;
use std::sync::Arc;

use ciss_block_store::{Store, StoreError};
use ciss_sql::Catalog;
use serde::{Deserialize, Serialize};

use crate::catalog::Names;
use crate::{Database, Error, Mistake, QueryOptions, Result, SessionState};

/// The limits for the saved views of a database, and again for the temporary ones of a session.
const MAX_VIEWS: usize = 1000;
const MAX_BYTES: usize = 4 << 20;

/// A query with a name. A statement that names it is answered as if the query stood there in brackets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct View {
    /// Its name, as it was spelled.
    pub name: String,
    /// Its query.
    pub sql: Arc<str>,
}

impl View {
    pub(crate) fn new(name: &str, sql: &str) -> Result<Self> {
        Store::check_name(name, "view")?;
        Ok(Self { name: name.to_owned(), sql: sql.trim().into() })
    }
}

/// Views by their names in lower case.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Views(BTreeMap<String, View>);

impl Views {
    pub fn get(&self, name: &str) -> Option<&View> {
        self.0.get(&name.to_lowercase())
    }

    pub fn iter(&self) -> impl Iterator<Item = &View> {
        self.0.values()
    }

    /// Adds a view, or replaces the one of its name.
    pub fn insert(&mut self, view: View) -> Result<()> {
        self.0.insert(view.name.to_lowercase(), view);
        if self.0.len() > MAX_VIEWS || self.iter().map(|view| view.sql.len()).sum::<usize>() > MAX_BYTES {
            return Err(Error::Limit(format!("there may be at most {MAX_VIEWS} views, of {MAX_BYTES} bytes in all")));
        }
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Option<View> {
        self.0.remove(&name.to_lowercase())
    }
}

impl Database {
    /// The saved views, in the order of their names.
    pub fn views(&self) -> Result<Vec<View>> {
        let views = self.saved_views()?;
        if views.0.is_empty() {
            self.table_names()?;
        }
        Ok(views.0.into_values().collect())
    }

    /// The saved view of this name.
    pub fn view(&self, name: &str) -> Result<View> {
        self.saved_views()?.get(name).cloned().ok_or_else(|| no_view(name))
    }

    /// Saves a view for every user of the database, in the place of any of that name. Its query must be valid now.
    ///
    /// ```
    /// # use ciss_synth::{Ledger, Shape};
    /// # let folder = tempfile::tempdir()?;
    /// # let database = ciss::Database::open(folder.path())?;
    /// # let ledger = Ledger { rows: 1000, seed: 1, shape: Shape::LogNormal };
    /// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
    /// database.save_view("claims", "SELECT * FROM ledger WHERE kind = 'claim'")?;
    /// database.query("SELECT SUM(amount) FROM claims ERROR WITHIN 5%", &Default::default())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save_view(&self, name: &str, sql: &str) -> Result<()> {
        let view = View::new(name, sql)?;
        self.table_names()?;
        self.check_no_table(name)?;
        self.change_views(|views| {
            views.insert(view.clone())?;
            let mut names = Names::new(self, SessionState::default()).with_saved_views(views.clone());
            names.sees_registered = false;
            names.check_view(name, &QueryOptions::default())
        })
    }

    /// Removes a saved view. Views that name it fail until there is another.
    pub fn drop_view(&self, name: &str) -> Result<()> {
        self.change_views(|views| match views.remove(name) {
            Some(_) => Ok(()),
            None => Err(no_view(name)),
        })
    }

    pub(crate) fn saved_views(&self) -> Result<Views, StoreError> {
        self.0.store.views()
    }

    fn change_views(&self, change: impl Fn(&mut Views) -> Result<()>) -> Result<()> {
        self.0.store.change_views(self.0.settings.writer_patience, change)
    }

    pub(crate) fn check_no_table(&self, name: &str) -> Result<()> {
        match self.0.table(&name.to_lowercase()) {
            Ok(_) => Err(Error::Conflict(format!("{name:?} is a table, so it cannot name a view"))),
            Err(StoreError::NoTable(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

pub(crate) fn no_view(name: &str) -> Error {
    Error::Sql(Mistake::UnknownTable.saying(format!("there is no view {name:?}")))
}
