//! Results and reports, in words and columns for people.
//!
//! A report that points to an option takes the [`ciss::Speller`] of its front end.

#![forbid(unsafe_code)]

mod answers;
mod history;
mod inert;
mod layout;
mod numbers;
mod reports;
mod totals;

use std::io::{self, Write};

pub use self::answers::{Excerpt, answer, cells, excerpt, explanation, footer, live};
pub use self::history::{tag, undo, vacuum, version, versions};
pub use self::inert::Inert;
pub use self::layout::{columns, printable};
pub use self::numbers::{counted, duration, grouped};
pub use self::reports::{compaction, left_out, receipt, table};

/// Writes a line of JSON with no raw control code, so that it is harmless wherever it is piped to.
pub fn json_line(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Inert::new(out).write_all(&line)
}
