//! Running one query, in the server or in a worker.

use ciss::{CancelToken, Database, Error, QueryOptions, Rounds, Stop};
use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;

use super::reply::Reply;
use super::request::QueryRequest;
use crate::work::{Order, Outcome, RoundSender, Trial, Work};

/// A query, with the limits of its answer.
#[derive(Serialize, Deserialize)]
pub(crate) struct Evaluation {
    pub(super) request: QueryRequest,
    pub(super) max_rows: usize,
    pub(super) max_bytes: usize,
    /// Whether the client wants every round.
    pub(super) is_watched: bool,
    /// Whether it wants only the rows, as an Arrow stream in place of JSON.
    pub(super) as_arrow: bool,
}

impl Work for Evaluation {
    fn try_with(
        &self,
        database: &Database,
        cancel: CancelToken,
        bounded_only: bool,
        send_round: RoundSender<'_>,
    ) -> Trial {
        let options = QueryOptions { cancel, max_rows: self.max_rows, bounded_only, ..self.request.accuracy.options() };
        let rounds =
            self.request.parameters().and_then(|values| database.rounds_with(&self.request.sql, &values, &options));
        let time_limit = rounds.as_ref().map_or(options.time_limit, |rounds| rounds.options().time_limit);
        let outcome = match rounds.and_then(|rounds| self.read(rounds, send_round)) {
            Ok(reply) => self.answer(reply),
            Err(Error::Unbounded { time_limit }) => return Trial { outcome: None, time_limit },
            Err(Error::Cancelled) => Outcome::Cancelled,
            Err(error) => Outcome::Refused(error.into()),
        };
        Trial { outcome: Some(outcome), time_limit }
    }

    fn order(&self) -> serde_json::Result<Order> {
        to_raw_value(self).map(Order::Evaluate)
    }
}

impl Evaluation {
    fn read(&self, mut rounds: Rounds, send_round: RoundSender<'_>) -> ciss::Result<Reply> {
        if !self.is_watched && !self.request.explain {
            return rounds.finish().map(Reply::plain);
        }
        while let Some(answer) = rounds.next().transpose()? {
            if !self.is_watched && answer.stop.is_none() {
                continue;
            }
            let reply = match self.request.explain {
                true => Reply::explained(rounds.explain(answer)?, rounds.options().tolerance),
                false => Reply::plain(answer),
            };
            if reply.answer.stop.is_some() {
                return Ok(reply);
            }
            // A round that is too long is passed over. Only the last answer is refused for that.
            if let Ok(json) = reply.encode(self.max_bytes) {
                send_round(json);
            }
        }
        Err(Error::Internal("the query ended without an answer".into()))
    }

    fn answer(&self, mut reply: Reply) -> Outcome {
        let was_cancelled = reply.answer.stop == Some(Stop::Cancelled);
        if was_cancelled {
            // A client gets this only if its time runs out before a later attempt does better.
            reply.answer.stop = Some(Stop::TimeLimit);
        }
        let encoded = if self.as_arrow { reply.encode_rows(self.max_bytes) } else { reply.encode(self.max_bytes) };
        match encoded {
            Ok(bytes) => Outcome::Answer { bytes, rows_read: reply.answer.rows_read, was_cancelled },
            Err(refusal) => Outcome::Refused(refusal),
        }
    }
}
