//! Having the service run a task, while the client may cancel it or leave.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use serde::de::DeserializeOwned;

use super::Session;
use crate::failure::{Failure, State};
use crate::rows::Rows;
use crate::sql::Query;
use crate::task::{Binding, Description, Summary, Task, unpack};
use crate::wire::{Flow, Halt};

/// What is recorded in place of a SQLSTATE.
const SUCCESS: &str = "00000";
const CLIENT_LEFT: &str = "08006";

impl Session<'_> {
    pub(super) async fn described(&mut self, query: &Arc<Query>) -> Flow<Description> {
        Ok(self.perform(query, None).await?.0)
    }

    pub(super) async fn answered(&mut self, query: &Arc<Query>, binding: Binding) -> Flow<Rows> {
        let formats = binding.formats.clone();
        let told = binding.fields.clone();
        let (summary, messages): (Summary, _) = self.perform(query, Some(binding)).await?;
        self.transaction.note_versions(summary.versions)?;
        self.transaction.assign_all(&summary.assignments)?;
        if let Some(views) = summary.views {
            self.transaction.set_views(views);
        }
        if let Some(notice) = summary.notice
            && self.transaction.settings().wants_notices()
        {
            self.wire.send_notice(&notice);
        }
        for warning in &summary.warnings {
            self.wire.send_warning(warning);
        }
        Ok(Rows { fields: summary.fields.or(told).unwrap_or_default(), formats, messages })
    }

    async fn perform<T: DeserializeOwned>(&mut self, query: &Arc<Query>, binding: Option<Binding>) -> Flow<(T, Bytes)> {
        let started = Instant::now();
        let is_description = binding.is_none();
        let settings = self.transaction.settings().clone();
        let timeout = settings.statement_timeout();
        let session = Some(self.transaction.engine.clone());
        let task = Task { query: query.clone(), settings, views: self.transaction.views().clone(), session, binding };
        let cancelled = |why: &str| Err(State::Cancelled.because(format!("canceling statement due to {why}")).into());
        // Dropping the task's future stops its thread or worker.
        let outcome = tokio::select! {
            biased;
            () = self.cancel.notified() => cancelled("user request"),
            packed = self.desk.run(task) => packed.map_err(Failure::from).and_then(|packed| unpack(&packed)).map_err(Halt::from),
            () = self.wire.departure() => Err(Halt::Gone),
            () = async { tokio::time::sleep(timeout.unwrap_or_default()).await }, if timeout.is_some() => cancelled("statement timeout"),
        };
        match &outcome {
            Ok(_) if is_description => {}
            Ok(_) => self.desk.record("postgres", SUCCESS, started),
            Err(Halt::Error(failure) | Halt::Fatal(failure)) => {
                self.desk.record("postgres", failure.state.code(), started)
            }
            Err(Halt::Gone) => self.desk.record("postgres", CLIENT_LEFT, started),
        }
        outcome
    }
}
