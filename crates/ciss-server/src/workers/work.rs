//! The life of a worker process.

use std::io::{self, BufWriter};
use std::sync::mpsc;

use ciss::{CancelToken, Database};

use super::protocol::{self, Order, Report};
use crate::query::Evaluation;

/// Answers the queries that a server sends to standard input, and ends the process when the server closes that.
///
/// The program that [`crate::Config::worker`] names calls this, on the database that is served.
pub fn work(database: &Database) -> io::Result<()> {
    // If the machine runs out of memory after all, Linux should choose this process and not the server.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let (evaluations, waiting) = mpsc::channel();
    std::thread::spawn(move || take_orders(&evaluations));
    let mut out = BufWriter::new(io::stdout().lock());
    for (evaluation, cancel) in waiting {
        let mut send_round = |json: Vec<u8>| _ = protocol::send(&mut out, &Report::Round { bytes: json.len() }, &json);
        let (report, json) = Report::of(evaluation.run(database, cancel, &mut send_round));
        protocol::send(&mut out, &report, &json)?;
    }
    Ok(())
}

fn take_orders(evaluations: &mpsc::Sender<(Evaluation, CancelToken)>) -> ! {
    let mut cancel = CancelToken::default();
    loop {
        match protocol::receive(&mut io::stdin().lock()) {
            Ok(Order::Evaluate(evaluation)) => {
                cancel = CancelToken::default();
                let _ = evaluations.send((evaluation, cancel.clone()));
            }
            Ok(Order::Cancel) => cancel.cancel(),
            // The server is gone, so the query under way must not run on.
            Err(_) => std::process::exit(0),
        }
    }
}
