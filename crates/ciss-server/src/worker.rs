//! The life of a worker process.

use std::io::{self, BufWriter};
use std::sync::mpsc;

use ciss::{CancelToken, Database};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::protocol::{Errand, NoTask, Task};
use crate::query::Evaluation;
use crate::work::{Order, Work};
use crate::workers::messages::{self, Report};

/// Answers the queries that a server sends to standard input, and ends the process when the server closes that.
///
/// The program that [`crate::Config::worker`] names calls this, on the database that is served.
pub fn work(database: &Database) -> io::Result<()> {
    work_on::<NoTask>(database)
}

/// The same for a server that [also speaks](crate::Server::also_speak) a protocol with these tasks.
pub fn work_on<T: Task>(database: &Database) -> io::Result<()> {
    // If the machine runs out of memory after all, Linux should choose this process and not the server.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let (taken, waiting) = mpsc::channel();
    std::thread::spawn(move || take_orders::<T>(&taken));
    let mut out = BufWriter::new(io::stdout().lock());
    for (work, cancel) in waiting {
        let mut send_round = |json: Vec<u8>| _ = messages::send(&mut out, &Report::Round { bytes: json.len() }, &json);
        let (report, bytes) = Report::of(work.run(database, cancel, &mut send_round));
        messages::send(&mut out, &report, &bytes)?;
    }
    Ok(())
}

fn take_orders<T: Task>(taken: &mpsc::Sender<(Box<dyn Work>, CancelToken)>) -> ! {
    let mut cancel = CancelToken::default();
    loop {
        let work = match messages::receive(&mut io::stdin().lock()) {
            Ok(Order::Evaluate(json)) => read::<Evaluation>(&json),
            Ok(Order::Perform(json)) => read::<Errand<T>>(&json),
            Ok(Order::Cancel) => {
                cancel.cancel();
                continue;
            }
            // The server is gone, so the query under way must not run on.
            Err(_) => std::process::exit(0),
        };
        cancel = CancelToken::default();
        let _ = taken.send((work, cancel.clone()));
    }
}

/// Work that cannot be read comes from a server that speaks another protocol than this worker.
fn read<W: Work + DeserializeOwned>(json: &RawValue) -> Box<dyn Work> {
    Box::new(serde_json::from_str::<W>(json.get()).unwrap_or_else(|_| std::process::exit(1)))
}
