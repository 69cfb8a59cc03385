//! Calls that let other Python threads run, and that Ctrl-C stops.
//!
//! Python runs signal handlers only when its main thread asks. Handing each call to another thread would leave the
//! main one free to ask, but costs more than a small query takes. So the calling thread asks from inside the call.

use std::cell::Cell;
use std::time::{Duration, Instant};

use ciss::{CancelToken, Control};
use pyo3::prelude::*;

use crate::errors::exception;

/// Asking needs the GIL, which a busy Python thread gives up only after 5 ms.
const ASK_EVERY: Duration = Duration::from_millis(50);

thread_local! {
    /// When this thread next asks, if it is inside a call from Python.
    static NEXT_ASK: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What a signal handler raised.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

fn handler_raised() -> bool {
    if NEXT_ASK.get().is_none_or(|next| Instant::now() < next) {
        return false;
    }
    let raised = Python::try_attach(|py| py.check_signals()).and_then(Result::err);
    let stop = raised.is_some();
    NEXT_ASK.set(if stop { None } else { Some(Instant::now() + ASK_EVERY) });
    RAISED.set(raised);
    stop
}

/// A token that is cancelled when a signal handler raises during [`interruptible`].
pub fn token() -> CancelToken {
    CancelToken::probing(handler_raised)
}

/// The same for a load or other change.
pub fn control() -> Control {
    Control { cancel: token(), ..Control::default() }
}

/// Does `work` without the GIL. If a handler's exception stopped it, that is raised whatever the outcome.
pub fn interruptible<T: Send>(py: Python<'_>, work: impl FnOnce() -> ciss::Result<T> + Send) -> PyResult<T> {
    // A load's source may be Python code that itself calls CISS.
    let outer = NEXT_ASK.replace(Some(Instant::now() + ASK_EVERY));
    let outcome = py.detach(work);
    NEXT_ASK.set(outer);
    match RAISED.take() {
        Some(raised) => Err(raised),
        None => outcome.map_err(exception),
    }
}
