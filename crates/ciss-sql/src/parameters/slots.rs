//! Which parameters a statement has.

use std::collections::HashMap;

use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{Parameters, Value, misfit};
use crate::{Result, SqlError};

/// As many as the Postgres protocol can carry.
const MAX_PARAMETERS: usize = 65_535;

/// A statement's parameters, in order.
#[derive(Debug, Clone, Default)]
pub struct Slots {
    /// In lower case and without the `$`. Those of `?` and `$1` are numbers.
    names: Vec<String>,
    places: HashMap<String, usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Anonymous,
    Numbered,
    Named,
}

impl Slots {
    /// Finds the parameters among some tokens, and writes each `?` as `$1`, `$2` and so on.
    pub(crate) fn number(tokens: &mut [TokenWithSpan]) -> Result<Self> {
        let mut slots = Self::default();
        let mut first_style = None;
        for TokenWithSpan { token, span } in tokens {
            let Token::Placeholder(spelling) = token else { continue };
            let bad = |reason: &str| SqlError::syntax(format!("{reason}{}", span.start));
            let name = spelling[1..].to_lowercase();
            let (style, number) = match name.chars().next() {
                None if spelling == "?" => (Style::Anonymous, Some(slots.len() + 1)),
                Some('0'..='9') if let Ok(number @ 1..) = name.parse::<usize>() => (Style::Numbered, Some(number)),
                None | Some('0'..='9') => return Err(bad("a parameter is written ?, $1 or $name")),
                Some(_) => (Style::Named, None),
            };
            if *first_style.get_or_insert(style) != style {
                return Err(bad("write all parameters in one way: as ?, as $1 or as $name"));
            }
            if number.unwrap_or(slots.len()) > MAX_PARAMETERS {
                return Err(SqlError::Limit(format!("the statement has more than {MAX_PARAMETERS} parameters")));
            }
            while number.is_some_and(|number| slots.len() < number) {
                slots.add((slots.len() + 1).to_string());
            }
            let name = number.map_or(name, |number| number.to_string());
            *spelling = format!("${name}");
            slots.add(name);
        }
        Ok(slots)
    }

    fn add(&mut self, name: String) {
        if !self.places.contains_key(&name) {
            self.places.insert(name.clone(), self.names.len());
            self.names.push(name);
        }
    }

    /// Their names, in lower case and without the `$`. Those of `?` and `$1` are numbers.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    /// The place of the one that is spelled so.
    pub(crate) fn place_of(&self, spelling: &str) -> Option<usize> {
        self.places.get(spelling.strip_prefix('$')?).copied()
    }

    /// The value of each.
    pub fn values(&self, given: &Parameters) -> Result<Vec<Value>> {
        match given {
            Parameters::List(values) if values.len() == self.len() => Ok(values.clone()),
            Parameters::List(values) => {
                let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
                let (wanted, given) = (count(self.len(), "parameter"), count(values.len(), "value"));
                Err(misfit(format!("the statement has {wanted}, and was given {given}")))
            }
            Parameters::Named(values) => self.named_values(values),
        }
    }

    fn named_values<'a>(&self, given: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Result<Vec<Value>> {
        let mut values = vec![None; self.len()];
        for (name, value) in given {
            let Some(&place) = self.places.get(&name.trim_start_matches('$').to_lowercase()) else { continue };
            if values[place].replace(value.clone()).is_some() {
                return Err(misfit(format!("parameter ${} was given two values", self.names[place])));
            }
        }
        let missing = |name: &String| misfit(format!("parameter ${name} was given no value"));
        values.into_iter().zip(&self.names).map(|(value, name)| value.ok_or_else(|| missing(name))).collect()
    }
}
