//! Criterion benchmarks of the kernels and the planner: `cargo bench`.

mod kernels;
mod planner;

use ciss::{Database, LoadOptions};
use ciss_synth::{Ledger, Shape};
use criterion::Criterion;

/// Several times the largest cache, so that rows come from memory.
const ROWS: u64 = 30_000_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let (database, ledger) = (Database::open(folder.path())?, Ledger { rows: ROWS, seed: 1, shape: Shape::LogNormal });
    let options = LoadOptions { seed: Some(1), ..LoadOptions::default() };
    database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &options)?;

    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    kernels::memory_bandwidth(&mut criterion);
    kernels::scans(&mut criterion, folder.path())?;
    planner::statements(&mut criterion, &database);
    planner::rounds(&mut criterion);
    criterion.final_summary();
    Ok(())
}
