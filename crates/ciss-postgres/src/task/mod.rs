//! The part of a statement that runs in the service's lanes, and in a worker if its cost has no known bound.

mod arguments;
mod catalog;
mod engine;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use ciss::{Database, Session, SessionState};
use ciss_server::{Allowance, Outcome, Trial};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::arguments::Argument;
use crate::failure::{Failure, Result, State};
use crate::rows::RowWriter;
use crate::settings::{Assignment, Settings};
use crate::sql::Query;
use crate::values::{Field, Formats, Type};

/// One statement of a Postgres session, with all that a worker needs to answer it.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub(crate) query: Arc<Query>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) views: SessionState,
    /// The connection's own, whose later views a plan has to see.
    #[serde(skip)]
    pub(crate) session: Option<Session>,
    /// `None` if the statement is only to be described.
    pub(crate) binding: Option<Binding>,
}

/// What a statement is run with.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub arguments: Vec<Argument>,
    pub formats: Formats,
    /// The columns that the client has been told of, if it has.
    pub fields: Option<Vec<Field>>,
}

/// What a statement takes and gives.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Description {
    pub parameters: Vec<Type>,
    pub columns: Vec<ResultColumn>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ResultColumn {
    pub field: Field,
    pub is_estimable: bool,
}

impl Description {
    pub fn exact(parameters: Vec<Type>, fields: Vec<Field>) -> Self {
        let columns = fields.into_iter().map(|field| ResultColumn { field, is_estimable: false }).collect();
        Self { parameters, columns }
    }

    pub fn fields(&self, settings: &Settings) -> Vec<Field> {
        let with_bounds = self.columns.iter().flat_map(|ResultColumn { field, is_estimable }| {
            let suffixes: &[&str] =
                if *is_estimable && settings.shows_bounds() { &["", "_low", "_high"] } else { &[""] };
            suffixes.iter().map(|suffix| Field { name: format!("{}{suffix}", field.name), ..*field })
        });
        with_bounds.collect()
    }
}

/// All of an answer but its rows.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// `None` if the binding had them.
    pub fields: Option<Vec<Field>>,
    pub notice: Option<String>,
    pub warnings: Vec<String>,
    pub assignments: Vec<Assignment>,
    /// The temporary views, if the statement changed them.
    pub views: Option<SessionState>,
    /// The version of each table that was read.
    pub versions: Vec<(String, u64)>,
}

/// Why a task has no answer here and now.
enum Miss {
    Failed(Failure),
    Cancelled,
    NeedsWorker(Option<Duration>),
}

impl From<Failure> for Miss {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<ciss::Error> for Miss {
    fn from(error: ciss::Error) -> Self {
        match error {
            ciss::Error::Unbounded { time_limit } => Self::NeedsWorker(time_limit),
            ciss::Error::Cancelled => Self::Cancelled,
            other => Self::Failed(other.into()),
        }
    }
}

/// Rows, then a report as JSON, and then the report's length.
fn pack(mut rows: Vec<u8>, report: &Result<impl Serialize>) -> Vec<u8> {
    let start = rows.len();
    serde_json::to_writer(&mut rows, report).expect("a report is plain data");
    rows.extend((rows.len() - start).to_be_bytes());
    rows
}

pub(crate) fn unpack<T: DeserializeOwned>(packed: &Bytes) -> Result<(T, Bytes)> {
    let unreadable = || State::Internal.because("a task's report cannot be read");
    let (rest, length) = packed.split_last_chunk().ok_or_else(unreadable)?;
    let row_bytes = rest.len().checked_sub(usize::from_be_bytes(*length)).ok_or_else(unreadable)?;
    let report: Result<T> = serde_json::from_slice(&rest[row_bytes..]).map_err(|_| unreadable())?;
    Ok((report?, packed.slice(..row_bytes)))
}

fn finished(rows: Vec<u8>, report: impl Serialize) -> Outcome {
    Outcome::Answer { bytes: pack(rows, &Ok(report)), rows_read: 0, was_cancelled: false }
}

impl ciss_server::Task for Task {
    fn attempt(&self, database: &Database, allowance: Allowance) -> Trial {
        let mut time_limit = None;
        let result = match &self.binding {
            _ if self.query.is_on_catalog => self.on_catalog(database, &allowance),
            Some(binding) => self.answer(database, binding, &allowance, &mut time_limit),
            None => self.describe(database, &allowance).map(|description| finished(Vec::new(), description)),
        };
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(Miss::NeedsWorker(time_limit)) => return Trial { outcome: None, time_limit },
            Err(Miss::Cancelled) => Outcome::Cancelled,
            Err(Miss::Failed(_)) if allowance.cancel.is_cancelled() => Outcome::Cancelled,
            Err(Miss::Failed(failure)) => Outcome::Failed(pack(Vec::new(), &Err::<(), _>(failure))),
        };
        Trial { outcome: Some(outcome), time_limit }
    }
}

impl Task {
    fn writer<'a>(&self, fields: &[Field], binding: &'a Binding, allowance: &Allowance) -> RowWriter<'a> {
        let kinds = fields.iter().map(|field| field.kind).collect();
        RowWriter { kinds, formats: &binding.formats, zone: self.settings.zone(), max_bytes: allowance.max_bytes }
    }
}

/// Drivers know these words, and prepare the statement again.
pub(crate) fn changed_result() -> Failure {
    State::ChangedResult.because("cached plan must not change result type")
}
