//! What the names in a statement can stand for.

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_block_store::StoreError;
use ciss_scan::Snapshot;

use crate::{Dated, Feed, Moment, Result, SqlError};

/// What a name stands for.
#[derive(Debug, Clone)]
pub enum Found {
    /// The latest snapshot of a table.
    Table(Arc<Snapshot>),
    /// The query of a view.
    View(Arc<str>),
    /// Rows that each query reads afresh.
    Feed(Arc<dyn Feed>),
}

/// The tables and views that statements can name. Names are in lower case.
pub trait Catalog {
    /// The latest snapshot of the table with this name.
    fn table(&self, name: &str) -> Result<Arc<Snapshot>, StoreError>;

    /// The table or view with this name, if there is one.
    fn find(&self, name: &str) -> Result<Option<Found>> {
        match self.table(name) {
            Ok(snapshot) => Ok(Some(Found::Table(snapshot))),
            Err(StoreError::NoTable(_) | StoreError::Invalid(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The rows of a table that describes the others, such as `information_schema.tables`, if there is one.
    fn listing(&self, _schema: &str, _name: &str) -> Result<Option<RecordBatch>> {
        Ok(None)
    }

    /// A table at each of some moments, all as one commit knows them.
    fn versions(&self, name: &str, _moments: &[Moment]) -> Result<Vec<Dated>> {
        Err(SqlError::Invalid(format!("the history of table {name:?} cannot be used here")))
    }

    /// The names of all tables and views, for suggesting one.
    fn names(&self) -> Vec<String>;
}
