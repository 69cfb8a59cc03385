//! An answer as JSON, within a size.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use ciss::{Answer, StratumReport};
use serde::Serialize;
use tokio::sync::OwnedSemaphorePermit;

use crate::refusal::{Code, Refusal};

#[derive(Serialize)]
pub(super) struct Reply {
    #[serde(flatten)]
    pub answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<Explanation>,
}

#[derive(Serialize)]
struct Explanation {
    sampled: bool,
    reason: String,
    rounds: usize,
    strata: Vec<StratumReport>,
    estimable: Vec<bool>,
}

impl From<ciss::Explanation> for Reply {
    fn from(ciss::Explanation { sampled, reason, rounds, strata, answer, .. }: ciss::Explanation) -> Self {
        let estimable = answer.columns.iter().map(|column| answer.estimates_allowed && column.estimable).collect();
        Self { answer, explanation: Some(Explanation { sampled, reason, rounds, strata, estimable }) }
    }
}

impl Reply {
    pub fn plain(answer: Answer) -> Self {
        Self { answer, explanation: None }
    }

    /// The bytes hold `ticket`, so that the query counts as in flight until they have been sent.
    pub fn encode(&self, limit: usize, ticket: Arc<OwnedSemaphorePermit>) -> Result<Bytes, Refusal> {
        let mut json = Encoded { bytes: Vec::with_capacity(1024), limit, _ticket: ticket };
        match serde_json::to_writer(&mut json, self) {
            Ok(()) => Ok(Bytes::from_owner(json)),
            Err(error) if error.is_io() => {
                Err(Refusal::new(Code::TooLarge, format!("the answer is longer than {limit} bytes; add a LIMIT")))
            }
            Err(error) => Err(Refusal::internal(error)),
        }
    }
}

struct Encoded {
    bytes: Vec<u8>,
    limit: usize,
    _ticket: Arc<OwnedSemaphorePermit>,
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

impl AsRef<[u8]> for Encoded {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
