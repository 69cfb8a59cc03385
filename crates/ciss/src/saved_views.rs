//! The views that are kept in the database, for all its users.

use std::sync::Arc;

use ciss_block_store::StoreError;
use ciss_sql::Catalog;

use crate::catalog::Names;
use crate::views::{Views, no_view};
use crate::{Database, Error, QueryOptions, Result, View};

impl Database {
    /// The saved views, in the order of their names.
    pub fn views(&self) -> Result<Vec<View>> {
        let views = self.saved_views()?;
        if views.is_empty() {
            // If there is no database at all, that is an error.
            self.table_names()?;
        }
        Ok(views.into_list())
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
            let mut names = Names::new(self, Arc::default()).with_saved_views(views.clone());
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
