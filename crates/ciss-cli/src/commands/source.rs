//! What `ciss query`, `ciss explain` and `ciss shell` answer from, and the values of their parameters.

use std::path::Path;

use ciss::ingest::{ReadOptions, Report};
use ciss::{Database, MemoryStorage, Parameters, Session, Value};
use clap::Args;

use super::Place;
use crate::{Outcome, terminal};

/// A database, or a data file in its place.
#[derive(Args)]
pub struct Source {
    #[command(flatten)]
    place: Place,
    /// The name of the table, if DB is a data file [default: the file's stem]
    #[arg(long, value_name = "T", help_heading = "Reading files")]
    table: Option<String>,
    #[command(flatten)]
    read: ReadOptions,
}

impl Source {
    pub fn open(&self) -> Outcome<Session> {
        let path = &self.place.path;
        if !names_files(path) {
            if self.table.is_some() || self.read != ReadOptions::default() {
                return Err(
                    format!("{} is not a data file, so it takes no flags for reading one", path.display()).into()
                );
            }
            return Ok(Database::open_with(path, self.place.settings())?.session());
        }
        let database = Database::open_with(MemoryStorage::NAME, self.place.settings())?;
        warn_of(&database.register_files(self.table.as_deref(), &[path], &self.read)?);
        Ok(database.session())
    }
}

/// A folder or a URL is a database. So is a name that nothing has, unless it looks like a file's or is a pattern.
fn names_files(path: &Path) -> bool {
    const ENDINGS: [&str; 12] =
        ["csv", "tsv", "txt", "parquet", "arrow", "json", "jsonl", "xlsx", "xls", "ods", "gz", "zst"];
    let text = path.to_string_lossy();
    let has_ending = path.extension().is_some_and(|end| ENDINGS.iter().any(|known| end.eq_ignore_ascii_case(known)));
    let is_place = path.is_dir() || text.contains("://");
    !is_place && (path.exists() || text == "-" || text.contains(['*', '?']) || has_ending)
}

/// Says what a load's receipt would, of the lines that are not among the rows.
fn warn_of(report: &Report) {
    const MOST_SHOWN: usize = 5;
    terminal::warn(&report.warnings);
    let gaps = report.files.iter().flat_map(|file| file.left_out.iter().map(move |gap| (&file.path, gap)));
    let gaps: Vec<_> = gaps.filter(|(_, gap)| !gap.text.is_empty()).collect();
    for (path, gap) in gaps.iter().take(MOST_SHOWN) {
        terminal::complain("note", &format!("{path}: {}", ciss_show::left_out(gap)));
    }
    if gaps.len() > MOST_SHOWN {
        let more = gaps.len() - MOST_SHOWN;
        terminal::complain("note", &format!("{more} more were left out; `ciss load --dry-run` lists them"));
    }
}

#[derive(Args)]
pub struct ParameterFlags {
    /// The value of the next ? or $1, or NAME=VALUE for $NAME (repeatable)
    #[arg(long = "param", value_name = "VALUE", allow_hyphen_values = true)]
    values: Vec<String>,
}

impl ParameterFlags {
    /// The values for each of some statements. Only where those name their parameters is `a=b` more than text.
    pub fn for_statements(&self, statements: &[&str]) -> Outcome<Vec<Parameters>> {
        // A statement that cannot be read says so when its turn comes.
        let names: Vec<Vec<String>> = statements.iter().map(|sql| ciss::parameter_names(sql)).collect();
        let is_name = |name: &String| !name.starts_with(|first: char| first.is_ascii_digit());
        if names.iter().flatten().any(is_name) && self.values.iter().any(|value| value.contains('=')) {
            return Ok(vec![self.by_name(&names.concat())?; statements.len()]);
        }
        let is_used = names.iter().any(|names| !names.is_empty());
        let own = |names: &Vec<String>| {
            if is_used && names.is_empty() { Parameters::NONE } else { Parameters::list(self.values.clone()) }
        };
        Ok(names.iter().map(own).collect())
    }

    fn by_name(&self, known: &[String]) -> Outcome<Parameters> {
        let mut values = std::collections::BTreeMap::new();
        for flag in &self.values {
            let (name, value) =
                flag.split_once('=').ok_or_else(|| format!("--param {flag:?} needs the form NAME=VALUE"))?;
            let name = name.trim_start_matches('$').to_lowercase();
            if !known.contains(&name) {
                return Err(format!("there is no parameter ${name}").into());
            }
            if values.insert(name.clone(), Value::from(value)).is_some() {
                return Err(format!("parameter ${name} was given two values").into());
            }
        }
        Ok(Parameters::Named(values))
    }
}
