//! Keeping short queries from waiting behind long ones.
//!
//! Nothing says in advance how long a query will take, so each starts in the first lane and moves on when it outstays
//! it. If the next lane is full the query is stopped, waits there, and starts again: it loses only the little time
//! that the earlier lanes allow.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ciss::CancelToken;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

use crate::refusal::{Code, Refusal};

/// How long a query may run in each lane but the last. The second is brief too, so that a short query that a busy
/// machine held up finds no long queue there.
const STAYS: [Duration; 3] = [Duration::from_millis(25), Duration::from_millis(100), Duration::from_millis(750)];
/// How long past the deadline a cancelled query gets to give its estimate.
const LAST_WORD: Duration = Duration::from_secs(1);

pub(crate) struct Lanes {
    most_in_flight: usize,
    tickets: Arc<Semaphore>,
    lanes: [Arc<Semaphore>; STAYS.len() + 1],
}

/// How one run of a query ended.
pub(crate) enum Attempt<T> {
    Finished(T),
    /// It was cancelled, and this is its result if `give_up_at` comes before another run has finished.
    Stopped {
        result: T,
        progress: u64,
        give_up_at: Instant,
    },
}

impl Lanes {
    pub fn new(threads: usize, most_in_flight: usize) -> Self {
        let threads = threads.max(1);
        let most_in_flight = most_in_flight.min(Semaphore::MAX_PERMITS);
        let places = |count| Arc::new(Semaphore::new(count));
        Self {
            most_in_flight,
            tickets: places(most_in_flight),
            lanes: [2 * threads + 2, 2 * threads, threads, threads].map(places),
        }
    }

    pub fn in_flight(&self) -> usize {
        self.most_in_flight - self.tickets.available_permits()
    }

    /// The right to be in flight.
    pub(crate) fn admit(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.tickets.clone().try_acquire_owned().map_err(|_| {
            Refusal::new(Code::Busy, format!("{} queries are in flight; try again shortly", self.most_in_flight))
        })
    }

    /// Runs `attempt` on a blocking thread until it finishes or time is up. Dropping the future cancels it.
    ///
    /// The result is `None` if no attempt ended in time.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        mut deadline: Instant,
        attempt: impl Fn(CancelToken) -> Attempt<T> + Clone + Send + 'static,
    ) -> Result<Option<T>, Refusal> {
        let mut lane = 0;
        let mut best = None;
        let mut best_progress = 0;
        while Instant::now() < deadline {
            let Ok(Ok(place)) = timeout_at(deadline, self.lanes[lane].clone().acquire_owned()).await else { break };
            let place = Arc::new(Mutex::new(place));
            let cancel = CancelToken::default();
            let stop = cancel.cancel_on_drop();
            let attempt = attempt.clone();
            let held = place.clone();
            let mut running = spawn_blocking(move || {
                // The place stays taken for as long as the thread works, even if the client has left.
                let _held = held;
                attempt(cancel)
            });
            let ended = loop {
                let stay_ends = STAYS.get(lane).map(|&stay| Instant::now() + stay).filter(|&end| end < deadline);
                if let Ok(ended) = timeout_at(stay_ends.unwrap_or(deadline), &mut running).await {
                    break Ok(ended);
                }
                if stay_ends.is_some() {
                    lane += 1;
                    if let Ok(next) = self.lanes[lane].clone().try_acquire_owned() {
                        *place.lock().unwrap_or_else(PoisonError::into_inner) = next;
                        continue;
                    }
                }
                drop(stop);
                break timeout_at(deadline + LAST_WORD, running).await;
            };
            let Ok(ended) = ended else { break };
            match ended.map_err(Refusal::internal)? {
                Attempt::Finished(result) => return Ok(Some(result)),
                Attempt::Stopped { result, progress, give_up_at } => {
                    deadline = deadline.min(give_up_at);
                    if progress >= best_progress {
                        best = Some(result);
                        best_progress = progress;
                    }
                }
            }
        }
        Ok(best)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[derive(Default)]
    struct Slow {
        starts: AtomicUsize,
        running: AtomicUsize,
        may_finish: AtomicBool,
    }

    /// Runs until it is cancelled or may finish, and says which.
    async fn run_slow(lanes: Arc<Lanes>, slow: Arc<Slow>, time: Duration) -> Option<&'static str> {
        let deadline = Instant::now() + time;
        let attempt = move |cancel: CancelToken| {
            slow.starts.fetch_add(1, SeqCst);
            slow.running.fetch_add(1, SeqCst);
            while !cancel.is_cancelled() && !slow.may_finish.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(1));
            }
            slow.running.fetch_sub(1, SeqCst);
            match cancel.is_cancelled() {
                true => Attempt::Stopped { result: "stopped", progress: 0, give_up_at: deadline },
                false => Attempt::Finished("finished"),
            }
        };
        lanes.run(deadline, attempt).await.unwrap()
    }

    async fn until(condition: impl Fn() -> bool) {
        let wait = async {
            while !condition() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
    }

    const LONG: Duration = Duration::from_secs(600);

    #[tokio::test]
    async fn a_short_query_passes_more_long_ones_than_there_are_places_and_they_all_finish() {
        let (lanes, slow) = (Arc::new(Lanes::new(1, 100)), Arc::<Slow>::default());
        let long: Vec<_> = (0..12).map(|_| tokio::spawn(run_slow(lanes.clone(), slow.clone(), LONG))).collect();
        until(|| slow.starts.load(SeqCst) > 12).await;
        let short = lanes.run(Instant::now() + Duration::from_secs(60), |_| Attempt::Finished(7)).await;
        assert_eq!(short.unwrap(), Some(7));
        assert!(long.iter().all(|query| !query.is_finished()));
        slow.may_finish.store(true, SeqCst);
        for query in long {
            assert_eq!(query.await.unwrap(), Some("finished"));
        }
    }

    #[tokio::test]
    async fn a_query_on_its_own_is_never_restarted_and_stops_at_its_deadline() {
        let slow = Arc::<Slow>::default();
        let result = run_slow(Arc::new(Lanes::new(1, 1)), slow.clone(), Duration::from_secs(1)).await;
        assert_eq!((result, slow.starts.load(SeqCst)), (Some("stopped"), 1));
    }

    #[tokio::test]
    async fn dropping_a_query_stops_its_thread() {
        let slow = Arc::<Slow>::default();
        let query = tokio::spawn(run_slow(Arc::new(Lanes::new(1, 1)), slow.clone(), LONG));
        until(|| slow.running.load(SeqCst) == 1).await;
        query.abort();
        until(|| slow.running.load(SeqCst) == 0).await;
    }
}
