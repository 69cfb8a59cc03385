//! `ciss load`.

use std::io::Write;
use std::path::PathBuf;

use ciss::ingest::{ControlTotal, ReadOptions};
use ciss::{LoadMode, LoadOptions};
use clap::Args;

use super::{Place, ReportFormat};
use crate::{Outcome, show, terminal};

#[derive(Args)]
pub struct Load {
    #[command(flatten)]
    place: Place,
    /// Files, folders or patterns; - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The table [default: the first file's stem]
    #[arg(long, value_name = "T")]
    table: Option<String>,
    /// A column that will be summed (repeatable) [default: the money column]
    #[arg(long = "measure", value_name = "COL")]
    measures: Vec<String>,
    /// The columns that queries filter on most [default: few-valued ones, then a date]
    #[arg(long, value_name = "COL,COL", value_delimiter = ',')]
    cluster_by: Vec<String>,
    /// A column that queries look up by = or IN, such as an id (repeatable)
    #[arg(long = "index", value_name = "COL")]
    indexes: Vec<String>,
    /// Where strata are cut besides zero, such as 100,10K,1M [default: at powers of two]
    #[arg(long, value_name = "X,Y", value_delimiter = ',', allow_hyphen_values = true, value_parser = ciss::parse_amount)]
    bounds: Vec<f64>,
    /// The seed of the sample [default: drawn at random]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Add to the table, or create it
    #[arg(long, group = "mode")]
    append: bool,
    /// Take the place of a table that exists
    #[arg(long, group = "mode")]
    replace: bool,
    /// Swap the rows that meet a SQL condition for the new ones
    #[arg(long, value_name = "COND", group = "mode")]
    replace_where: Option<String>,
    /// Commit only if the input has this many rows
    #[arg(long, value_name = "N")]
    expect_rows: Option<u64>,
    /// Commit only if the input's first measure adds up to exactly this
    #[arg(long, value_name = "AMOUNT", allow_hyphen_values = true)]
    expect_total: Option<ControlTotal>,
    /// Load a file even if one with the same content has been
    #[arg(long)]
    allow_duplicate: bool,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// Print the receipt, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How the receipt is printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
    #[command(flatten)]
    read: ReadOptions,
}

impl Load {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let mode = match self.replace_where {
            Some(condition) => LoadMode::ReplaceWhere(condition),
            None if self.append => LoadMode::CreateOrAppend,
            None if self.replace => LoadMode::Replace,
            None => LoadMode::Create,
        };
        let options = LoadOptions {
            mode,
            measures: self.measures,
            cluster_by: self.cluster_by,
            indexes: self.indexes,
            bounds: self.bounds,
            seed: self.seed,
            read: self.read,
            expect_rows: self.expect_rows,
            expect_total: self.expect_total,
            allow_duplicate: self.allow_duplicate,
            message: self.message,
            dry_run: self.dry_run,
            control: terminal::control(),
        };
        let receipt = self.place.open()?.load_files(self.table.as_deref(), &self.files, &options)?;
        drop(options);
        self.format.print(out, &receipt.spelled(terminal::FLAGS), |receipt| show::receipt(receipt, terminal::FLAGS))
    }
}
