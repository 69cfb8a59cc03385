//! What the server and a worker say to each other: a line of JSON each time, and after some lines that many bytes.

use std::io::{self, BufRead, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::refusal::Refusal;
use crate::work::Outcome;

/// From a worker.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// The answer of a round, whose JSON follows.
    Round {
        bytes: usize,
    },
    /// The last answer, whose bytes follow.
    Answer {
        bytes: usize,
        rows_read: u64,
        was_cancelled: bool,
    },
    /// It was cancelled, and had no estimate.
    Cancelled,
    Refused(Refusal),
    /// Another protocol's error, whose bytes follow.
    Failed {
        bytes: usize,
    },
}

impl Report {
    /// The report of an outcome, and the bytes that follow it.
    pub fn of(outcome: Outcome) -> (Self, Vec<u8>) {
        match outcome {
            Outcome::Answer { bytes, rows_read, was_cancelled } => {
                (Self::Answer { bytes: bytes.len(), rows_read, was_cancelled }, bytes)
            }
            Outcome::Failed(bytes) => (Self::Failed { bytes: bytes.len() }, bytes),
            Outcome::Cancelled => (Self::Cancelled, Vec::new()),
            Outcome::Refused(refusal) => (Self::Refused(refusal), Vec::new()),
        }
    }

    pub fn bytes_after(&self) -> usize {
        if let Self::Round { bytes } | Self::Answer { bytes, .. } | Self::Failed { bytes } = self { *bytes } else { 0 }
    }
}

pub(crate) fn send(out: &mut impl Write, message: &impl Serialize, after: &[u8]) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    out.write_all(&line)?;
    out.write_all(after)?;
    out.flush()
}

pub(crate) fn receive<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
