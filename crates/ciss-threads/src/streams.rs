//! Iterators that are worked out ahead.

use crate::{Pool, Queue};

/// How many items a job takes from its stream before it gives up its thread.
const BURST: usize = 3;

/// Some items of a stream, and the stream if it may have more.
struct Burst<S: Iterator> {
    items: Vec<S::Item>,
    rest: Option<S>,
}

impl<S: Iterator> Burst<S> {
    fn of(mut stream: S) -> Self {
        let items: Vec<_> = stream.by_ref().take(BURST).collect();
        Self { rest: (items.len() == BURST).then_some(stream), items }
    }
}

impl Pool {
    /// The items of each stream in turn. The pool works a few items ahead in the next few streams.
    pub fn flatten<I, S>(&self, streams: I) -> impl Iterator<Item = S::Item> + Send + use<I, S>
    where
        I: Iterator<Item = S> + Send,
        S: Iterator<Item: Send + 'static> + Send + 'static,
    {
        let mut streams = streams.fuse();
        let mut queue = Queue::new(self);
        let window = self.threads + 1;
        let bursts = std::iter::from_fn(move || {
            for stream in streams.by_ref().take(window - queue.len()) {
                queue.push(move || Burst::of(stream));
            }
            let Burst { items, rest } = queue.pop()?;
            if let Some(stream) = rest {
                queue.push_first(move || Burst::of(stream));
            }
            Some(items)
        });
        bursts.flatten()
    }
}

#[cfg(test)]
mod tests {
    use std::iter::{once, once_with};
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn stages_share_a_pool_of_any_size_and_keep_their_order() {
        let streams = || (0..40).map(|length| 0..length % 9);
        for threads in [1, 2, 7] {
            let pool = Pool::new(threads);
            let read = pool.flatten(pool.flatten(once(streams())));
            let doubled = pool.flatten(read.map(|item| once_with(move || 2 * item)));
            assert!(doubled.eq(streams().flatten().map(|item| 2 * item)));
        }
    }

    #[test]
    fn endless_streams_are_read_only_a_little_ahead() {
        let made = Arc::new(AtomicUsize::new(0));
        let counter = made.clone();
        let endless = std::iter::repeat_with(move || counter.fetch_add(1, Ordering::Relaxed));
        assert_eq!(Pool::new(2).flatten(std::iter::repeat(endless)).take(100).count(), 100);
        assert!(made.load(Ordering::Relaxed) <= 100 + 4 * BURST);
    }

    #[test]
    #[should_panic = "no second item"]
    fn a_panic_does_not_pass_for_the_end() {
        Pool::new(2).flatten(once((0..2).inspect(|&item| assert!(item == 0, "no second item")))).for_each(drop);
    }
}
