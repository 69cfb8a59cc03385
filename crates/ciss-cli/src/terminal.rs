//! Standard error and Ctrl-C.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use ciss::{CancelToken, Control, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::show::printable;

/// How the command writes the options that a message points to.
pub const FLAGS: ciss::Speller = |hint| hint.as_flag();

/// Writes one line to standard error.
pub fn complain(kind: &str, message: &dyn Display) {
    let message = ciss::spell_hints(&message.to_string(), FLAGS);
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(&message));
}

/// Writes a line for each warning.
pub fn warn(warnings: &[String]) {
    for warning in warnings {
        complain("warning", warning);
    }
}

/// A new token that the next Ctrl-C cancels. A second Ctrl-C ends the process.
pub fn on_interrupt() -> CancelToken {
    static CURRENT: OnceLock<Arc<Mutex<CancelToken>>> = OnceLock::new();
    let current = CURRENT.get_or_init(|| {
        let current = Arc::<Mutex<CancelToken>>::default();
        let watched = current.clone();
        // Without a handler, Ctrl-C simply ends the process.
        let _ = ctrlc::set_handler(move || {
            let token = watched.lock().unwrap_or_else(PoisonError::into_inner);
            if token.is_cancelled() {
                std::process::exit(130);
            }
            token.cancel();
        });
        current
    });
    let token = CancelToken::default();
    current.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&token);
    token
}

/// A line on standard error that shows only on a terminal, and goes when it is dropped.
pub fn status_line() -> ProgressBar {
    let bar = ProgressBar::no_length().with_style(style("{spinner} {wide_msg}")).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

/// A progress bar and Ctrl-C for one long call. The bar goes when this is dropped.
pub fn control() -> Control {
    let bar = status_line();
    let show = move |Progress { stage, rows, total }| {
        if bar.message() != stage {
            bar.set_style(style(match total {
                Some(_) => "{msg} {wide_bar} {human_pos}/{human_len} rows, {eta} left",
                None if rows > 0 => "{spinner} {msg}: {human_pos} rows",
                None => "{spinner} {msg}",
            }));
            bar.set_message(stage);
            bar.set_length(total.unwrap_or(0));
            bar.reset();
        }
        bar.set_position(rows);
    };
    Control { cancel: on_interrupt(), progress: Some(Arc::new(show)) }
}
