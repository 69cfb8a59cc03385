//! The commands that list, undo, name and erase versions.

use std::io::Write;
use std::time::Duration;

use ciss::{TagOptions, UndoOptions, VacuumOptions};
use clap::Args;

use super::{Place, ReportFormat};
use crate::{Outcome, show, terminal};

#[derive(Args)]
pub struct History {
    #[command(flatten)]
    place: Place,
    /// The table
    table: String,
    /// List only the latest versions [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Show only this version, with everything that is recorded of it
    #[arg(long, value_name = "N", conflicts_with = "limit")]
    version: Option<u64>,
    /// How the list is printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
}

impl History {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let database = self.place.open()?;
        match self.version {
            Some(version) => self.format.print(out, &database.version(&self.table, version)?, show::version),
            None => self.format.print(out, &database.versions(&self.table, self.limit, None)?, show::versions),
        }
    }
}

#[derive(Args)]
pub struct Undo {
    #[command(flatten)]
    place: Place,
    /// The table
    table: String,
    /// The version whose change is taken back [default: the latest that is not a compaction]
    #[arg(long, value_name = "N")]
    version: Option<u64>,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// How the report is printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
}

impl Undo {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let options = UndoOptions { version: self.version, message: self.message, control: terminal::control() };
        let undo = self.place.open()?.undo(&self.table, &options)?;
        drop(options);
        self.format.print(out, &undo, show::undo)
    }
}

#[derive(Args)]
pub struct Tag {
    #[command(flatten)]
    place: Place,
    /// The table
    table: String,
    /// The tag
    name: String,
    /// The version that it names [default: the latest]
    #[arg(long, value_name = "N")]
    version: Option<u64>,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// Remove the tag, so that a vacuum may erase its version
    #[arg(long, alias = "delete", conflicts_with_all = ["version", "message"])]
    remove: bool,
    /// How the report is printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
}

impl Tag {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let database = self.place.open()?;
        let tag = if self.remove {
            database.untag(&self.table, &self.name)?
        } else {
            let options = TagOptions { version: self.version, message: self.message, control: terminal::control() };
            database.tag(&self.table, &self.name, &options)?
        };
        self.format.print(out, &tag, |tag| show::tag(tag, &self.table, self.remove))
    }
}

#[derive(Args)]
pub struct Vacuum {
    #[command(flatten)]
    place: Place,
    /// Vacuum this table only
    table: Option<String>,
    /// Keep every version that a table has had within this time, such as 12h, 7y or 0
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = ciss::parse_retention)]
    keep: Duration,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// How the report is printed
    #[arg(long, default_value = "table")]
    format: ReportFormat,
}

impl Vacuum {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let database = self.place.open()?;
        let mut done = Vec::new();
        let mut failures = Vec::new();
        for table in super::one_or_all_tables(&database, self.table)? {
            let options =
                VacuumOptions { keep: self.keep, message: self.message.clone(), control: terminal::control() };
            match database.vacuum(&table, &options) {
                Ok(vacuum) => done.push(vacuum),
                Err(error) => failures.push(error),
            }
            if matches!(failures.last(), Some(ciss::Error::Cancelled)) {
                break;
            }
        }
        self.format.print(out, &done, |done| done.iter().map(show::vacuum).collect())?;
        super::fail_with_all(failures)
    }
}
