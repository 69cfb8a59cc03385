//! A connection's view of a database.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ciss_sql::ViewChange;
use serde::{Deserialize, Serialize};

use crate::catalog::Names;
use crate::views::{Views, no_view};
use crate::{Database, Error, Mistake, QueryOptions, Result, View};

/// A database together with temporary views, which `CREATE TEMP VIEW` and `DROP VIEW` change. Its clones share them.
///
/// ```
/// # use ciss::{Parameters, QueryOptions};
/// # use ciss_synth::{Ledger, Shape};
/// # let folder = tempfile::tempdir()?;
/// # let database = ciss::Database::open(folder.path())?;
/// # let ledger = Ledger { rows: 1000, seed: 1, shape: Shape::LogNormal };
/// # database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &Default::default())?;
/// let (session, exact) = (database.session(), QueryOptions::default());
/// session.query("CREATE TEMP VIEW claims AS FROM ledger WHERE kind = 'claim'", &Parameters::NONE, &exact)?;
/// let sql = "SELECT COUNT(*) FROM claims WHERE posted >= ?";
/// assert_eq!(session.query(sql, &Parameters::list(["2020-01-01"]), &exact)?.row_count(), 1);
/// assert!(database.query("FROM claims", &exact).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Session {
    pub(crate) database: Database,
    /// There is none for a statement that is given to the database itself.
    state: Option<Arc<Mutex<SessionState>>>,
}

/// All that a [`Session`] holds. It is cheap to clone, and can be serialised so that another process can resume it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionState {
    views: Arc<Views>,
}

impl Database {
    /// Starts a session with no temporary views.
    pub fn session(&self) -> Session {
        self.resume(SessionState::default())
    }

    /// Starts a session that is as another was.
    pub fn resume(&self, state: SessionState) -> Session {
        Session { database: self.clone(), state: Some(Arc::new(Mutex::new(state))) }
    }

    /// What runs the statements that belong to no session.
    pub(crate) fn sessionless(&self) -> Session {
        Session { database: self.clone(), state: None }
    }
}

impl Session {
    /// Its database.
    pub fn database(&self) -> &Database {
        &self.database
    }

    fn lock(&self) -> Option<MutexGuard<'_, SessionState>> {
        self.state.as_ref().map(|state| state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// What it holds now.
    pub fn state(&self) -> SessionState {
        self.lock().map(|state| state.clone()).unwrap_or_default()
    }

    /// Replaces what it holds, such as by what another process has made of it.
    pub fn set_state(&self, latest: SessionState) {
        if let Some(mut state) = self.lock() {
            *state = latest;
        }
    }

    /// Its temporary views, in the order of their names.
    pub fn temporary_views(&self) -> Vec<View> {
        self.state().views.iter().cloned().collect()
    }

    /// What the names of its next statement stand for.
    pub(crate) fn names(&self) -> Names<'_> {
        Names::new(&self.database, self.state().views)
    }

    pub(crate) fn change(&self, change: &ViewChange, options: &QueryOptions) -> Result<()> {
        let Some(mut state) = self.lock() else {
            return Err(read_only("only a session has temporary views, and SQL cannot change a saved one".into()));
        };
        let mut changed = state.clone();
        let views = Arc::make_mut(&mut changed.views);
        match change {
            ViewChange::Create { name, if_not_exists: true, .. } if views.get(name).is_some() => {}
            ViewChange::Create { name, or_replace: false, .. } if views.get(name).is_some() => {
                return Err(Error::Conflict(format!("there is already a view {name:?}; write CREATE OR REPLACE")));
            }
            ViewChange::Create { name, sql, .. } => {
                self.database.check_no_table(name)?;
                if self.database.saved_views()?.get(name).is_some() {
                    return Err(Error::Conflict(format!("there is already a saved view {name:?}")));
                }
                views.insert(View::new(name, sql)?)?;
                Names::new(&self.database, changed.views.clone()).check_view(name, options)?;
            }
            ViewChange::Drop { name, .. } if views.get(name).is_some() => _ = views.remove(name),
            ViewChange::Drop { name, .. } if self.database.saved_views()?.get(name).is_some() => {
                return Err(read_only(format!("view {name:?} is a saved one, which SQL cannot drop")));
            }
            ViewChange::Drop { if_exists: true, .. } => {}
            ViewChange::Drop { name, .. } => return Err(no_view(name)),
        }
        *state = changed;
        Ok(())
    }
}

fn read_only(reason: String) -> Error {
    Error::Sql(Mistake::ReadOnly.saying(reason))
}
