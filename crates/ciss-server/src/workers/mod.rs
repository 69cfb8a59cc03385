//! Processes for the queries whose memory and time have no known bound. A thread cannot be killed, and they can.

pub(crate) mod messages;
mod process;

use std::collections::HashMap;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ciss::CancelToken;

use self::messages::Report;
use self::process::Process;
use crate::WorkerCommand;
use crate::refusal::{Code, Refusal};
use crate::work::{Order, Outcome, Work};

/// How often a busy worker's memory and time are looked at.
const WATCH_EVERY: Duration = Duration::from_millis(5);
/// How long a worker that should stop gets to give its estimate.
const LAST_WORD: Duration = Duration::from_millis(400);
/// What a worker may hold without its counting, for its code, its tables and the batches on their way.
const FREE_BYTES: usize = 128 << 20;

pub(crate) struct Workers {
    command: WorkerCommand,
    /// What all the busy workers may hold between them.
    memory: usize,
    most_idle: usize,
    idle: Mutex<Vec<Process>>,
    /// What each busy worker was last seen to hold, by its process number.
    held: Mutex<HashMap<u32, usize>>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workers {
    pub fn new(command: WorkerCommand, settings: &ciss::Settings) -> Self {
        let most_idle = settings.threads + 1;
        Self { command, memory: settings.memory, most_idle, idle: Mutex::default(), held: Mutex::default() }
    }

    /// Has a worker evaluate a query. It is killed if it takes too much memory, or does not stop when it should.
    pub fn run(
        &self,
        work: &impl Work,
        cancel: &CancelToken,
        time_limit: Option<Duration>,
        send_round: &mut dyn FnMut(Vec<u8>),
    ) -> Outcome {
        let order = match work.order() {
            Ok(order) => order,
            Err(error) => return Outcome::Refused(Refusal::internal(error)),
        };
        let mut process = match self.idle_or_new() {
            Ok(process) => process,
            Err(error) => return Outcome::Refused(Refusal::internal(format!("cannot start a worker: {error}"))),
        };
        process.order(&order);
        let outcome = self.watch(&mut process, cancel, time_limit, send_round);
        let id = process.id();
        self.keep_if_at_rest(process, &outcome);
        locked(&self.held).remove(&id);
        outcome
    }

    fn idle_or_new(&self) -> std::io::Result<Process> {
        loop {
            let idle = locked(&self.idle).pop();
            let Some(mut process) = idle else { return Process::start(&self.command) };
            if process.is_alive() {
                return Ok(process);
            }
        }
    }

    fn watch(
        &self,
        process: &mut Process,
        cancel: &CancelToken,
        time_limit: Option<Duration>,
        send_round: &mut dyn FnMut(Vec<u8>),
    ) -> Outcome {
        let started = Instant::now();
        let mut told_to_stop = None;
        loop {
            match process.report(WATCH_EVERY) {
                Ok((Report::Round { .. }, json)) => send_round(json),
                Ok((Report::Answer { rows_read, was_cancelled, .. }, bytes)) => {
                    return Outcome::Answer { bytes, rows_read, was_cancelled };
                }
                Ok((Report::Failed { .. }, bytes)) => return Outcome::Failed(bytes),
                Ok((Report::Cancelled, _)) => return Outcome::Cancelled,
                Ok((Report::Refused(refusal), _)) => return Outcome::Refused(refusal),
                Err(RecvTimeoutError::Disconnected) => return Outcome::Refused(refusal_for_end_of(process)),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.must_give_way(process) {
                return Outcome::Refused(out_of_memory());
            }
            // The worker keeps its own time limit, unless it is stuck in one step.
            let is_overdue = time_limit.is_some_and(|limit| started.elapsed().saturating_sub(LAST_WORD) > limit);
            match told_to_stop {
                None if cancel.is_cancelled() || is_overdue => {
                    process.order(&Order::Cancel);
                    told_to_stop = Some(Instant::now());
                }
                Some(told) if told.elapsed() > LAST_WORD => return Outcome::Cancelled,
                _ => {}
            }
        }
    }

    /// Whether the busy workers hold too much between them, and this one holds the most.
    fn must_give_way(&self, process: &Process) -> bool {
        let own = process.own_bytes().unwrap_or(0).saturating_sub(FREE_BYTES);
        let mut held = locked(&self.held);
        held.insert(process.id(), own);
        held.values().sum::<usize>() > self.memory && held.values().all(|&other| other <= own)
    }

    /// A query that failed or was stopped may have left threads at work, and a large one keeps its memory.
    fn keep_if_at_rest(&self, process: Process, outcome: &Outcome) {
        let ended_by_itself = matches!(outcome, Outcome::Answer { was_cancelled: false, .. });
        if ended_by_itself && process.own_bytes().is_none_or(|bytes| bytes <= 2 * FREE_BYTES) {
            let mut idle = locked(&self.idle);
            if idle.len() < self.most_idle {
                idle.push(process);
            }
        }
    }
}

fn out_of_memory() -> Refusal {
    Refusal::new(Code::TooLarge, "the query needs more memory than it is allowed")
}

/// A process that is refused memory, on its heap or its stack, ends without a status of its own choosing.
fn refusal_for_end_of(process: &mut Process) -> Refusal {
    match process.ending() {
        Ok(status) if status.code().is_none_or(|code| code < 0) => {
            tracing::warn!(%status, "a worker was ended by its query");
            out_of_memory()
        }
        ending => Refusal::internal(format!("a worker ended: {ending:?}")),
    }
}
