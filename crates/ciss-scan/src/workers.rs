//! Reading rounds of rows, on the calling thread or on several.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use ciss_block_store::{BLOCK_ROWS, Run};
use crossbeam::channel::{Sender, unbounded};

use crate::block::{self, Scratch};
use crate::{Partial, Result, Scan, ScanError};

/// Fewer rows than this are read before another thread would wake.
const LEAST_SHARED_ROWS: usize = 1 << 17;
/// The rows that are fetched ahead, and whose results are held, at one time.
const WAVE_ROWS: usize = 1 << 25;
/// The same when nearly every row may give a result of its own.
const CROWDED_WAVE_ROWS: usize = 1 << 21;

/// Tells a scan when to stop.
#[derive(Debug, Clone, Default)]
pub struct Interrupt {
    /// Set by another thread to stop it.
    pub cancelled: Arc<AtomicBool>,
    /// When its time is up.
    pub deadline: Option<Instant>,
}

impl Interrupt {
    /// Whether it should stop now.
    pub fn is_due(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed) || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// Rows of one stratum to read.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The stratum.
    pub stratum: usize,
    /// The rows.
    pub runs: Vec<Run>,
    /// Which of the request's sums to work out.
    pub wanted: Vec<bool>,
}

impl Reading {
    /// How many rows.
    pub fn rows(&self) -> usize {
        self.runs.iter().map(|run| run.rows.len()).sum()
    }

    /// Splits it at block boundaries into readings of about `rows` rows.
    fn split(self, rows: usize, into: &mut Vec<Self>) {
        if self.rows() <= rows {
            return into.extend(Some(self).filter(|reading| !reading.runs.is_empty()));
        }
        let mut room = 0;
        for mut run in self.runs {
            while !run.rows.is_empty() {
                if room == 0 {
                    into.push(Self { stratum: self.stratum, runs: Vec::new(), wanted: self.wanted.clone() });
                    room = rows;
                }
                let end = run.rows.end.min((run.rows.start + room).next_multiple_of(BLOCK_ROWS));
                room = room.saturating_sub(end - run.rows.start);
                into.last_mut()
                    .into_iter()
                    .for_each(|part| part.runs.push(Run { rows: run.rows.start..end, ..run.clone() }));
                run.rows.start = end;
            }
        }
    }
}

/// Threads that help with large rounds. They start on first use, and end when this is dropped.
#[derive(Debug)]
pub struct Workers {
    helpers: usize,
    waves: OnceLock<Sender<Arc<Wave>>>,
}

struct Wave {
    scan: Arc<Scan>,
    tasks: Vec<Reading>,
    sampling: bool,
    interrupt: Interrupt,
    next: AtomicUsize,
    results: Sender<(usize, Result<Partial>)>,
    scratch: Arc<Mutex<Vec<Scratch>>>,
}

impl Wave {
    /// Takes tasks until none is left.
    fn work(&self) {
        let spare = || self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        let mut scratch = spare().pop().unwrap_or_default();
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = self.tasks.get(index) else { break };
            let read =
                AssertUnwindSafe(|| block::read(&self.scan, &mut scratch, &task.runs, &task.wanted, self.sampling));
            let result = match self.interrupt.is_due() {
                true => Err(ScanError::Interrupted),
                false => catch_unwind(read).unwrap_or_else(|_| Err(ScanError::Internal("a scan failed".into()))),
            };
            let failed = result.is_err();
            let _ = self.results.send((index, result.map(|partial| Partial { stratum: task.stratum, ..partial })));
            if failed {
                return self.next.store(self.tasks.len(), Ordering::Relaxed);
            }
        }
        spare().push(scratch);
    }
}

impl Workers {
    /// Workers that let a round use `threads` threads, the caller's included.
    pub fn new(threads: usize) -> Self {
        Self { helpers: threads.saturating_sub(1), waves: OnceLock::new() }
    }

    /// Reads rows, and hands over what they held in an order that does not depend on the threads.
    ///
    /// With `sampling`, tallies also have what [`Scan::term_sums`] needs.
    pub fn read(
        &self,
        scan: &Arc<Scan>,
        readings: Vec<Reading>,
        sampling: bool,
        interrupt: &Interrupt,
        mut found: impl FnMut(Partial) -> Result<()>,
    ) -> Result<()> {
        let rows: usize = readings.iter().map(Reading::rows).sum();
        let task_rows = (rows / 32).clamp(1 << 14, 1 << 18);
        let mut tasks = Vec::with_capacity(readings.len());
        readings.into_iter().for_each(|reading| reading.split(task_rows, &mut tasks));

        let crowded = scan.groups.dense_count().is_none_or(|groups| groups > 1 << 14);
        let wave_rows = if crowded { CROWDED_WAVE_ROWS / scan.request().sums.len().max(1) } else { WAVE_ROWS };
        let (mut tasks, scratch) = (tasks.into_iter().peekable(), Arc::default());
        while tasks.peek().is_some() {
            let (mut wave_tasks, mut rows) = (Vec::with_capacity(tasks.len().min(256)), 0);
            while let Some(task) = tasks.next_if(|_| rows < wave_rows) {
                rows += task.rows();
                wave_tasks.push(task);
            }
            scan.table().prefetch(wave_tasks.iter().flat_map(|task| &task.runs), &scan.columns)?;
            let (results, arrivals) = unbounded();
            let (scan, interrupt, scratch) = (scan.clone(), interrupt.clone(), Arc::clone(&scratch));
            let wave =
                Arc::new(Wave { scan, tasks: wave_tasks, sampling, interrupt, next: 0.into(), results, scratch });
            for _ in 0..self.helpers.min(rows / LEAST_SHARED_ROWS) {
                let _ = self.waves.get_or_init(|| self.start()).send(wave.clone());
            }
            // The caller works too, so a short query never waits for helpers that a long one keeps busy.
            wave.work();
            let mut partials: Vec<Option<Partial>> = wave.tasks.iter().map(|_| None).collect();
            for (index, result) in arrivals.iter().take(partials.len()) {
                partials[index] = Some(result?);
            }
            partials.into_iter().flatten().try_for_each(&mut found)?;
        }
        Ok(())
    }

    fn start(&self) -> Sender<Arc<Wave>> {
        let (waves, queue) = unbounded::<Arc<Wave>>();
        for _ in 0..self.helpers {
            let queue = queue.clone();
            // Without the thread, callers simply do all the work.
            let _ = std::thread::Builder::new()
                .name("ciss-scan".into())
                .stack_size(32 << 20)
                .spawn(move || queue.iter().for_each(|wave| wave.work()));
        }
        waves
    }
}
