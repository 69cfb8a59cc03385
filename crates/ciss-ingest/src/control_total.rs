//! The sum that an input is said to have.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    DecimalMark,
    value::number::{self, Number, habit},
};

/// An exact amount, such as `1234.50`, `-1,234.50` or `(7)`. Where a mark could be either, a point is decimal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ControlTotal(String);

fn read(text: &str) -> Option<(Number, DecimalMark)> {
    let number = number::parse(text).filter(|number| number.habits & habit::SIDES == 0)?;
    let mark = DecimalMark::ALL.iter().find(|mark| number.scales[**mark as usize].is_some())?;
    Some((number, *mark))
}

impl ControlTotal {
    /// Whether this is `sum`, a plain decimal, to its last digit.
    pub fn equals(&self, sum: &str) -> bool {
        let compare = || {
            let (stated, mark) = read(&self.0)?;
            let found = number::parse(sum)?;
            let scale = found.scales[DecimalMark::Point as usize]?;
            Some(stated.scaled(mark, scale)? == found.digits)
        };
        compare().unwrap_or(false)
    }

    /// Whether this is a sum of floats, but for the noise of adding them up.
    pub fn is_near(&self, sum: f64) -> bool {
        let Some((number, mark)) = read(&self.0) else { return false };
        let Some(stated) = number.float(mark) else { return false };
        let Some(scale) = number.scales[mark as usize] else { return false };
        let rounding = 0.5 * 10f64.powi(-scale.max(2));
        let noise = 1e-14 * sum.abs();
        (stated - sum).abs() < rounding + noise
    }
}

impl FromStr for ControlTotal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        read(text.trim()).ok_or_else(|| format!("{text:?} is not an exact amount such as 1234.50"))?;
        Ok(Self(text.trim().to_owned()))
    }
}

impl TryFrom<String> for ControlTotal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for ControlTotal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
