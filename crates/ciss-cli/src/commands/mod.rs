//! One module for each command or family of commands.

pub mod accuracy;
pub mod bench;
pub mod demo;
pub mod generate;
pub mod history;
pub mod load;
pub mod printing;
pub mod query;
pub mod serve;
pub mod shell;
pub mod source;
pub mod tables;
pub mod views;

use std::io::Write;
use std::path::PathBuf;

use ciss::{Database, Settings};
use clap::{Args, ValueEnum};

use crate::Outcome;

/// The database that a command works on.
#[derive(Args)]
pub struct Place {
    /// The database's directory, or s3://BUCKET/PATH
    #[arg(value_name = "DB")]
    pub path: PathBuf,
    /// The threads that a query runs on, and that a load reads and packs rows on [default: all]
    #[arg(long, value_name = "N", env = "CISS_THREADS", value_parser = clap::value_parser!(u16).range(1..=1024), hide_short_help = true)]
    threads: Option<u16>,
    /// The bytes that exact sorts, joins and groups may hold [default: 4.3G]
    #[arg(long, value_name = "BYTES", env = "CISS_MEMORY", value_parser = ciss::parse_count, hide_short_help = true)]
    memory: Option<u64>,
    /// The bytes of temporary files that they may use past that [default: 100G, or for a server twice the memory]
    #[arg(long, value_name = "BYTES", env = "CISS_SPILL", value_parser = ciss::parse_count, hide_short_help = true)]
    spill: Option<u64>,
}

impl Place {
    pub fn open(&self) -> ciss::Result<Database> {
        if self.path.as_os_str() == ciss::MemoryStorage::NAME {
            let reason = "a database in memory ends with the command; for a folder of that name, write ./:memory:";
            return Err(ciss::Error::Invalid(reason.into()));
        }
        Database::open_with(&self.path, self.settings())
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.threads = self.threads.map_or(settings.threads, usize::from);
        settings.memory = self.memory.and_then(|bytes| bytes.try_into().ok()).unwrap_or(settings.memory);
        settings.spill = self.spill.unwrap_or(settings.spill);
        settings
    }
}

fn one_or_all_tables(database: &Database, table: Option<String>) -> ciss::Result<Vec<String>> {
    match table {
        Some(table) => Ok(vec![table]),
        None => database.table_names(),
    }
}

/// Ends a command that went on after errors: it tells of them all, and fails if there were any.
fn fail_with_all(mut failures: Vec<ciss::Error>) -> Outcome {
    let Some(last) = failures.pop() else { return Ok(()) };
    for error in &failures {
        crate::terminal::complain("error", error);
    }
    Err(last.into())
}

/// How a report is printed.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    /// For people
    Table,
    /// One line of JSON
    Json,
}

impl ReportFormat {
    pub fn print<T: serde::Serialize>(
        self,
        out: &mut dyn Write,
        report: &T,
        in_words: impl FnOnce(&T) -> String,
    ) -> Outcome {
        match self {
            Self::Table => write!(out, "{}", in_words(report))?,
            Self::Json => crate::show::json_line(out, report)?,
        }
        Ok(())
    }
}
