//! How close an answer must be, as every front end takes it: named options, given as text.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{Error, QueryOptions, Result, Tolerance, parse_amount, parse_duration};

/// One of the options of an [`Accuracy`].
#[derive(Debug)]
pub struct AccuracyOption {
    /// Its name, with underscores.
    pub name: &'static str,
    /// What its value is, in a word.
    pub value_name: &'static str,
    /// What it does, in a line.
    pub about: &'static str,
    apply: fn(&mut QueryOptions, &str) -> Result<()>,
}

/// The accuracy options that a user has set. Each is checked when it is set. With none, answers are exact.
///
/// ```
/// let mut accuracy = ciss::Accuracy::default();
/// accuracy.set("within", Some("1%"))?;
/// assert!(accuracy.set("confidence", Some("sure")).is_err());
/// assert_eq!(accuracy.get("within"), Some("1%"));
/// assert_eq!(accuracy.options().tolerance, Some(ciss::Tolerance::relative(0.01)?));
/// # Ok::<(), ciss::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Accuracy(BTreeMap<&'static str, String>);

/// The two ways to give a tolerance.
const RIVALS: [&str; 2] = ["within", "width"];

impl Accuracy {
    /// Every option.
    pub const OPTIONS: &[AccuracyOption] = &[
        AccuracyOption {
            name: "within",
            value_name: "TOLERANCE",
            about: "Every estimate is this close to its true value: 1% or 50M",
            apply: |options, text| text.parse().map(|within| options.tolerance = Some(within)),
        },
        AccuracyOption {
            name: "width",
            value_name: "AMOUNT",
            about: "Every interval is at most this wide",
            apply: |options, text| Tolerance::width(parse_amount(text)?).map(|width| options.tolerance = Some(width)),
        },
        AccuracyOption {
            name: "floor",
            value_name: "AMOUNT",
            about: "An error this small is always accepted, so that tiny groups need no full scan",
            apply: |options, text| Tolerance::absolute(parse_amount(text)?).map(|floor| options.floor = Some(floor)),
        },
        AccuracyOption {
            name: "confidence",
            value_name: "LEVEL",
            about: "How often the whole answer must hold: 99% or 0.99 [default: 95%]",
            apply: |options, text| text.parse().map(|confidence| options.confidence = confidence),
        },
        AccuracyOption {
            name: "time_limit",
            value_name: "TIME",
            about: "Stop after this long, with the interval reached: 50ms or 2s",
            apply: |options, text| parse_duration(text).map(|limit| options.time_limit = Some(limit)),
        },
        AccuracyOption {
            name: "method",
            value_name: "NAME",
            about: "What makes the interval: certified, the default, is proved, and the others are Bayesian models",
            apply: |options, text| text.parse().map(|method| options.method = method),
        },
    ];

    /// Reads options that are given together, so that `within` and `width` cannot both be among them.
    pub fn from_pairs(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Result<Self> {
        let mut accuracy = Self::default();
        for (name, text) in pairs {
            let name = name.as_ref();
            if RIVALS.contains(&name) && RIVALS.iter().any(|&rival| rival != name && accuracy.0.contains_key(rival)) {
                return Err(Error::Invalid("give either ‹within› or ‹width›, not both".into()));
            }
            accuracy.set(name, Some(text.as_ref()))?;
        }
        Ok(accuracy)
    }

    /// Sets an option, or with `None` returns it to its default. `within` and `width` take each other's place.
    pub fn set(&mut self, name: &str, text: Option<&str>) -> Result<()> {
        let option = Self::OPTIONS.iter().find(|option| option.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::OPTIONS.iter().map(|option| option.name).collect();
            Error::Invalid(format!("there is no option {name:?}; those of accuracy are {}", names.join(", ")))
        })?;
        if let Some(text) = text {
            (option.apply)(&mut QueryOptions::default(), text)?;
        }
        let is_tolerance = RIVALS.contains(&name);
        self.0.retain(|&set, _| set != name && !(is_tolerance && RIVALS.contains(&set)));
        if let Some(text) = text {
            self.0.insert(option.name, text.to_owned());
        }
        Ok(())
    }

    /// An option as it was given, if it is set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The options of a query that asks for this.
    pub fn options(&self) -> QueryOptions {
        let mut options = QueryOptions::default();
        for option in Self::OPTIONS {
            if let Some(text) = self.get(option.name) {
                (option.apply)(&mut options, text).expect("it was checked when it was set");
            }
        }
        options
    }
}

/// From a map whose values are text, numbers or null.
impl<'de> Deserialize<'de> for Accuracy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut pairs = Vec::new();
        for (name, value) in BTreeMap::<String, Value>::deserialize(deserializer)? {
            match value {
                Value::Null => Self::default().set(&name, None).map_err(D::Error::custom)?,
                Value::String(text) => pairs.push((name, text)),
                other => pairs.push((name, other.to_string())),
            }
        }
        Self::from_pairs(pairs).map_err(D::Error::custom)
    }
}
