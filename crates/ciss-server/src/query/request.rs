//! The body of a query.

use std::fmt;

use ciss::{QueryOptions, Tolerance, parse_amount, parse_duration};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::refusal::{Code, Refusal};

/// A statement and how close its answer must be. Without a tolerance or time limit, the answer is exact.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"sql": "SELECT SUM(amount) AS v FROM ledger WHERE reconciled", "within": "1%"})))]
pub(crate) struct QueryRequest {
    /// One SELECT statement. Clauses at its end, such as `ERROR WITHIN 1%`, win over the other fields.
    pub sql: String,
    /// Every estimate is this close to its true value: `"1%"`, `"50M"` or `50000000`.
    within: Option<Quantity>,
    /// In place of `within`: every interval is at most this wide.
    width: Option<Quantity>,
    /// An error this small is always accepted.
    floor: Option<Quantity>,
    /// How often the whole answer must hold: `0.99` or `"99%"`. The default is 95%.
    confidence: Option<Quantity>,
    /// Stops after this long, with the interval reached: `"50ms"` or `"2s"`.
    time_limit: Option<String>,
    /// What makes the intervals: `certified`, the default, or a Bayesian model as `ciss query --method` names it.
    method: Option<String>,
    /// Adds an `explanation` to the answer.
    #[serde(default)]
    pub explain: bool,
}

/// A number, or text that may have a unit.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number, or text such as \"1%\"")]
enum Quantity {
    Number(f64),
    Text(String),
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl QueryRequest {
    pub fn parse(body: &[u8]) -> Result<Self, Refusal> {
        // Serde would also take an array of the fields in order.
        if !body.trim_ascii_start().starts_with(b"{") {
            return Err(Refusal::new(Code::BadRequest, r#"the body must be a JSON object: {"sql": "SELECT …"}"#));
        }
        serde_json::from_slice(body).map_err(|error| Refusal::new(Code::BadRequest, format!("bad JSON body: {error}")))
    }

    pub fn options(&self) -> Result<QueryOptions, Refusal> {
        let amount = |quantity: &Quantity| parse_amount(&quantity.to_string());
        let tolerance = match (&self.within, &self.width) {
            (Some(_), Some(_)) => return Err(Refusal::new(Code::BadRequest, "give `within` or `width`, not both")),
            (Some(within), None) => Some(within.to_string().parse()?),
            (None, Some(width)) => Some(Tolerance::width(amount(width)?)?),
            (None, None) => None,
        };
        Ok(QueryOptions {
            tolerance,
            floor: self.floor.as_ref().map(|floor| Tolerance::absolute(amount(floor)?)).transpose()?,
            confidence: self
                .confidence
                .as_ref()
                .map(|level| level.to_string().parse())
                .transpose()?
                .unwrap_or_default(),
            time_limit: self.time_limit.as_deref().map(parse_duration).transpose()?,
            method: self.method.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
            ..QueryOptions::default()
        })
    }
}
