//! Rows as the caller's own types.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use super::json::named_row;
use super::{Answer, Estimate};
use crate::{Error, Result};

impl Answer {
    /// The rows as a type whose fields have the columns' names.
    ///
    /// A cell that may be estimated needs an [`Estimate`], and one that may be NULL an `Option`. Dates are ISO text.
    /// A `Box<serde_json::value::RawValue>` keeps all the digits of a decimal.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let database = ciss::Database::open(folder.path())?;
    /// #[derive(serde::Deserialize)]
    /// struct Row {
    ///     kind: String,
    ///     total: ciss::Estimate,
    /// }
    ///
    /// let rows: Vec<Row> = database.query("SELECT 'fee' AS kind, 2.5 AS total", &Default::default())?.rows()?;
    /// assert_eq!((&*rows[0].kind, rows[0].total.low), ("fee", 2.5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn rows<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let read = |row: usize| {
            let json = serde_json::to_string(&named_row(&self.columns, row));
            let json = json.map_err(|error| Error::Internal(error.to_string()))?;
            serde_json::from_str(&json).map_err(|error| {
                Error::Invalid(format!("the row {json} is not a {}: {error}", std::any::type_name::<T>()))
            })
        };
        (0..self.row_count()).map(read).collect()
    }
}

/// Reads a cell of the JSON answer: a number, or `{estimate, low, high}`.
impl<'de> Deserialize<'de> for Estimate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, deny_unknown_fields, expecting = "expected a number or an estimate")]
        enum Written {
            Exact(f64),
            NotFinite(String),
            Estimated { estimate: Option<f64>, low: Option<f64>, high: Option<f64> },
        }
        let exact = |value| Self { value, low: value, high: value };
        match Written::deserialize(deserializer)? {
            Written::Exact(value) => Ok(exact(value)),
            Written::NotFinite(text) => text.parse().map(exact).map_err(D::Error::custom),
            Written::Estimated { estimate, low, high } => Ok(Self {
                value: estimate.unwrap_or(f64::NAN),
                low: low.unwrap_or(f64::NEG_INFINITY),
                high: high.unwrap_or(f64::INFINITY),
            }),
        }
    }
}
