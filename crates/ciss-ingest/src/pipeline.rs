//! Runs jobs on a pool's threads and hands their results back in order.

use std::{
    iter::{from_fn, once, once_with},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use ciss_threads::Pool;

use crate::error::{IngestError, Result};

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
            Err(error) => Box::new(once(Err(error))),
        };
        Ok(Box::new(move || Ok(Box::new(job()?.flat_map(outputs)) as Stream<B>)) as Job<B>)
    }))
}

/// The results of `jobs`, in order. The jobs themselves are cut from the input on the pool too.
pub(crate) fn in_order<T: Send + 'static>(pool: &Pool, jobs: Stream<Job<T>>) -> Stream<T> {
    let results = |job: Result<Job<T>>| {
        let started = once_with(|| job?()).flat_map(|stream| stream.unwrap_or_else(|error| Box::new(once(Err(error)))));
        until_error(Box::new(started))
    };
    Box::new(pool.flatten(pool.flatten(once(until_error(jobs))).map(results)))
}

/// A stream that ends with its first error or panic.
fn until_error<T: 'static>(stream: Stream<T>) -> Stream<T> {
    let mut stream = Some(stream);
    Box::new(from_fn(move || {
        let mut rest = stream.take()?;
        let next = guarded(|| rest.next().transpose()).transpose()?;
        if next.is_ok() {
            stream = Some(rest);
        }
        Some(next)
    }))
}

/// Calls `work`, turning a panic into an error. Decoders may panic on damaged files, and a thread that died
/// must not pass for the end of the data.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(IngestError::Decoder(text.unwrap_or("no reason given").to_owned()))
    })
}
