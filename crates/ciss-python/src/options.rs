//! Keyword arguments as the library's options. Quantities come as text, and are read as the command line reads them.

use std::collections::HashMap;

use ciss::ingest::ReadOptions;
use ciss::{Error, LoadMode, LoadOptions, QueryOptions, Result, parse_amount, parse_count};
use pyo3::prelude::*;

use crate::signals;

/// How close an answer must be: those keywords of `ciss.Accuracy` that are set.
#[derive(FromPyObject)]
pub struct Accuracy(HashMap<String, String>);

impl Accuracy {
    pub fn options(self) -> Result<QueryOptions> {
        Ok(QueryOptions { cancel: signals::token(), ..ciss::Accuracy::from_pairs(self.0)?.options() })
    }
}

/// How rows are loaded.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Loading {
    #[pyo3(default)]
    append: bool,
    #[pyo3(default)]
    replace: bool,
    #[pyo3(default)]
    replace_where: Option<String>,
    measure: Vec<String>,
    cluster_by: Vec<String>,
    index: Vec<String>,
    bounds: Vec<String>,
    seed: Option<String>,
    expect_rows: Option<String>,
    expect_total: Option<String>,
    #[pyo3(default)]
    allow_duplicate: bool,
    message: Option<String>,
    #[pyo3(default)]
    dry_run: bool,
    /// How files are read, as names and values.
    #[pyo3(default)]
    read: Vec<(String, String)>,
}

impl Loading {
    pub fn options(self) -> Result<LoadOptions> {
        let mode = match (self.append, self.replace, self.replace_where) {
            (false, false, None) => LoadMode::Create,
            (true, false, None) => LoadMode::CreateOrAppend,
            (false, true, None) => LoadMode::Replace,
            (false, false, Some(condition)) => LoadMode::ReplaceWhere(condition),
            _ => return Err(Error::Invalid("give only one of append, replace and replace_where".into())),
        };
        let mut read = ReadOptions::default();
        for (name, text) in &self.read {
            read.set(name, text).map_err(|problem| Error::Invalid(format!("{name}: {problem}")))?;
        }
        Ok(LoadOptions {
            mode,
            measures: self.measure,
            cluster_by: self.cluster_by,
            indexes: self.index,
            bounds: self.bounds.iter().map(|bound| parse_amount(bound)).collect::<Result<_>>()?,
            seed: seed(self.seed)?,
            read,
            expect_rows: count(self.expect_rows)?,
            expect_total: self.expect_total.map(|total| total.parse().map_err(Error::Invalid)).transpose()?,
            allow_duplicate: self.allow_duplicate,
            message: self.message,
            dry_run: self.dry_run,
            control: signals::control(),
        })
    }
}

pub fn count(text: Option<String>) -> Result<Option<u64>> {
    text.as_deref().map(parse_count).transpose()
}

pub fn seed(text: Option<String>) -> Result<Option<u64>> {
    let parse = |text: String| {
        text.parse().map_err(|_| Error::Invalid(format!("a seed is a whole number from 0 to 2^64 - 1, not {text:?}")))
    };
    text.map(parse).transpose()
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Compacting {
    /// An empty list of columns to sort by asks for the order that suits the queries so far.
    recluster: Option<Vec<String>>,
    index: Vec<String>,
    drop_index: Vec<String>,
    reshuffle: bool,
    seed: Option<String>,
    message: Option<String>,
}

impl Compacting {
    pub fn recluster(&self) -> Option<ciss::Recluster> {
        let by = self.recluster.clone()?;
        Some(if by.is_empty() { ciss::Recluster::ForQueries } else { ciss::Recluster::By(by) })
    }

    pub fn options(self, control: ciss::Control) -> Result<ciss::CompactOptions> {
        Ok(ciss::CompactOptions {
            recluster: self.recluster(),
            indexes: self.index,
            dropped_indexes: self.drop_index,
            reshuffle: self.reshuffle,
            seed: seed(self.seed)?,
            message: self.message,
            control,
        })
    }
}
