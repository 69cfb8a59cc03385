//! Transactions. No table changes in one, so what it commits or takes back are settings and temporary views.

use std::collections::HashMap;
use std::sync::Arc;

use ciss::SessionState;
use pgwire::messages::response::TransactionStatus;

use crate::failure::{Result, State, excerpt};
use crate::settings::{Assignment, Settings};

const MAX_SAVEPOINTS: usize = 1000;

#[derive(Clone)]
struct Snapshot {
    settings: Arc<Settings>,
    /// The same without what `SET LOCAL` did.
    lasting: Arc<Settings>,
    views: SessionState,
}

/// Outside `BEGIN` there is a transaction too, which ends with each simple query or `Sync`.
pub(super) struct Transaction {
    status: TransactionStatus,
    /// It has the temporary views of `now`.
    pub engine: ciss::Session,
    initial: Arc<Settings>,
    now: Snapshot,
    start: Snapshot,
    savepoints: Vec<(String, Snapshot)>,
    /// The version of each table that was read, if reads must be repeatable.
    versions: HashMap<String, u64>,
}

impl Transaction {
    pub fn new(settings: Settings, engine: ciss::Session) -> Self {
        let initial = Arc::new(settings);
        let now = Snapshot { settings: initial.clone(), lasting: initial.clone(), views: engine.state() };
        let status = TransactionStatus::Idle;
        Self { status, engine, initial, start: now.clone(), now, savepoints: Vec::new(), versions: HashMap::new() }
    }

    pub fn status(&self) -> TransactionStatus {
        self.status
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.now.settings
    }

    pub fn views(&self) -> &SessionState {
        &self.now.views
    }

    pub fn set_views(&mut self, views: SessionState) {
        self.restore(Snapshot { views, ..self.now.clone() });
    }

    fn restore(&mut self, snapshot: Snapshot) {
        self.engine.set_state(snapshot.views.clone());
        self.now = snapshot;
    }

    pub fn assign(&mut self, assignment: &Assignment) -> Result<()> {
        let apply = |settings: &mut Settings| match &assignment.value {
            Some(value) => settings.set(&assignment.name, value),
            None => settings.reset(&assignment.name, &self.initial),
        };
        apply(Arc::make_mut(&mut self.now.settings))?;
        if !assignment.is_local {
            apply(Arc::make_mut(&mut self.now.lasting))?;
        }
        Ok(())
    }

    pub fn assign_all(&mut self, assignments: &[Assignment]) -> Result<()> {
        assignments.iter().try_for_each(|assignment| self.assign(assignment))
    }

    pub fn reset_all(&mut self) {
        self.now.settings = self.initial.clone();
        self.now.lasting = self.initial.clone();
    }

    pub fn begin(&mut self) {
        self.status = TransactionStatus::Transaction;
    }

    pub fn fail(&mut self) {
        match self.status {
            TransactionStatus::Idle => self.end(false),
            _ => self.status = TransactionStatus::Error,
        }
    }

    pub fn end(&mut self, commits: bool) {
        if commits {
            self.now.settings = self.now.lasting.clone();
            self.start = self.now.clone();
        } else {
            self.restore(self.start.clone());
        }
        self.status = TransactionStatus::Idle;
        self.savepoints.clear();
        self.versions.clear();
    }

    pub fn expect_sound(&self) -> Result<()> {
        let reason = "current transaction is aborted, commands ignored until end of transaction block";
        if self.status == TransactionStatus::Error { Err(State::FailedTransaction.because(reason)) } else { Ok(()) }
    }

    pub fn expect_begun(&self, what: &str) -> Result<()> {
        let refusal = || State::NoTransaction.because(format!("{what} can only be used in transaction blocks"));
        if self.status == TransactionStatus::Idle { Err(refusal()) } else { Ok(()) }
    }

    pub fn save(&mut self, name: &str) -> Result<()> {
        self.expect_begun("SAVEPOINT")?;
        // A driver that saves before each statement may never release, and goes back only to its latest.
        if self.savepoints.len() == MAX_SAVEPOINTS {
            self.savepoints.remove(0);
        }
        self.savepoints.push((excerpt(name), self.now.clone()));
        Ok(())
    }

    fn place_of(&self, name: &str) -> Result<usize> {
        self.expect_begun("a savepoint")?;
        let name = excerpt(name);
        let place = self.savepoints.iter().rposition(|(known, _)| *known == name);
        place.ok_or_else(|| State::NoSavepoint.because(format!("savepoint {name:?} does not exist")))
    }

    pub fn release(&mut self, name: &str) -> Result<()> {
        let place = self.place_of(name)?;
        self.savepoints.truncate(place);
        Ok(())
    }

    pub fn roll_back_to(&mut self, name: &str) -> Result<()> {
        let place = self.place_of(name)?;
        self.savepoints.truncate(place + 1);
        self.restore(self.savepoints[place].1.clone());
        self.begin();
        Ok(())
    }

    /// Each statement reads the latest commit. Where reads must be repeatable, one that finds a later version fails.
    pub fn note_versions(&mut self, versions: Vec<(String, u64)>) -> Result<()> {
        if !self.now.settings.needs_repeatable_reads() {
            return Ok(());
        }
        for (table, version) in versions {
            let first = *self.versions.entry(table.clone()).or_insert(version);
            if first != version {
                let reason = format!(
                    "could not serialize access: table {table:?} was read at version {first}, and now at {version}"
                );
                return Err(State::Serialization.because(reason));
            }
        }
        Ok(())
    }
}
