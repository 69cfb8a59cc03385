//! Makes batches on several threads and yields them in order.

use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::thread;

use arrow::array::RecordBatch;

const BATCH_ROWS: u64 = 1 << 16;
/// No consumer keeps up with more, and each worker holds up to three batches.
const MAX_WORKERS: u64 = 8;

/// Calls `make` on each batch's range of `0..rows`. The workers end when the iterator is dropped.
pub(crate) fn batches_in_order(
    rows: u64,
    make: impl Fn(Range<u64>) -> RecordBatch + Send + Sync + 'static,
) -> impl Iterator<Item = RecordBatch> + Send + 'static {
    let batches = rows.div_ceil(BATCH_ROWS);
    let workers = thread::available_parallelism().map_or(1, |cores| cores.get() as u64).min(MAX_WORKERS).min(batches);
    let make = Arc::new(make);
    let queues: Vec<_> = (0..workers)
        .map(|worker| {
            let (sender, queue) = mpsc::sync_channel(2);
            let make = Arc::clone(&make);
            thread::spawn(move || {
                for batch in (worker..batches).step_by(workers as usize) {
                    let start = batch * BATCH_ROWS;
                    if sender.send(make(start..start.saturating_add(BATCH_ROWS).min(rows))).is_err() {
                        break;
                    }
                }
            });
            queue
        })
        .collect();
    // Ending quietly on a dead worker would pass off a short ledger as whole.
    (0..batches).map(move |batch| queues[(batch % workers) as usize].recv().expect("a generator thread panicked"))
}
