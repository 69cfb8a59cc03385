//! `ciss generate`.

use std::io::Write;
use std::path::{Path, PathBuf};

use ciss::arrow::array::RecordBatch;
use ciss::arrow::datatypes::Schema;
use ciss_synth::{Ledger, Shape};
use clap::Args;

use crate::show::counted;
use crate::{Outcome, terminal};

#[derive(Args)]
pub struct Generate {
    /// The file to write: .parquet or .csv
    out: PathBuf,
    /// How many rows, such as 1e8 or 100M
    #[arg(long, value_name = "N", value_parser = ciss::parse_count)]
    rows: u64,
    /// The same seed gives the same ledger
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// How amounts are spread
    #[arg(long, value_name = "NAME", default_value_t, long_help = shapes())]
    shape: Shape,
    /// Also write the ledger's policies, one row for each policy_id, to this file
    #[arg(long, value_name = "FILE")]
    policies: Option<PathBuf>,
    /// Overwrite files that exist
    #[arg(long)]
    force: bool,
}

fn shapes() -> String {
    format!("How amounts are spread: {}", Shape::ALL.iter().map(Shape::to_string).collect::<Vec<_>>().join(", "))
}

impl Generate {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let ledger = Ledger { rows: self.rows, seed: self.seed, shape: self.shape };
        self.write(out, &self.out, &Ledger::schema(), ledger.rows, ledger.batches())?;
        if let Some(path) = &self.policies {
            self.write(out, path, &Ledger::policy_schema(), ledger.policy_count(), ledger.policies())?;
        }
        Ok(())
    }

    fn write(
        &self,
        out: &mut dyn Write,
        path: &Path,
        schema: &Schema,
        rows: u64,
        batches: impl Iterator<Item = RecordBatch>,
    ) -> Outcome {
        {
            let control = terminal::control();
            let mut step = control.stage("writing", Some(rows));
            ciss::write_file(path, schema, batches.map(|batch| step(batch.num_rows()).map(|()| batch)), self.force)?;
        }
        Ok(writeln!(out, "Wrote {} to {}", counted(rows, "row"), path.display())?)
    }
}
