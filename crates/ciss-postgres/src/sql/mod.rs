//! A client's SQL: what the session does itself, what the catalogue answers, and what goes to the engine.

mod commands;
mod copy;
mod dialect;
mod templates;
mod tokens;

use std::sync::OnceLock;

use ciss::datafusion::sql::sqlparser::tokenizer::Token;
use serde::{Deserialize, Serialize};

pub(crate) use self::commands::Command;
pub(crate) use self::copy::{CopyFormat, CopyOptions};
use self::tokens::Tokens;
use crate::catalog;
use crate::failure::{Result, State};
use crate::values::Type;

/// The most words and operators of a statement on the catalogue, which bounds how deep its tree can be.
const MAX_CATALOG_TOKENS: usize = 10_000;

/// A statement that has to be planned.
#[derive(Serialize, Deserialize)]
pub(crate) struct Query {
    pub sql: String,
    pub is_on_catalog: bool,
    /// The types that the client gave its first parameters.
    pub declared: Vec<Type>,
    /// The engine's plan, if it was made in this process.
    #[serde(skip)]
    pub prepared: OnceLock<ciss::Prepared>,
}

impl Query {
    fn new(tokens: Tokens<'_>, declared: &[Type]) -> Result<Self> {
        let mut declared = declared.to_vec();
        let is_on_catalog = is_on_catalog(tokens);
        let sql = if is_on_catalog {
            let is_item =
                |token: &Token| matches!(token, Token::Comma | Token::Placeholder(_) | Token::SingleQuotedString(_));
            if tokens.iter().filter(|token| !is_item(token)).count() > MAX_CATALOG_TOKENS {
                let reason = format!("a statement on the catalogue may have {MAX_CATALOG_TOKENS} words and operators");
                return Err(State::TooComplex.because(reason));
            }
            tokens.to_string()
        } else {
            dialect::translate(tokens, &mut declared)?
        };
        Ok(Self { sql, is_on_catalog, declared, prepared: OnceLock::new() })
    }
}

/// Whether a statement names a relation of the catalogue, or else has no table and needs something of Postgres's own.
fn is_on_catalog(tokens: Tokens<'_>) -> bool {
    let is_call = |at: usize| {
        tokens.is(at + 1, &Token::LParen) || tokens.is(at + 3, &Token::LParen) && tokens.is(at + 1, &Token::Period)
    };
    let follows_from = |at: usize| {
        let is_comparison = tokens.is_word(at.wrapping_sub(2), "distinct");
        !is_comparison && ["from", "join"].iter().any(|word| tokens.is_word(at.wrapping_sub(1), word))
    };
    // The engine takes these as lists, and keeps all the digits of their numbers.
    let is_membership = |at: usize| {
        let follows = |operator: Token, word| {
            tokens.is(at.wrapping_sub(3), &operator) && tokens.is_word(at.wrapping_sub(2), word)
        };
        tokens.is(at + 1, &Token::LBracket) && (follows(Token::Eq, "any") || follows(Token::Neq, "all"))
    };
    let mut has_table = false;
    let mut needs_postgres = false;
    for at in 0..tokens.len() {
        let Some(name) = tokens.name(at) else { continue };
        let is_qualified = tokens.is(at.wrapping_sub(1), &Token::Period);
        let schema = if is_qualified { tokens.name(at.wrapping_sub(2)) } else { None };
        let is_catalog_schema = name == "information_schema" || name == "pg_catalog" && follows_from(at);
        let may_be_table = follows_from(at)
            || tokens.is(at.wrapping_sub(1), &Token::Comma)
            || tokens.is(at.wrapping_sub(1), &Token::LParen);
        let is_relation = catalog::has_relation(&name) && schema.map_or(may_be_table, |schema| schema == "pg_catalog");
        if is_relation || is_catalog_schema && tokens.is(at + 1, &Token::Period) {
            return true;
        }
        has_table |= follows_from(at) && !is_call(at);
        needs_postgres |= catalog::is_own_function(&name) && (is_call(at) || catalog::is_bare_function(&name))
            || name == "array" && !is_membership(at)
            || name.starts_with("reg") && Type::named(&name).is_some()
            || name == "oid" && tokens.is(at.wrapping_sub(1), &Token::DoubleColon);
    }
    needs_postgres && !has_table
}
