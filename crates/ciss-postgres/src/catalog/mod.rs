//! `pg_catalog` and `information_schema`, as one statement sees them.

mod contents;
mod functions;
mod interpreter;
mod names;
mod objects;
mod relations;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use ciss::{CancelToken, Session};

pub(crate) use self::functions::{is_bare_function, is_own_function};
pub(crate) use self::interpreter::Plan;
use self::objects::Stored;
use self::relations::Definition;
use crate::failure::{Result, State};
use crate::settings::{Assignment, Settings};
use crate::values::{Value, Zone};

type Row = Vec<Value>;

/// The most rows that any step of a statement may hold.
const MAX_ROWS: usize = 1_000_000;

/// Each table is filled when it is first read.
pub(crate) struct Catalog {
    session: Session,
    settings: RefCell<Settings>,
    zone: Zone,
    cancel: CancelToken,
    /// What `set_config` has changed.
    assignments: RefCell<Vec<Assignment>>,
    stored: OnceCell<Result<Vec<Stored>>>,
    filled: RefCell<HashMap<u32, Rc<Vec<Row>>>>,
}

/// Whether `pg_catalog` has a table or view of this name.
pub(crate) fn has_relation(name: &str) -> bool {
    Definition::find(None, name).is_some()
}

impl Catalog {
    pub fn new(session: Session, settings: Settings, cancel: CancelToken) -> Self {
        Self {
            session,
            zone: settings.zone(),
            settings: settings.into(),
            cancel,
            assignments: RefCell::default(),
            stored: OnceCell::new(),
            filled: RefCell::default(),
        }
    }

    pub fn into_assignments(self) -> Vec<Assignment> {
        self.assignments.into_inner()
    }

    /// Fails if a step holds too many rows, or the statement is cancelled.
    fn allow(&self, rows: usize) -> Result<()> {
        if self.cancel.is_cancelled() {
            return Err(State::Cancelled.because("the statement was cancelled"));
        }
        let reason = || format!("a step of a statement on the catalogue may have {MAX_ROWS} rows");
        if rows > MAX_ROWS { Err(State::TooLarge.because(reason())) } else { Ok(()) }
    }

    fn stored(&self) -> Result<&[Stored]> {
        self.stored.get_or_init(|| Stored::all(&self.session)).as_deref().map_err(Clone::clone)
    }

    fn rows(&self, definition: &Definition) -> Result<Rc<Vec<Row>>> {
        if let Some(rows) = self.filled.borrow().get(&definition.oid) {
            return Ok(rows.clone());
        }
        let rows = Rc::new(self.contents(definition)?);
        self.filled.borrow_mut().insert(definition.oid, rows.clone());
        Ok(rows)
    }
}
