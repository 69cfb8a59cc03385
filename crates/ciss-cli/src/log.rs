//! The service's log: lines of JSON on standard error.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

use crate::Outcome;

/// Lines past this many are dropped, so that a reader that stalls cannot stall the service.
const BACKLOG: usize = 1 << 14;
/// The pause between writes, which spares each request the waking of a thread.
const PAUSE: Duration = Duration::from_millis(20);

/// Dropping this gives the last lines a moment to be written.
pub struct Log;

struct Lines(SyncSender<Vec<u8>>);

impl Log {
    pub fn start(level: LevelFilter) -> Outcome<Self> {
        let (sender, lines) = sync_channel::<Vec<u8>>(BACKLOG);
        thread::Builder::new().name("ciss-log".into()).spawn(move || {
            while let Ok(mut text) = lines.recv() {
                text.extend(lines.try_iter().take(BACKLOG).flatten());
                let _ = io::stderr().write_all(&text);
                thread::sleep(PAUSE);
            }
        })?;
        let format = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
        format.with_max_level(level).with_writer(Arc::new(Lines(sender))).try_init()?;
        Ok(Self)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        thread::sleep(3 * PAUSE);
    }
}

impl Write for &Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(line.to_vec());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
