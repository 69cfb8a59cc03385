//! An answer as bytes, for another process.
//!
//! They are a line of JSON, and then an Arrow stream for each column, in the order in which the JSON has them.

use std::error::Error as StdError;
use std::io::BufRead;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use ciss_exec::Bounds;
use serde::{Deserialize, Serialize};

use super::{Answer, AnswerColumn, Stop, TableVersion};
use crate::{Confidence, Error, Method, Result, Tolerance};

type Attempt<T> = Result<T, Box<dyn StdError>>;

#[derive(Serialize, Deserialize)]
struct Head {
    columns: Vec<ColumnHead>,
    unlisted_groups: Option<Vec<ColumnHead>>,
    stop: Option<Stop>,
    reason_for_exact: Option<String>,
    method: String,
    confidence: f64,
    estimates_allowed: bool,
    rows: [u64; 2],
    blocks: [u64; 3],
    tables: Vec<(String, u64, u64)>,
    elapsed: Duration,
}

#[derive(Serialize, Deserialize)]
struct ColumnHead {
    name: String,
    estimable: bool,
    tolerance: Option<(f64, f64)>,
    items: Vec<Self>,
}

impl Answer {
    /// The whole answer, for [`Self::from_bytes`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.pack().map_err(|error| Error::Internal(error.to_string()))
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::unpack(bytes)
            .map_err(|_| Error::Invalid("these bytes are not an answer that this release can read".into()))
    }

    fn pack(&self) -> Attempt<Vec<u8>> {
        let mut bytes = serde_json::to_vec(&Head {
            columns: heads(&self.columns),
            unlisted_groups: self.unlisted_groups.as_deref().map(heads),
            stop: self.stop,
            reason_for_exact: self.reason_for_exact.clone(),
            method: self.method.into(),
            confidence: self.confidence.level(),
            estimates_allowed: self.estimates_allowed,
            rows: [self.rows_read, self.rows_total],
            blocks: [self.blocks_read, self.blocks_skipped, self.blocks_total],
            tables: self.tables.iter().map(|table| (table.name.clone(), table.version, table.seed)).collect(),
            elapsed: self.elapsed,
        })?;
        bytes.push(b'\n');
        for column in self.columns.iter().chain(self.unlisted_groups.iter().flatten()) {
            write_column(column, &mut bytes)?;
        }
        Ok(bytes)
    }

    fn unpack(mut bytes: &[u8]) -> Attempt<Self> {
        let mut line = String::new();
        bytes.read_line(&mut line)?;
        let head: Head = serde_json::from_str(&line)?;
        let [rows_read, rows_total] = head.rows;
        let [blocks_read, blocks_skipped, blocks_total] = head.blocks;
        Ok(Self {
            columns: read_columns(head.columns, &mut bytes)?,
            unlisted_groups: head.unlisted_groups.map(|heads| read_columns(heads, &mut bytes)).transpose()?,
            stop: head.stop,
            reason_for_exact: head.reason_for_exact,
            method: head.method.parse::<Method>()?.name(),
            confidence: Confidence::new(head.confidence)?,
            estimates_allowed: head.estimates_allowed,
            rows_read,
            rows_total,
            blocks_read,
            blocks_skipped,
            blocks_total,
            tables: head.tables.into_iter().map(|(name, version, seed)| TableVersion { name, version, seed }).collect(),
            elapsed: head.elapsed,
        })
    }
}

fn heads(columns: &[AnswerColumn]) -> Vec<ColumnHead> {
    let head = |column: &AnswerColumn| ColumnHead {
        name: column.name.clone(),
        estimable: column.estimable,
        tolerance: column.tolerance.map(|Tolerance { share, amount }| (share, amount)),
        items: heads(&column.items),
    };
    columns.iter().map(head).collect()
}

fn write_column(column: &AnswerColumn, bytes: &mut Vec<u8>) -> Attempt<()> {
    let mut arrays = vec![("values", super::made_portable(&column.values)?)];
    if let Some(Bounds { estimated, low, high }) = &column.bounds {
        let estimated: ArrayRef = Arc::new(BooleanArray::from(estimated.clone()));
        arrays.extend([("estimated", estimated), ("low", low.clone()), ("high", high.clone())]);
    }
    let batch = RecordBatch::try_from_iter(arrays)?;
    let mut writer = StreamWriter::try_new(&mut *bytes, batch.schema_ref())?;
    writer.write(&batch)?;
    writer.finish()?;
    column.items.iter().try_for_each(|item| write_column(item, bytes))
}

fn read_columns(heads: Vec<ColumnHead>, bytes: &mut &[u8]) -> Attempt<Vec<AnswerColumn>> {
    let column = |ColumnHead { name, estimable, tolerance, items }| {
        let batch = StreamReader::try_new(&mut *bytes, None)?.last().ok_or("a column has no values")??;
        let (values, bounds) = match batch.columns() {
            [values] => (values.clone(), None),
            [values, estimated, low, high] => {
                let estimated = estimated.as_boolean_opt().ok_or("a column has no marks")?.values().iter().collect();
                (values.clone(), Some(Bounds { estimated, low: low.clone(), high: high.clone() }))
            }
            _ => return Err("a column has the wrong parts".into()),
        };
        let tolerance = tolerance.map(|(share, amount)| Tolerance { share, amount });
        Ok(AnswerColumn { name, estimable, values, bounds, tolerance, items: read_columns(items, bytes)? })
    };
    heads.into_iter().map(column).collect()
}
