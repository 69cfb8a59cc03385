//! What each kind of statement does.

use std::sync::Arc;

use ciss::SessionState;
use pgwire::messages::response::TransactionStatus;

use super::Session;
use super::portals::{Portal, Progress, Response};
use crate::failure::{Result, State, excerpt};
use crate::rows::{Rows, cells_of};
use crate::settings::{Assignment, Settings};
use crate::sql::{Command, CopyFormat, Query};
use crate::task::{Argument, Binding};
use crate::values::{Base, Field, Format, Formats, Value};
use crate::wire::Flow;

pub(super) fn fields_of_show(name: Option<&str>) -> Vec<Field> {
    let names = name.map_or(vec!["name".into(), "setting".into()], |name| vec![Settings::spelling(name)]);
    names.into_iter().map(|name| Field::new(name, Base::Text)).collect()
}

fn binary_if(is_binary: bool) -> Formats {
    Formats::all(if is_binary { Format::Binary } else { Format::Text })
}

impl Session<'_> {
    /// A transaction that has failed takes only what ends it.
    pub(super) fn admit(&self, command: &Command) -> Result<()> {
        if matches!(command, Command::End { .. } | Command::RollbackTo(_)) {
            Ok(())
        } else {
            self.transaction.expect_sound()
        }
    }

    /// A simple query has no binding.
    pub(super) async fn run_command(&mut self, command: &Command, binding: Option<Binding>) -> Flow<Response> {
        self.admit(command)?;
        let asked_formats = binding.as_ref().map(|binding| binding.formats.clone());
        let binding = binding.unwrap_or_default();
        Ok(match command {
            Command::Query(query) => Response::Rows(self.answered(query, binding).await?, "SELECT"),
            Command::ChangeView { query, tag } => {
                self.answered(query, Binding::default()).await?;
                Response::Tag((*tag).into())
            }
            Command::Copy(query, options) => {
                let binding =
                    Binding { formats: binary_if(options.format == CopyFormat::Binary), ..Binding::default() };
                Response::Copy(self.answered(query, binding).await?, options.clone())
            }
            Command::Show(name) => Response::Rows(self.show(name.as_deref(), &binding.formats)?, "SHOW"),
            Command::Prepare(name, query) => {
                let statement = self.prepare(Some(Command::Query(query.clone())), &[]).await?;
                self.statements.insert(name, statement, query.sql.len())?;
                Response::Tag("PREPARE".into())
            }
            Command::Execute(name, arguments) => {
                Response::Rows(self.execute_by_name(name, arguments.as_ref(), binding).await?, "SELECT")
            }
            &Command::Declare { ref name, ref query, is_binary, is_held } => {
                if !is_held {
                    self.transaction.expect_begun("DECLARE CURSOR")?;
                }
                let rows =
                    self.answered(query, Binding { formats: binary_if(is_binary), fields: None, ..binding }).await?;
                let binding =
                    Binding { arguments: Vec::new(), formats: rows.formats.clone(), fields: Some(rows.fields.clone()) };
                let progress = Progress::Run(Response::Rows(rows, "SELECT"));
                self.portals.insert(name, Portal { binding, progress, is_held }, 0)?;
                Response::Tag("DECLARE CURSOR".into())
            }
            &Command::Fetch { ref name, rows, only_moves } => {
                let zone = self.transaction.settings().zone();
                let cursor = self.cursor(name)?;
                let (messages, count) = cursor.take(rows);
                let rows = Rows { fields: cursor.fields.clone(), formats: cursor.formats.clone(), messages };
                match asked_formats {
                    _ if only_moves => Response::Tag(format!("MOVE {count}")),
                    Some(formats) => Response::Rows(rows.in_formats(&formats, zone)?, "FETCH"),
                    None => Response::Rows(rows, "FETCH"),
                }
            }
            _ => Response::Tag(self.change_session(command)?.into()),
        })
    }

    /// Does what needs no task and gives no rows, and gives its tag.
    fn change_session(&mut self, command: &Command) -> Result<&'static str> {
        let transaction = &mut self.transaction;
        match command {
            Command::Begin(modes) => {
                if transaction.status() != TransactionStatus::Idle {
                    self.wire.send_warning("there is already a transaction in progress");
                }
                transaction.begin();
                transaction.assign_all(modes).map(|()| "BEGIN")
            }
            &Command::End { commits, begins_another } => self.end(commits, begins_another),
            Command::Savepoint(name) => transaction.save(name).map(|()| "SAVEPOINT"),
            Command::Release(name) => transaction.release(name).map(|()| "RELEASE"),
            Command::RollbackTo(name) => transaction.roll_back_to(name).map(|()| "ROLLBACK"),
            Command::Set(assignments) => transaction.assign_all(assignments).map(|()| "SET"),
            Command::Reset(Some(name)) => {
                transaction.assign(&Assignment { name: name.clone(), value: None, is_local: false }).map(|()| "RESET")
            }
            Command::Reset(None) => {
                transaction.reset_all();
                Ok("RESET")
            }
            Command::DiscardAll => {
                transaction.reset_all();
                transaction.set_views(SessionState::default());
                self.statements.remove(None)?;
                self.portals.remove(None)?;
                Ok("DISCARD ALL")
            }
            Command::Deallocate(name) => {
                self.statements.remove(name.as_deref())?;
                Ok(if name.is_some() { "DEALLOCATE" } else { "DEALLOCATE ALL" })
            }
            Command::Close(name) => self.portals.remove(name.as_deref()).map(|()| "CLOSE CURSOR"),
            Command::Idle(tag) => Ok(tag),
            _ => Err(State::Internal.because("a statement that needs a task was given none")),
        }
    }

    fn end(&mut self, commits: bool, begins_another: bool) -> Result<&'static str> {
        let commits = commits && self.transaction.status() != TransactionStatus::Error;
        let isolation = self.transaction.settings().get("transaction_isolation")?;
        self.end_transaction(commits);
        if begins_another {
            self.transaction.begin();
            self.transaction.assign(&Assignment {
                name: "transaction_isolation".into(),
                value: Some(isolation),
                is_local: true,
            })?;
        }
        Ok(if commits { "COMMIT" } else { "ROLLBACK" })
    }

    fn show(&self, name: Option<&str>, formats: &Formats) -> Result<Rows> {
        let settings = self.transaction.settings();
        let rows = match name {
            Some(name) => vec![vec![settings.get(name)?.into()]],
            None => settings.all().map(|(name, value)| vec![Value::from(name), value.into()]).collect(),
        };
        Rows::of_values(fields_of_show(name), rows, formats, settings.zone())
    }

    pub(super) fn cursor(&mut self, name: &str) -> Result<&mut Rows> {
        match &mut self.portals.get(name)?.progress {
            Progress::Run(Response::Rows(rows, _)) => Ok(rows),
            _ => Err(State::NoCursor.because(format!("cursor {:?} has not been opened", excerpt(name)))),
        }
    }

    async fn execute_by_name(&mut self, name: &str, arguments: Option<&Arc<Query>>, binding: Binding) -> Flow<Rows> {
        let statement = self.statements.get(name)?.clone();
        let Some(Command::Query(query)) = &statement.command else {
            return Err(State::Unsupported.because("EXECUTE runs only queries").into());
        };
        let mut texts = Vec::new();
        if let Some(arguments) = arguments {
            let row = self.answered(arguments, Binding::default()).await?;
            texts.extend(row.bodies().flat_map(cells_of).map(|cell| cell.map(Vec::from)));
        }
        let kinds = &statement.description.parameters;
        if texts.len() != kinds.len() {
            let reason = format!("the statement has {} parameters, and was given {} values", kinds.len(), texts.len());
            return Err(State::Syntax.because(reason).into());
        }
        let arguments =
            texts.into_iter().zip(kinds).map(|(bytes, &kind)| Argument { kind, format: Format::Text, bytes });
        self.answered(query, Binding { arguments: arguments.collect(), ..binding }).await
    }
}
