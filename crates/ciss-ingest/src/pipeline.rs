//! Runs jobs on worker threads and hands their results back in order.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex,
        mpsc::{Receiver, SyncSender, sync_channel},
    },
    thread,
};

use crate::error::{IngestError, Result};

/// More threads than this outrun whatever consumes the batches, and only use memory.
const MAX_THREADS: usize = 8;
/// How many results a job may hold ready.
const AHEAD: usize = 2;

/// A sendable stream of results.
pub(crate) type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;
/// Work for one thread, which yields its results as they are asked for.
pub(crate) type Job<T> = Box<dyn FnOnce() -> Result<Stream<T>> + Send>;

/// The same jobs, each of which now hands its results to `work` on its own thread.
pub(crate) fn flat_map<A: 'static, B: Send + 'static, I>(
    jobs: Stream<Job<A>>,
    work: impl Fn(A) -> I + Send + Sync + 'static,
) -> Stream<Job<B>>
where
    I: Iterator<Item = Result<B>> + Send + 'static,
{
    let work = Arc::new(work);
    Box::new(jobs.map(move |job| {
        let job = job?;
        let work = work.clone();
        let outputs = move |input: Result<A>| match input {
            Ok(input) => Box::new(work(input)) as Stream<B>,
            Err(error) => Box::new(std::iter::once(Err(error))),
        };
        Ok(Box::new(move || Ok(Box::new(job()?.flat_map(outputs)) as Stream<B>)) as Job<B>)
    }))
}

/// The results of `jobs`, in order. The workers keep a few results ahead, and stop once the stream is dropped.
pub(crate) fn in_order<T: Send + 'static>(jobs: Stream<Job<T>>) -> Stream<T> {
    let threads = thread::available_parallelism().map_or(1, |n| n.get().min(MAX_THREADS));
    let (order, outputs) = sync_channel(threads);
    let queue = Arc::new(Mutex::new(Queue { jobs: jobs.fuse(), order }));
    for _ in 0..threads {
        let queue = queue.clone();
        if let Err(cause) = thread::Builder::new().name("ciss-read".into()).spawn(move || work(&queue)) {
            return Box::new(std::iter::once(Err(IngestError::io("the input on a new thread", cause))));
        }
    }
    Box::new(outputs.into_iter().flatten())
}

/// Calls `work`, turning a panic into an error. Decoders may panic on damaged files, and a thread that died
/// must not pass for the end of the data.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(IngestError::Decoder(text.unwrap_or("no reason given").to_owned()))
    })
}

struct Queue<T> {
    jobs: std::iter::Fuse<Stream<Job<T>>>,
    order: SyncSender<Receiver<Result<T>>>,
}

fn work<T>(queue: &Mutex<Queue<T>>) {
    loop {
        let (results, output) = sync_channel(AHEAD);
        let job = {
            let Ok(mut queue) = queue.lock() else { return };
            let Some(job) = guarded(|| queue.jobs.next().transpose()).transpose() else { return };
            if queue.order.send(output).is_err() {
                return;
            }
            job
        };
        let outcome = guarded(|| {
            for result in job?()? {
                if results.send(Ok(result?)).is_err() {
                    break;
                }
            }
            Ok(())
        });
        if let Err(error) = outcome {
            // Nobody may be listening any more, and then nobody needs to know.
            let _ = results.send(Err(error));
            return;
        }
    }
}
