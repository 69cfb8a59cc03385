//! A session's options: those of CISS, and those of Postgres that clients set or read.

mod known;
mod startup;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ciss::Accuracy;
use serde::{Deserialize, Serialize};

pub(crate) use self::known::SERVER_VERSION;
use self::known::{KNOWN, Known, Rule};
use crate::failure::{Result, State, excerpt};
use crate::values::Zone;

/// The most options that a session may set, and the longest name and value of one.
const MAX_VALUES: usize = 200;
const MAX_BYTES: usize = 1000;

/// Whose session it is.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub user: String,
    pub database: String,
    /// What Postgres has a process's number for.
    pub number: i32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub identity: Arc<Identity>,
    pub accuracy: Accuracy,
    /// The other options that have been set, by their names in lower case.
    values: BTreeMap<String, String>,
}

/// A `SET`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub name: String,
    /// `None` for the value that the connection began with.
    pub value: Option<String>,
    /// Whether it ends with the transaction.
    pub is_local: bool,
}

fn accuracy_option(name: &str) -> Option<&'static str> {
    let option = name.strip_prefix("ciss.")?;
    Accuracy::OPTIONS.iter().map(|known| known.name).find(|&known| known == option)
}

impl Settings {
    /// The name of an option as Postgres spells it.
    pub fn spelling(name: &str) -> String {
        Known::find(name).map_or(name.to_lowercase(), |known| known.name.into())
    }

    pub fn get(&self, name: &str) -> Result<String> {
        let name = name.to_lowercase();
        if let Some(option) = accuracy_option(&name) {
            let default = if option == "confidence" { "95%" } else { "" };
            return Ok(self.accuracy.get(option).unwrap_or(default).into());
        }
        match name.as_str() {
            "session_authorization" => Ok(self.identity.user.clone()),
            "transaction_isolation" if !self.values.contains_key(&name) => self.get("default_transaction_isolation"),
            _ => self.value(&name).map(str::to_owned).ok_or_else(|| unknown(&name)),
        }
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).or_else(|| Some(Known::find(name)?.default))
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let name = name.to_lowercase();
        if name.len().max(value.len()) > MAX_BYTES
            || self.values.len() == MAX_VALUES && !self.values.contains_key(&name)
        {
            return Err(State::TooLarge.because(format!("a session may set {MAX_VALUES} options of {MAX_BYTES} bytes")));
        }
        if let Some(option) = accuracy_option(&name) {
            let is_unset = ["", "off", "none"].iter().any(|word| value.eq_ignore_ascii_case(word));
            return Ok(self.accuracy.set(option, (!is_unset).then_some(value))?);
        }
        let value = match Known::find(&name) {
            Some(known) => known.accept(value)?,
            // Postgres lets programs keep options of their own under a prefix.
            None if name.contains('.') && !name.starts_with("ciss.") => value.to_owned(),
            None => return Err(unknown(&name)),
        };
        self.values.insert(name, value);
        Ok(())
    }

    /// Gives an option the value that it has in `initial`.
    pub fn reset(&mut self, name: &str, initial: &Self) -> Result<()> {
        let name = name.to_lowercase();
        self.get(&name)?;
        match (accuracy_option(&name), initial.values.get(&name)) {
            (Some(option), _) => self.accuracy.set(option, initial.accuracy.get(option))?,
            (None, Some(value)) => drop(self.values.insert(name, value.clone())),
            (None, None) => drop(self.values.remove(&name)),
        }
        Ok(())
    }

    /// The name and value of each option that CISS knows.
    pub fn all(&self) -> impl Iterator<Item = (String, String)> {
        let own = Accuracy::OPTIONS.iter().map(|option| format!("ciss.{}", option.name));
        self.with_values(own.chain(KNOWN.iter().map(|known| known.name.into())))
    }

    /// The same for those that a client is told of whenever they change.
    pub fn reported(&self) -> impl Iterator<Item = (String, String)> {
        self.with_values(KNOWN.iter().filter(|known| known.is_reported).map(|known| known.name.into()))
    }

    fn with_values(&self, names: impl Iterator<Item = String>) -> impl Iterator<Item = (String, String)> {
        names.filter_map(|name| self.get(&name).ok().map(|value| (name, value)))
    }

    pub fn shows_bounds(&self) -> bool {
        self.values.get("ciss.bounds").is_some_and(|value| value == "on")
    }

    pub fn zone(&self) -> Zone {
        let zone = self.values.get("timezone").and_then(|name| known::zone_named(name));
        zone.unwrap_or_else(|| "+00:00".parse().expect("it is an offset"))
    }

    pub fn zone_unless_utc(&self) -> Option<&str> {
        let is_utc = |name: &&str| ["UTC", "Etc/UTC", "GMT"].iter().any(|utc| name.eq_ignore_ascii_case(utc));
        self.values.get("timezone").map(String::as_str).filter(|name| !is_utc(name))
    }

    pub fn statement_timeout(&self) -> Option<Duration> {
        self.values.get("statement_timeout").and_then(|text| known::time_in(text)).filter(|time| !time.is_zero())
    }

    pub fn wants_notices(&self) -> bool {
        self.values.get("client_min_messages").is_none_or(|level| level != "warning" && level != "error")
    }

    /// Whether all the statements of a transaction must see the same data.
    pub fn needs_repeatable_reads(&self) -> bool {
        let level = self.values.get("transaction_isolation").or(self.values.get("default_transaction_isolation"));
        level.is_some_and(|level| !level.starts_with("read"))
    }
}

fn unknown(name: &str) -> crate::failure::Failure {
    let own =
        Settings::default().all().map(|(name, _)| name).filter(|name| name.starts_with("ciss.")).collect::<Vec<_>>();
    let hint = if name.starts_with("ciss") { format!("; CISS has {}", own.join(", ")) } else { String::new() };
    State::NoObject.because(format!("unrecognized configuration parameter {:?}{hint}", excerpt(name)))
}

impl Known {
    /// A value as it is kept, if the option can have it.
    fn accept(&self, value: &str) -> Result<String> {
        let lower = value.trim().to_lowercase();
        let accepted = match self.rule {
            Rule::Fixed => return Err(State::FixedSetting.because(format!("{} cannot be changed", self.name))),
            Rule::Ignored => Some(value.to_owned()),
            Rule::Switch => known::switch(&lower).map(str::to_owned),
            Rule::OneOf(choices) => choices.contains(&lower.as_str()).then_some(lower),
            Rule::Checked(is_valid) => is_valid(value).then(|| value.to_owned()),
            Rule::Only(is_same) if is_same(&lower) => Some(self.default.into()),
            Rule::Only(_) => {
                return Err(State::Unsupported.because(format!("{} can only be {:?} here", self.name, self.default)));
            }
        };
        accepted
            .ok_or_else(|| State::BadValue.because(format!("invalid value for {}: {:?}", self.name, excerpt(value))))
    }
}
