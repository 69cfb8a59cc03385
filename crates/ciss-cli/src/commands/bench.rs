//! `ciss bench`.

use std::io::Write;
use std::path::PathBuf;

use ciss::{Confidence, Tolerance};
use ciss_bench::{Benchmark, Subject};
use ciss_synth::Shape;
use clap::{Args, Subcommand};

use crate::{Outcome, show, terminal};

#[derive(Subcommand)]
pub enum Bench {
    /// Compare the methods by how often their intervals hold and how much they read
    Convergence(Convergence),
}

#[derive(Args)]
pub struct Convergence {
    /// A database of your own, instead of generated ledgers; it is only read
    #[arg(value_name = "DB", requires = "sql", conflicts_with_all = ["shape", "rows", "cost_rows"])]
    database: Option<PathBuf>,
    /// One SUM or COUNT over one of its tables
    sql: Option<String>,
    /// The directory for report.html, the CSV files and the plots
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The tolerances, loosest first [default: 5%,1%]
    #[arg(long, value_name = "TOLERANCE", value_delimiter = ',', allow_hyphen_values = true)]
    within: Vec<Tolerance>,
    /// The level that intervals promise
    #[arg(long, value_name = "LEVEL", default_value_t)]
    confidence: Confidence,
    /// How many samples of each table
    #[arg(long, value_name = "N", default_value_t = Benchmark::SEEDS, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    seeds: u64,
    /// The shapes of the generated ledgers [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    shape: Vec<Shape>,
    /// The rows of the ledgers on which coverage is measured
    #[arg(long, value_name = "N", default_value_t = Benchmark::ROWS, value_parser = ciss::parse_count)]
    rows: u64,
    /// The rows of the ledgers on which cost is measured; 0 leaves that out
    #[arg(long, value_name = "N", default_value_t = Benchmark::COST_ROWS, value_parser = ciss::parse_count)]
    cost_rows: u64,
}

impl Bench {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let Self::Convergence(command) = self;
        let shapes = Shape::ALL.into_iter().filter(|shape| command.shape.is_empty() || command.shape.contains(shape));
        let benchmark = Benchmark {
            subject: match command.database.zip(command.sql) {
                Some((database, sql)) => Subject::Own { database, sql },
                None => {
                    Subject::Synthetic { shapes: shapes.collect(), rows: command.rows, cost_rows: command.cost_rows }
                }
            },
            tolerances: if command.within.is_empty() { Benchmark::default().tolerances } else { command.within },
            confidence: command.confidence,
            seeds: command.seeds,
        };
        // Made first, so that a bad path costs no wait.
        std::fs::create_dir_all(&command.out)
            .map_err(|error| format!("cannot make {}: {error}", command.out.display()))?;
        let line = terminal::status_line();
        let results = benchmark.run(&terminal::on_interrupt(), &|stage| line.set_message(stage.to_owned()))?;
        drop(line);
        results.write(&command.out)?;

        let table = results.overview_table();
        let headings: Vec<_> =
            table[0].iter().enumerate().map(|(place, heading)| (heading.as_str(), place > 0)).collect();
        write!(out, "{}", show::columns(&headings, &table[1..]))?;
        if let Some(caution) = results.caution() {
            writeln!(out, "{caution}")?;
        }
        Ok(writeln!(out, "Wrote {}", command.out.join("report.html").display())?)
    }
}
