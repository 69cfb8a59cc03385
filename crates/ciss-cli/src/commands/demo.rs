//! `ciss demo`.

use std::io::Write;
use std::time::Instant;

use ciss::{Answer, Database, LoadOptions, QueryOptions, Tolerance};
use ciss_synth::{Ledger, Shape};
use clap::Args;

use crate::show::{self, grouped};
use crate::{Outcome, terminal};

const SQL: &str = "SELECT SUM(amount) AS claims FROM ledger WHERE kind = 'claim' AND reconciled AND policy_id % 10 < 7";
/// The first run of a query maps and checks its pages, so each is timed at its best of a few.
const RUNS: usize = 5;

#[derive(Args)]
pub struct Demo {
    /// How many rows the ledger has
    #[arg(long, value_name = "N", default_value = "20M", value_parser = ciss::parse_count)]
    rows: u64,
    /// The tolerance
    #[arg(long, value_name = "TOLERANCE", default_value = "1%")]
    within: Tolerance,
}

impl Demo {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let folder = tempfile::tempdir()?;
        let database = Database::open(folder.path())?;
        let started = Instant::now();
        let ledger = Ledger { rows: self.rows, seed: 1, shape: Shape::default() };
        let options = LoadOptions { seed: Some(1), control: terminal::control(), ..LoadOptions::default() };
        database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &options)?;
        drop(options);
        writeln!(
            out,
            "Generated and loaded a ledger of {} rows in {}.\n\n{SQL}",
            grouped(self.rows),
            show::duration(started.elapsed())
        )?;

        let fastest = |options: QueryOptions| -> Outcome<Answer> {
            let mut best = database.query(SQL, &options)?;
            for _ in 1..RUNS {
                let answer = database.query(SQL, &options)?;
                if answer.elapsed < best.elapsed {
                    best = answer;
                }
            }
            Ok(best)
        };
        let estimate = fastest(QueryOptions::within(self.within))?;
        let exact = fastest(QueryOptions::default())?;
        writeln!(
            out,
            "\nWithin {}:\n{}\nExactly:\n{}",
            self.within,
            show::answer(&estimate, true),
            show::answer(&exact, true)
        )?;
        if let Some((found, truth)) = estimate.estimate(0, 0).zip(exact.estimate(0, 0)) {
            let place = if (found.low..=found.high).contains(&truth.value) { "inside" } else { "outside" };
            let error = 100.0 * (found.value / truth.value - 1.0).abs();
            let speed = exact.elapsed.as_secs_f64() / estimate.elapsed.as_secs_f64();
            writeln!(
                out,
                "The exact answer is {place} the interval. The estimate is off by {error:.2}%, and came {speed:.0} times sooner."
            )?;
        }
        Ok(())
    }
}
