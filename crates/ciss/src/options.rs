//! What a query may ask for.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use ciss_sql::Clauses;

use crate::quantities::parse_percentage;
use crate::{CancelToken, Error, Method, Result, parse_amount, parse_duration};

/// How far every estimate of an answer may be from its true value.
///
/// ```
/// use ciss::Tolerance;
///
/// assert_eq!("1%".parse::<Tolerance>()?, Tolerance::relative(0.01)?);
/// assert_eq!("50M".parse::<Tolerance>()?, Tolerance::width(100e6)?);
/// assert!("0.01".parse::<Tolerance>().is_err());
/// # Ok::<(), ciss::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerance {
    pub(crate) share: f64,
    pub(crate) amount: f64,
}

impl Tolerance {
    /// Within this share of the true value: 0.01 for 1%.
    pub fn relative(share: f64) -> Result<Self> {
        if share > 0.0 && share < 1.0 {
            Ok(Self { share, amount: 0.0 })
        } else {
            Err(Error::Invalid(format!("a relative tolerance must be above 0% and below 100%, not {}%", share * 100.0)))
        }
    }

    /// Within this amount, either way.
    pub fn absolute(amount: f64) -> Result<Self> {
        if amount > 0.0 && amount.is_finite() {
            Ok(Self { share: 0.0, amount })
        } else {
            Err(Error::Invalid(format!(
                "a tolerance must be above zero, not {amount}; leave it out for the exact answer"
            )))
        }
    }

    /// An interval at most this wide.
    pub fn width(width: f64) -> Result<Self> {
        Self::absolute(width).map(|_| Self { share: 0.0, amount: width / 2.0 })
    }

    /// The error that it allows in a value of this size.
    pub fn allowed_error(self, value: f64) -> f64 {
        self.amount.max(self.share * value.abs())
    }

    /// The looser of the two, for each estimate. An absolute floor spares tiny groups a full scan.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self { share: self.share.max(other.share), amount: self.amount.max(other.amount) }
    }
}

impl From<Tolerance> for ciss_exec::Tolerance {
    fn from(Tolerance { share, amount }: Tolerance) -> Self {
        Self { share, amount }
    }
}

impl FromStr for Tolerance {
    type Err = Error;

    /// Reads `1%` or `50M`. A bare number of 1 or less is refused, since it is probably meant as a share.
    fn from_str(text: &str) -> Result<Self> {
        if let Some(share) = parse_percentage(text) {
            return Self::relative(share);
        }
        match parse_amount(text) {
            Ok(amount) if amount > 0.0 && amount <= 1.0 => Err(Error::Invalid(format!(
                "a tolerance of {text} is unclear: write {}% for a share, or give a width of {} for an amount",
                if amount < 1.0 { percent(amount) } else { amount },
                2.0 * amount
            ))),
            Ok(amount) => Self::absolute(amount),
            Err(_) => Err(Error::Invalid(format!("{text:?} is not a tolerance such as 1% or 50M"))),
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (percent(self.share), self.amount) {
            (percent, 0.0) => write!(f, "{percent}%"),
            (0.0, amount) => write!(f, "{amount}"),
            (percent, amount) => write!(f, "{percent}% or {amount}"),
        }
    }
}

fn percent(share: f64) -> f64 {
    format!("{share}e2").parse().unwrap_or(share)
}

/// How often a whole answer's intervals must all hold their true values. The default is 95%.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Confidence(f64);

impl Confidence {
    /// A level strictly between 0 and 1.
    pub fn new(level: f64) -> Result<Self> {
        if level > 0.0 && level < 1.0 {
            Ok(Self(level))
        } else {
            Err(Error::Invalid(format!("a confidence must lie between 0 and 1, such as 0.99 or 99%, not {level}")))
        }
    }

    /// The level.
    pub fn level(self) -> f64 {
        self.0
    }
}

impl Default for Confidence {
    fn default() -> Self {
        Self(0.95)
    }
}

impl FromStr for Confidence {
    type Err = Error;

    /// Reads `99%` or `0.99`.
    fn from_str(text: &str) -> Result<Self> {
        let level = parse_percentage(text).or_else(|| text.trim().parse().ok());
        Self::new(level.ok_or_else(|| Error::Invalid(format!("{text:?} is not a confidence such as 99% or 0.99")))?)
    }
}

impl fmt::Display for Confidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", percent(self.0))
    }
}

/// How a query is answered. The default is the exact answer. Clauses at the end of the SQL win over these.
#[derive(Debug, Clone)]
pub struct QueryOptions {
    /// Allows an estimate this close.
    pub tolerance: Option<Tolerance>,
    /// Loosens the tolerance, whether that is given here or in the SQL. Alone it allows nothing.
    pub floor: Option<Tolerance>,
    /// The confidence of the whole answer.
    pub confidence: Confidence,
    /// Allows an estimate: the one reached by then.
    pub time_limit: Option<Duration>,
    /// What makes the intervals.
    pub method: Method,
    /// Stops the query from another thread. If an estimate is allowed, the one reached is given.
    pub cancel: CancelToken,
    /// A result with more rows is refused. The default is five million.
    pub max_rows: usize,
    /// Fails with [`Error::Unbounded`] in place of any work whose memory and time have no known bound, so that a
    /// service can run that where it can be killed. Only scans of sums with modest expressions are left.
    pub bounded_only: bool,
}

impl Default for QueryOptions {
    fn default() -> Self {
        Self {
            tolerance: None,
            floor: None,
            confidence: Confidence::default(),
            time_limit: None,
            method: Method::default(),
            cancel: CancelToken::default(),
            max_rows: 5_000_000,
            bounded_only: false,
        }
    }
}

impl QueryOptions {
    /// The default options with a tolerance.
    pub fn within(tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..Self::default() }
    }

    pub(crate) fn allows_estimates(&self) -> bool {
        self.tolerance.is_some() || self.time_limit.is_some()
    }

    /// Lets the next step of a query go ahead, if it is bounded or need not be.
    pub(crate) fn admit(&self, is_bounded: impl FnOnce() -> bool) -> Result<()> {
        if self.bounded_only && !is_bounded() { Err(Error::Unbounded { time_limit: self.time_limit }) } else { Ok(()) }
    }

    /// The options in force for a statement with these clauses, with the floor folded into the tolerance.
    pub(crate) fn with_clauses(&self, clauses: &Clauses) -> Result<Self> {
        let tolerance = clauses.tolerance.as_deref().map(str::parse).transpose()?.or(self.tolerance);
        Ok(Self {
            tolerance: tolerance.map(|tolerance| self.floor.map_or(tolerance, |floor| tolerance.or(floor))),
            confidence: clauses.confidence.as_deref().map_or(Ok(self.confidence), str::parse)?,
            time_limit: clauses.time_limit.as_deref().map(parse_duration).transpose()?.or(self.time_limit),
            ..self.clone()
        })
    }
}
