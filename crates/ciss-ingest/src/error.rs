//! Why a load stops. Each message names the place, the cause and what settles it.

use std::{fmt, io};

/// A cell of an input file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CellPlace {
    /// The file, with its sheet if it is a workbook.
    pub path: String,
    /// The line or sheet row, from 1.
    pub line: u64,
    /// The column's position, from 1.
    pub column: usize,
    /// The column's name.
    pub name: String,
    /// The start of the cell's text.
    pub found: String,
}

impl fmt::Display for CellPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, line, column, name, found } = self;
        write!(f, "{path}: line {line}, column {column} ({name:?}): {found:?}")
    }
}

/// A reason that the input cannot be read as it stands.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message shows what its fields hold")]
pub enum IngestError {
    /// The operating system or a decompressor failed.
    #[error("cannot read {path}: {cause}")]
    Io { path: String, cause: io::Error },
    /// A whole file, folder or pattern is unusable.
    #[error("{path}: {problem}")]
    File { path: String, problem: String },
    /// A line is malformed, or may or may not be data.
    #[error("{path}: line {line}: {problem}")]
    Line { path: String, line: u64, problem: String },
    /// A cell does not fit its column.
    #[error("{place} {problem}; {fix}")]
    Misfit { place: Box<CellPlace>, problem: String, fix: String },
    /// A cell has two readings, and nothing in the input chooses between them.
    #[error("{place} is ambiguous; pass {choices}")]
    Ambiguous { place: Box<CellPlace>, choices: String },
    /// A column cannot be stored, or not as the type it must have.
    #[error("column {name:?} {problem}")]
    Column { name: String, problem: String },
    /// An option has no meaning for this input.
    #[error("{0}")]
    Option(String),
    /// A file was written to between two readings.
    #[error("{path} changed while it was being read; load it again once it is complete")]
    Changed { path: String },
    /// A decoder gave up in a way that it has no error for.
    #[error("a decoder failed, most likely on a damaged file: {0}")]
    Decoder(String),
}

pub(crate) type Result<T, E = IngestError> = std::result::Result<T, E>;

impl IngestError {
    pub(crate) fn io(path: &str, cause: io::Error) -> Self {
        Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn file(path: &str, problem: impl Into<String>) -> Self {
        Self::File { path: path.to_owned(), problem: problem.into() }
    }

    pub(crate) fn line(path: &str, line: u64, problem: impl Into<String>) -> Self {
        Self::Line { path: path.to_owned(), line, problem: problem.into() }
    }

    pub(crate) fn decoder(cause: impl fmt::Display) -> Self {
        Self::Decoder(cause.to_string())
    }

    pub(crate) fn column(name: &str, problem: impl Into<String>) -> Self {
        Self::Column { name: name.to_owned(), problem: problem.into() }
    }
}

/// As much of a user's text as a message should quote.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The warning for times that have both nanoseconds and years that 64 bits of nanoseconds do not reach.
pub(crate) fn cut_to_microseconds(path: &str, column: &str) -> String {
    format!("{path}: column {column:?} has years outside 1678 to 2261, so its times were cut to microseconds")
}
