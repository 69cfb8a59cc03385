//! One client's session: the loop over its messages, and simple queries.

mod commands;
mod extended;
mod named;
mod portals;
mod tasks;
mod transaction;

use std::sync::Arc;
use std::time::Duration;

use ciss_server::Desk;
use pgwire::messages::PgWireFrontendMessage;
use pgwire::messages::response::{EmptyQueryResponse, ReadyForQuery, TransactionStatus};
use pgwire::messages::startup::{BackendKeyData, ParameterStatus};
use tokio::sync::{Notify, watch};

use self::named::Named;
use self::portals::{Portal, Statement};
use self::transaction::Transaction;
use crate::failure::State;
use crate::settings::Settings;
use crate::sql::Command;
use crate::wire::{Flow, Halt, Wire, violation};

/// For how many times the limit on stalling an idle session keeps rows that it has not fetched.
const STALLS_FOR_CURSORS: u32 = 10;

pub(crate) struct Session<'a> {
    wire: &'a mut Wire,
    desk: &'a Desk,
    cancel: Arc<Notify>,
    transaction: Transaction,
    statements: Named<Arc<Statement>>,
    portals: Named<Portal>,
    /// The settings as the client was last told them.
    reported: Option<Arc<Settings>>,
    /// Whether an extended query has failed, so that messages are passed over until its `Sync`.
    awaits_sync: bool,
}

impl<'a> Session<'a> {
    pub fn new(wire: &'a mut Wire, desk: &'a Desk, settings: Settings, cancel: Arc<Notify>) -> Self {
        let transaction = Transaction::new(settings, desk.database().session());
        Self {
            wire,
            desk,
            cancel,
            transaction,
            statements: Named::statements(),
            portals: Named::portals(),
            reported: None,
            awaits_sync: false,
        }
    }

    pub async fn run(mut self, key: BackendKeyData, mut closing: watch::Receiver<()>) -> Flow {
        self.report_settings();
        self.wire.send(key);
        self.ready();
        loop {
            if self.wire.next_type().is_none() {
                self.wire.flush().await?;
                self.rest(&mut closing).await?;
            }
            let is_simple = self.wire.next_type() == Some(b'Q');
            let outcome = match self.wire.receive().await {
                Ok(PgWireFrontendMessage::Terminate(_)) => return self.wire.flush().await,
                Ok(PgWireFrontendMessage::Sync(_)) => self.sync().await,
                Ok(_) | Err(Halt::Error(_)) if self.awaits_sync => continue,
                Ok(message) => self.take(message).await,
                Err(halt) => Err(halt),
            };
            match outcome {
                Ok(()) => {}
                Err(Halt::Error(failure)) => {
                    self.wire.send_failure("ERROR", failure);
                    self.transaction.fail();
                    self.awaits_sync = !is_simple;
                }
                Err(halt) => return Err(halt),
            }
            if is_simple {
                self.sync().await?;
            }
            self.wire.flush_if_full().await?;
        }
    }

    /// Waits for the client. Rows that it leaves unfetched for long are dropped, since they count as queries in flight.
    async fn rest(&mut self, closing: &mut watch::Receiver<()>) -> Flow {
        let patience: Duration = self.desk.limits().stall.saturating_mul(STALLS_FOR_CURSORS);
        loop {
            let has_rows = self.portals.values().any(Portal::has_rows);
            tokio::select! {
                biased;
                _ = closing.changed() => return Err(Halt::Fatal(State::Shutdown.because("the server is shutting down"))),
                arrival = self.wire.arrival() => return arrival,
                () = async { tokio::time::sleep(patience).await }, if has_rows => self.portals.retain(|portal| !portal.has_rows()),
            }
        }
    }

    async fn take(&mut self, message: PgWireFrontendMessage) -> Flow {
        match message {
            PgWireFrontendMessage::Query(query) => self.simple_query(&query.query).await,
            PgWireFrontendMessage::Parse(parse) => self.parse(parse).await,
            PgWireFrontendMessage::Bind(bind) => self.bind(bind),
            PgWireFrontendMessage::Describe(describe) => self.describe(describe),
            PgWireFrontendMessage::Execute(execute) => self.execute(execute).await,
            PgWireFrontendMessage::Close(close) => self.close(close),
            PgWireFrontendMessage::Flush(_) => self.wire.flush().await,
            // A client may send rows for a COPY before it reads that this was refused.
            PgWireFrontendMessage::CopyData(_)
            | PgWireFrontendMessage::CopyDone(_)
            | PgWireFrontendMessage::CopyFail(_) => Ok(()),
            _ => Err(violation("this message is not expected now")),
        }
    }

    async fn simple_query(&mut self, script: &str) -> Flow {
        let commands = Command::all_in(script, &[])?;
        if commands.is_empty() {
            self.wire.send(EmptyQueryResponse::new());
        }
        for command in &commands {
            let mut response = self.run_command(command, None).await?;
            if let Some(rows) = response.rows() {
                self.wire.send_fields(&rows.fields, &rows.formats);
            }
            response.send(self.wire, usize::MAX).await?;
        }
        Ok(())
    }

    async fn sync(&mut self) -> Flow {
        self.awaits_sync = false;
        if self.transaction.status() == TransactionStatus::Idle {
            self.end_transaction(true);
        }
        self.report_settings();
        self.ready();
        self.wire.flush().await
    }

    fn ready(&mut self) {
        self.wire.send(ReadyForQuery::new(self.transaction.status()));
    }

    fn end_transaction(&mut self, commits: bool) {
        self.transaction.end(commits);
        self.portals.retain(|portal| portal.is_held);
    }

    fn report_settings(&mut self) {
        let settings = self.transaction.settings().clone();
        let earlier = self.reported.replace(settings.clone());
        if earlier.as_ref().is_some_and(|earlier| Arc::ptr_eq(earlier, &settings)) {
            return;
        }
        for (name, value) in settings.reported() {
            if earlier.as_ref().is_none_or(|earlier| earlier.get(&name).is_ok_and(|told| told != value)) {
                self.wire.send(ParameterStatus::new(name, value.replace('\0', "")));
            }
        }
    }
}
