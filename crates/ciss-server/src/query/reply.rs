//! An answer as JSON or Arrow, within a size.

use std::io::{self, Write};

use ciss::arrow::error::ArrowError;
use ciss::{Answer, AnswerColumn, Margin, StratumReport, Tolerance};
use serde::Serialize;
use utoipa::ToSchema;

use crate::refusal::{Code, Refusal};

/// The page shows no more.
const ROWS_WITH_MARGINS: usize = 500;

/// An answer, and how it came about if `explain` asked for that.
#[derive(Serialize, ToSchema)]
pub(super) struct Reply {
    #[serde(flatten)]
    pub answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<Explanation>,
}

#[derive(Serialize, ToSchema)]
struct Explanation {
    sampled: bool,
    reason: String,
    rounds: usize,
    /// The one in force, which the SQL may have set.
    tolerance: Option<String>,
    row_count: usize,
    strata: Vec<StratumReport>,
    /// For each column, whether it was allowed to be an estimate.
    estimable: Vec<bool>,
    /// For each column, whether its numbers are shown with their thousands set apart.
    amounts: Vec<bool>,
    /// For each of the first rows, then each column: how to show the cell, if it is an estimate.
    margins: Vec<Vec<Option<Margin>>>,
}

impl Reply {
    pub fn explained(explanation: ciss::Explanation, tolerance: Option<Tolerance>) -> Self {
        let ciss::Explanation { sampled, reason, rounds, strata, answer, .. } = explanation;
        let margins_in = |row: usize| answer.columns.iter().map(|column| column.margin(row)).collect();
        let explanation = Explanation {
            sampled,
            reason,
            rounds,
            tolerance: tolerance.map(|tolerance| tolerance.to_string()),
            row_count: answer.row_count(),
            strata,
            estimable: answer.columns.iter().map(|column| answer.estimates_allowed && column.estimable).collect(),
            amounts: answer.columns.iter().map(AnswerColumn::holds_amounts).collect(),
            margins: (0..answer.row_count().min(ROWS_WITH_MARGINS)).map(margins_in).collect(),
        };
        Self { answer, explanation: Some(explanation) }
    }

    pub fn plain(answer: Answer) -> Self {
        Self { answer, explanation: None }
    }

    pub fn encode(&self, limit: usize) -> Result<Vec<u8>, Refusal> {
        let mut json = Encoded { bytes: Vec::with_capacity(1024), limit };
        match serde_json::to_writer(&mut json, self) {
            Ok(()) => Ok(json.bytes),
            Err(error) if error.is_io() => Err(too_long(limit)),
            Err(error) => Err(Refusal::internal(error)),
        }
    }

    /// The rows alone, as an Arrow stream.
    pub fn encode_rows(&self, limit: usize) -> Result<Vec<u8>, Refusal> {
        let rows = self.answer.to_arrow()?;
        let mut arrow = Encoded { bytes: Vec::with_capacity(1024), limit };
        match super::rows::write_arrow(&rows, &mut arrow) {
            Ok(()) => Ok(arrow.bytes),
            Err(ArrowError::IoError(..)) => Err(too_long(limit)),
            Err(error) => Err(Refusal::internal(error)),
        }
    }
}

fn too_long(limit: usize) -> Refusal {
    Refusal::new(Code::TooLarge, format!("the answer is longer than {limit} bytes; add a LIMIT"))
}

struct Encoded {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for Encoded {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + more.len() > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(more)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
