//! The options that a connection begins with.

use std::collections::BTreeMap;

use super::{Identity, Settings};
use crate::failure::{Result, State, excerpt};

impl Settings {
    /// From the parameters of a startup message.
    pub fn at_startup(mut parameters: BTreeMap<String, String>, number: i32) -> Result<Self> {
        let user = parameters.remove("user").unwrap_or_default();
        let database = parameters.remove("database").filter(|name| !name.is_empty()).unwrap_or(user.clone());
        let mut settings = Self { identity: Identity { user, database, number }.into(), ..Self::default() };
        // The client is told that it is UTF8, and takes that up.
        parameters.remove("client_encoding");
        let options = assignments_in(&parameters.remove("options").unwrap_or_default())?;
        for (name, value) in options.into_iter().chain(parameters) {
            settings.set(&name, &value)?;
        }
        Ok(settings)
    }
}

/// The names and values in `-c name=value --other=value`, where a backslash escapes the next character.
fn assignments_in(options: &str) -> Result<Vec<(String, String)>> {
    let mut words = vec![String::new()];
    let mut characters = options.chars();
    while let Some(character) = characters.next() {
        if character.is_whitespace() {
            words.push(String::new());
        } else if let Some(word) = words.last_mut() {
            word.extend(if character == '\\' { characters.next() } else { Some(character) });
        }
    }
    let assignment = |word: &String| {
        let pair = word.strip_prefix("--").or(word.strip_prefix("-c")).unwrap_or(word).split_once('=');
        let refusal = || State::Syntax.because(format!("write the option {:?} as -c name=value", excerpt(word)));
        pair.map(|(name, value)| (name.replace('-', "_"), value.trim_matches('\'').to_owned())).ok_or_else(refusal)
    };
    words.iter().filter(|word| !word.is_empty() && *word != "-c").map(assignment).collect()
}
