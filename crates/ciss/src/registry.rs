//! The tables that have been registered with one handle.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use ciss_sql::Found;

/// Those tables, by their names in lower case.
#[derive(Debug, Default)]
pub(crate) struct Registry(RwLock<BTreeMap<String, Found>>);

impl Registry {
    pub fn get(&self, name: &str) -> Option<Found> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
    }

    pub fn names(&self) -> Vec<String> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).keys().cloned().collect()
    }

    pub fn insert(&self, name: &str, table: Found) -> Option<Found> {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(name.to_lowercase(), table)
    }

    pub fn remove(&self, name: &str) -> Option<Found> {
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove(&name.to_lowercase())
    }
}
