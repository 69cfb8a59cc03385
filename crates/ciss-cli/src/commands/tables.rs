//! The commands that describe and keep tables.

use std::io::Write;
use std::path::PathBuf;

use ciss::{CompactOptions, Recluster};
use clap::Args;

use super::{Place, ReportFormat};
use crate::show::{self, counted, printable};
use crate::{Outcome, terminal};

#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    place: Place,
    /// Show this table's strata too, and no other table
    table: Option<String>,
    /// How the description is printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
}

impl Info {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let database = self.place.open()?;
        if let Some(table) = &self.table {
            let info = database.table_info(table)?;
            return self.format.print(out, &info, |info| show::table(info, true, terminal::FLAGS));
        }
        let tables =
            database.table_names()?.iter().map(|name| database.table_info(name)).collect::<ciss::Result<Vec<_>>>()?;
        self.format.print(out, &tables, |tables| match &tables[..] {
            [] => "There are no tables.\n".to_owned(),
            tables => {
                tables.iter().map(|info| show::table(info, false, terminal::FLAGS)).collect::<Vec<_>>().join("\n")
            }
        })
    }
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    place: Place,
    /// Check this table only
    table: Option<String>,
}

impl Verify {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let database = self.place.open()?;
        let mut failures = Vec::new();
        for table in super::one_or_all_tables(&database, self.table)? {
            let outcome = database.verify(&table, &terminal::control());
            match outcome {
                Ok(()) => writeln!(out, "{}: ok", printable(&table))?,
                Err(ciss::Error::Cancelled) => return Err(ciss::Error::Cancelled.into()),
                Err(error) => failures.push(error),
            }
            out.flush()?;
        }
        super::fail_with_all(failures)
    }
}

#[derive(Args)]
pub struct Compact {
    #[command(flatten)]
    place: Place,
    /// The table
    table: String,
    /// Re-sort for the queries asked so far, or by these columns
    #[arg(long, value_name = "COL,COL", value_delimiter = ',', num_args = 0..=1)]
    recluster: Option<Vec<String>>,
    /// Keep an index of a column from now on (repeatable)
    #[arg(long = "index", value_name = "COL")]
    indexes: Vec<String>,
    /// Keep none of a column (repeatable)
    #[arg(long = "drop-index", value_name = "COL")]
    dropped_indexes: Vec<String>,
    /// Draw a new sample
    #[arg(long)]
    reshuffle: bool,
    /// The new sample's seed [default: drawn at random]
    #[arg(long, value_name = "S", requires = "reshuffle")]
    seed: Option<u64>,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// How the report is printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
}

impl Compact {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let recluster = self
            .recluster
            .map(|columns| if columns.is_empty() { Recluster::ForQueries } else { Recluster::By(columns) });
        let options = CompactOptions {
            recluster,
            indexes: self.indexes,
            dropped_indexes: self.dropped_indexes,
            reshuffle: self.reshuffle,
            seed: self.seed,
            message: self.message,
            control: terminal::control(),
        };
        let compaction = self.place.open()?.compact(&self.table, &options)?;
        let for_queries = options.recluster == Some(Recluster::ForQueries);
        drop(options);
        self.format.print(out, &compaction, |compaction| show::compaction(compaction, for_queries, terminal::FLAGS))
    }
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    place: Place,
    /// The table
    table: String,
    /// The file to write: .parquet or .csv
    out: PathBuf,
    /// Overwrite the file if it exists
    #[arg(long)]
    force: bool,
}

impl Export {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let rows = self.place.open()?.export(&self.table, &self.out, self.force, &terminal::control())?;
        Ok(writeln!(out, "Wrote {} to {}", counted(rows, "row"), self.out.display())?)
    }
}

#[derive(Args)]
pub struct Drop {
    #[command(flatten)]
    place: Place,
    /// The table
    table: String,
    /// Remove it even if it has tags
    #[arg(long)]
    force: bool,
}

impl Drop {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let database = self.place.open()?;
        if self.force { database.force_drop_table(&self.table) } else { database.drop_table(&self.table) }?;
        Ok(writeln!(out, "Dropped {}", printable(&self.table))?)
    }
}
