//! Rows a second on one thread, for each kernel on each instruction set.

use std::hint::black_box;
use std::path::Path;

use ciss::{Database, InstructionSet, QueryOptions, Settings};
use criterion::{BenchmarkId, Criterion, Throughput};

/// Each filters on columns that the ledger is not sorted by, so that no block is skipped.
const SCANS: [(&str, &str); 5] = [
    ("range and count", "SELECT COUNT(*) FROM ledger WHERE policy_id < 600000"),
    ("range and sum", "SELECT SUM(amount) FROM ledger WHERE policy_id < 600000"),
    ("two sets and sum", "SELECT SUM(amount) FROM ledger WHERE product IN ('P01', 'P05', 'P08') AND reconciled"),
    ("product", "SELECT SUM(amount * fx_rate) FROM ledger"),
    ("twelve groups", "SELECT product, SUM(amount) FROM ledger WHERE reconciled GROUP BY product"),
];

/// The ceiling for any scan: one thread adding up a gigabyte.
pub fn memory_bandwidth(criterion: &mut Criterion) {
    let words: Vec<u64> = (0..1 << 27).collect();
    let mut group = criterion.benchmark_group("memory");
    group.throughput(Throughput::BytesDecimal(size_of_val(&words[..]) as u64));
    group.bench_function("bandwidth", |bencher| {
        bencher.iter(|| black_box(&words).iter().fold(0, |all, word| all ^ word))
    });
}

pub fn scans(criterion: &mut Criterion, folder: &Path) -> ciss::Result<()> {
    let mut group = criterion.benchmark_group("scan");
    for instructions in InstructionSet::available() {
        let database = Database::open_with(folder, Settings { threads: 1, instructions, ..Settings::default() })?;
        for (name, sql) in SCANS {
            let run = || database.query(sql, &QueryOptions::default());
            group.throughput(Throughput::Elements(run()?.rows_read));
            group.bench_function(BenchmarkId::new(name, instructions), |bencher| bencher.iter(run));
        }
    }
    Ok(())
}
