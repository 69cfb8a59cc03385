//! Prepared statements, portals, and what running one gives.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pgwire::messages::copy::{CopyData, CopyDone, CopyOutResponse};
use pgwire::messages::extendedquery::PortalSuspended;
use pgwire::messages::response::{CommandComplete, EmptyQueryResponse};

use crate::rows::{Rows, cells_of};
use crate::sql::{Command, CopyFormat, CopyOptions};
use crate::task::{Binding, Description};
use crate::wire::{Flow, Wire};

pub(super) struct Statement {
    /// `None` if its text is empty.
    pub command: Option<Command>,
    pub description: Description,
    /// Whether the client was last told of its columns with their bounds.
    pub was_told_bounds: AtomicBool,
}

/// A statement with its arguments, or a cursor.
pub(super) struct Portal {
    pub binding: Binding,
    pub progress: Progress,
    /// Whether it outlasts its transaction.
    pub is_held: bool,
}

pub(super) enum Progress {
    Bound(Arc<Statement>),
    Run(Response),
}

impl Portal {
    pub fn has_rows(&self) -> bool {
        matches!(&self.progress, Progress::Run(Response::Rows(rows, _) | Response::Copy(rows, _)) if !rows.messages.is_empty())
    }
}

pub(super) enum Response {
    Empty,
    Tag(String),
    /// With the first word of the tag.
    Rows(Rows, &'static str),
    Copy(Rows, CopyOptions),
}

impl Response {
    pub fn rows(&self) -> Option<&Rows> {
        if let Self::Rows(rows, _) = self { Some(rows) } else { None }
    }

    /// Sends up to `most` rows, and keeps the rest.
    pub async fn send(&mut self, wire: &mut Wire, most: usize) -> Flow {
        match self {
            Self::Empty => wire.send(EmptyQueryResponse::new()),
            Self::Tag(tag) => wire.send(CommandComplete::new(tag.clone())),
            Self::Rows(rows, verb) => {
                let (messages, count) = rows.take(most);
                wire.send_encoded(&messages).await?;
                match *verb {
                    _ if !rows.messages.is_empty() => wire.send(PortalSuspended::new()),
                    "SHOW" => wire.send(CommandComplete::new("SHOW".into())),
                    verb => wire.send(CommandComplete::new(format!("{verb} {count}"))),
                }
            }
            Self::Copy(rows, options) => {
                copy_out(rows, options, wire).await?;
                let (_, count) = rows.take(usize::MAX);
                wire.send(CommandComplete::new(format!("COPY {count}")));
            }
        }
        Ok(())
    }
}

async fn copy_out(rows: &Rows, options: &CopyOptions, wire: &mut Wire) -> Flow {
    let is_binary = options.format == CopyFormat::Binary;
    wire.send(CopyOutResponse::new(
        is_binary.into(),
        rows.fields.len() as i16,
        vec![is_binary.into(); rows.fields.len()],
    ));
    let mut opening = options.opening(rows.fields.iter().map(|field| field.name.as_str()));
    // Readers of the binary form expect its signature in one message with the first row.
    if !is_binary && let Some(header) = opening.take() {
        wire.send(CopyData::new(header.into()));
    }
    let end_mark = is_binary.then_some(&[0xff_u8; 2][..]);
    for body in rows.bodies().chain(end_mark) {
        let data =
            if is_binary { [&opening.take().unwrap_or_default(), body].concat() } else { options.line(cells_of(body)) };
        wire.send(CopyData::new(data.into()));
        wire.flush_if_full().await?;
    }
    wire.send(CopyDone::new());
    Ok(())
}
