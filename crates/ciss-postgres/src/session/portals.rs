//! Prepared statements, portals, and what running one gives.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pgwire::messages::copy::{CopyData, CopyDone, CopyOutResponse};
use pgwire::messages::extendedquery::PortalSuspended;
use pgwire::messages::response::{CommandComplete, EmptyQueryResponse};

use crate::failure::{Result, State, excerpt};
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
                wire.send(CommandComplete::new(format!("COPY {}", rows.take(usize::MAX).1)));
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
    if let Some(header) = opening.take_if(|_| !is_binary) {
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

/// What a session keeps by name, within limits. The one with the empty name gives way to the next.
pub(super) struct Named<T> {
    items: HashMap<String, (T, usize)>,
    noun: &'static str,
    most: usize,
    missing: State,
    duplicate: State,
}

/// The most that the texts of a session's statements may take, and again the arguments of its portals.
const MAX_BYTES: usize = 16 << 20;

impl<T> Named<T> {
    pub fn statements() -> Self {
        let (missing, duplicate) = (State::NoStatement, State::DuplicateStatement);
        Self { items: HashMap::new(), noun: "prepared statement", most: 2000, missing, duplicate }
    }

    pub fn portals() -> Self {
        Self {
            items: HashMap::new(),
            noun: "cursor",
            most: 32,
            missing: State::NoCursor,
            duplicate: State::DuplicateCursor,
        }
    }

    pub fn insert(&mut self, name: &str, item: T, bytes: usize) -> Result<()> {
        let Self { noun, most, .. } = *self;
        if !name.is_empty() {
            if self.items.contains_key(name) {
                return Err(self.duplicate.because(format!("{noun} {:?} already exists", excerpt(name))));
            }
            let held: usize = self.items.iter().map(|(name, (_, bytes))| name.len() + bytes).sum();
            if self.items.len() >= most || held + bytes > MAX_BYTES {
                return Err(
                    State::TooLarge.because(format!("a session may keep {most} {noun}s, of {MAX_BYTES} bytes in all"))
                );
            }
        }
        self.items.insert(name.into(), (item, bytes));
        Ok(())
    }

    pub fn get(&mut self, name: &str) -> Result<&mut T> {
        let missing = || self.missing.because(format!("{} {:?} does not exist", self.noun, excerpt(name)));
        self.items.get_mut(name).map(|(item, _)| item).ok_or_else(missing)
    }

    /// Removes the one of a name, which must exist, or else all.
    pub fn remove(&mut self, name: Option<&str>) -> Result<()> {
        let Some(name) = name else {
            self.items.clear();
            return Ok(());
        };
        self.get(name)?;
        self.items.remove(name);
        Ok(())
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.items.values().map(|(item, _)| item)
    }

    pub fn retain(&mut self, keeps: impl Fn(&T) -> bool) {
        self.items.retain(|_, (item, _)| keeps(item));
    }
}
