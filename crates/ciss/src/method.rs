//! The ways to estimate.

use std::fmt;
use std::str::FromStr;

use ciss_estimator::models::{ModelKind, PriorError};

use crate::{Error, Result};

/// What makes an estimate's interval.
///
/// ```
/// use ciss::Method;
///
/// assert_eq!("certified".parse::<Method>()?, Method::default());
/// assert_eq!("pooled:uniform".parse::<Method>()?.name(), "pooled");
/// # Ok::<(), ciss::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Method {
    /// The interval that is proved to hold, for any data and at any stopping point.
    #[default]
    Certified,
    /// A Bayesian model, whose interval holds only as far as the model does. It estimates one SUM or COUNT without
    /// GROUP BY, and any other query is answered exactly.
    Model(ModelKind),
}

impl Method {
    /// Every method, the default first.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Certified].into_iter().chain(ModelKind::ALL.map(Self::Model))
    }

    /// The name that answers carry.
    pub fn name(self) -> &'static str {
        match self {
            Self::Certified => "certified",
            Self::Model(kind) => kind.name(),
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    /// Reads a name, or `pooled:` and a prior.
    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase();
        if let Some(prior) = name.strip_prefix("pooled:") {
            let prior = prior.parse().map_err(|error: PriorError| Error::Invalid(error.to_string()))?;
            return Ok(Self::Model(ModelKind::Pooled(prior)));
        }
        Self::all().find(|method| method.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            Error::Invalid(format!("{text:?} is not a method; choose one of {}", names.join(", ")))
        })
    }
}
