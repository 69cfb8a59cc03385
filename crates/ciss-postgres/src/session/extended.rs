//! Extended queries: `Parse`, `Bind`, `Describe`, `Execute` and `Close`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use pgwire::messages::data::ParameterDescription;
use pgwire::messages::extendedquery::{
    Bind, BindComplete, Close, CloseComplete, Describe, Execute, Parse, ParseComplete, TARGET_TYPE_BYTE_PORTAL,
    TARGET_TYPE_BYTE_STATEMENT,
};

use super::Session;
use super::portals::{Portal, Progress, Response, Statement};
use crate::failure::State;
use crate::sql::Command;
use crate::task::{Argument, Binding, Description, changed_result};
use crate::values::{Base, Formats, Type};
use crate::wire::{Flow, violation};

/// The most parameters that a description has room for.
const MAX_PARAMETERS: usize = 7000;

impl Session<'_> {
    pub(super) async fn parse(&mut self, parse: Parse) -> Flow {
        let name = parse.name.unwrap_or_default();
        if name.is_empty() {
            let _ = self.statements.remove(Some(""));
        }
        let kind = |&oid: &u32| if oid == 0 { Type::UNKNOWN } else { Type::with_oid(oid).unwrap_or(Base::Text.into()) };
        let declared: Vec<Type> = parse.type_oids.iter().map(kind).collect();
        let mut commands = Command::all_in(&parse.query, &declared)?;
        if commands.len() > 1 {
            return Err(State::Syntax.because("cannot insert multiple commands into a prepared statement").into());
        }
        let statement = self.prepare(commands.pop(), &declared).await?;
        self.statements.insert(&name, statement, parse.query.len())?;
        self.wire.send(ParseComplete::new());
        Ok(())
    }

    pub(super) async fn prepare(&mut self, command: Option<Command>, declared: &[Type]) -> Flow<Arc<Statement>> {
        let takes_declared = |fields| Description::exact(declared.iter().map(|kind| kind.or_text()).collect(), fields);
        if let Some(command) = &command {
            self.admit(command)?;
        }
        let description = match &command {
            Some(Command::Query(query)) => self.described(query).await?,
            Some(Command::Declare { query, .. }) => Description { columns: Vec::new(), ..self.described(query).await? },
            Some(Command::Execute(name, _)) => {
                Description { parameters: Vec::new(), ..self.statements.get(name)?.description.clone() }
            }
            Some(Command::Fetch { name, only_moves: false, .. }) => takes_declared(self.cursor(name)?.fields.clone()),
            Some(Command::Show(name)) => takes_declared(super::commands::fields_of_show(name.as_deref())),
            _ => takes_declared(Vec::new()),
        };
        let was_told_bounds = self.transaction.settings().shows_bounds().into();
        Ok(Arc::new(Statement { command, description, was_told_bounds }))
    }

    pub(super) fn bind(&mut self, bind: Bind) -> Flow {
        let statement = self.statements.get(&bind.statement_name.unwrap_or_default())?.clone();
        if let Some(command) = &statement.command {
            self.admit(command)?;
        }
        let kinds = &statement.description.parameters;
        if bind.parameters.len() != kinds.len() {
            let reason =
                format!("the statement has {} parameters, and was given {} values", kinds.len(), bind.parameters.len());
            return Err(State::Protocol.because(reason).into());
        }
        let given_formats = Formats::from_codes(&bind.parameter_format_codes, kinds.len())?;
        let bytes = bind.parameters.iter().flatten().map(|value| value.len()).sum();
        let argument = |(place, (value, &kind)): (usize, (Option<bytes::Bytes>, &Type))| Argument {
            kind,
            format: given_formats.at(place),
            bytes: value.map(Vec::from),
        };
        let arguments = bind.parameters.into_iter().zip(kinds).enumerate().map(argument).collect();
        let fields = statement.description.fields(self.transaction.settings());
        let formats = match Formats::from_codes(&bind.result_column_format_codes, fields.len()) {
            Err(_) if self.has_untold_columns(&statement) => return Err(changed_result().into()),
            formats => formats?,
        };
        let binding = Binding { arguments, formats, fields: Some(fields) };
        let portal = Portal { binding, progress: Progress::Bound(statement), is_held: false };
        self.portals.insert(&bind.portal_name.unwrap_or_default(), portal, bytes)?;
        self.wire.send(BindComplete::new());
        Ok(())
    }

    /// Whether `ciss.bounds` has changed a statement's columns since the client last asked for them.
    fn has_untold_columns(&self, statement: &Statement) -> bool {
        statement.was_told_bounds.load(Relaxed) != self.transaction.settings().shows_bounds()
            && statement.description.columns.iter().any(|column| column.is_estimable)
    }

    pub(super) fn describe(&mut self, describe: Describe) -> Flow {
        let name = describe.name.unwrap_or_default();
        let settings = self.transaction.settings();
        match describe.target_type {
            TARGET_TYPE_BYTE_STATEMENT => {
                let Statement { description, was_told_bounds, .. } = &**self.statements.get(&name)?;
                if description.parameters.len() > MAX_PARAMETERS {
                    let reason =
                        format!("at most {MAX_PARAMETERS} parameters can be described; pass a list to = ANY($1)");
                    return Err(State::TooLarge.because(reason).into());
                }
                was_told_bounds.store(settings.shows_bounds(), Relaxed);
                self.wire
                    .send(ParameterDescription::new(description.parameters.iter().map(|kind| kind.oid()).collect()));
                self.wire.send_fields(&description.fields(settings), &Formats::default());
            }
            TARGET_TYPE_BYTE_PORTAL => {
                let Portal { binding, progress, .. } = self.portals.get(&name)?;
                if let Progress::Bound(statement) = progress {
                    statement.was_told_bounds.store(settings.shows_bounds(), Relaxed);
                }
                self.wire.send_fields(binding.fields.as_deref().unwrap_or_default(), &binding.formats);
            }
            _ => return Err(violation("Describe must name a statement or a portal")),
        }
        Ok(())
    }

    pub(super) async fn execute(&mut self, execute: Execute) -> Flow {
        let name = execute.name.unwrap_or_default();
        let most = usize::try_from(execute.max_rows).ok().filter(|&most| most > 0).unwrap_or(usize::MAX);
        let portal = self.portals.get(&name)?;
        let (statement, binding) = match &mut portal.progress {
            Progress::Bound(statement) => (statement.clone(), portal.binding.clone()),
            Progress::Run(response) => {
                self.transaction.expect_sound()?;
                return response.send(self.wire, most).await;
            }
        };
        if self.has_untold_columns(&statement) {
            return Err(changed_result().into());
        }
        let mut response = match &statement.command {
            Some(command) => self.run_command(command, Some(binding)).await?,
            None => Response::Empty,
        };
        response.send(self.wire, most).await?;
        // The statement may have ended the transaction, and with it the portal.
        if let Ok(portal) = self.portals.get(&name) {
            portal.progress = Progress::Run(response);
        }
        Ok(())
    }

    pub(super) fn close(&mut self, close: Close) -> Flow {
        let name = close.name.unwrap_or_default();
        // It is no error to close what does not exist.
        let _ = match close.target_type {
            TARGET_TYPE_BYTE_STATEMENT => self.statements.remove(Some(&name)),
            TARGET_TYPE_BYTE_PORTAL => self.portals.remove(Some(&name)),
            _ => return Err(violation("Close must name a statement or a portal")),
        };
        self.wire.send(CloseComplete::new());
        Ok(())
    }
}
