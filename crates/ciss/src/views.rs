//! Views: queries with names.

use std::collections::BTreeMap;
use std::sync::Arc;

use ciss_block_store::Store;
use serde::{Deserialize, Serialize};

use crate::{Error, Mistake, Result};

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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_list(self) -> Vec<View> {
        self.0.into_values().collect()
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

pub(crate) fn no_view(name: &str) -> Error {
    Error::Sql(Mistake::UnknownTable.saying(format!("there is no view {name:?}")))
}
