//! SQL text to a syntax tree, within limits.

mod balance;
mod clauses;
mod commands;
mod from_first;
mod limits;
mod pivot;
mod script;
mod unsupported;

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::Statement;
use datafusion::sql::sqlparser::dialect::DuckDbDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

pub use self::clauses::Clauses;
pub use self::commands::{Form, ViewChange};
use self::limits::Outline;
pub use self::pivot::Lister;
pub use self::script::{is_complete, split_statements};
use crate::dialect::long_lists;
use crate::error::MAX_DEPTH;
use crate::syntax::grammar::{self, Grammar};
use crate::syntax::tree::Aggregates;
use crate::syntax::{MAX_SQL_BYTES, at};
use crate::{Mistake, Result, Slots, SqlError, SqlSize};

/// A statement that is well formed.
#[derive(Debug, Clone)]
pub enum Request {
    /// A query, or a question about one.
    Query(Box<Parsed>),
    /// A change to the temporary views.
    View(ViewChange),
}

/// A query that is well formed, and whose names are not yet resolved.
#[derive(Debug, Clone)]
pub struct Parsed {
    /// What is wanted of it.
    pub form: Form,
    /// Its closing clauses.
    pub clauses: Clauses,
    /// Its parameters.
    pub slots: Arc<Slots>,
    pub(crate) statement: Statement,
    pub(crate) outline: Outline,
    /// Whether it has an AT clause or the word `_version`.
    pub(crate) may_use_history: bool,
    /// The size of its SQL, and of each view that has been written out in it.
    pub(crate) size: SqlSize,
}

impl Parsed {
    /// Holds it to the limits after it has grown.
    pub(crate) fn check_again(&mut self) -> Result<()> {
        self.outline = limits::check_tree(&mut self.statement)?;
        Ok(())
    }
}

pub(crate) fn parse(sql: &str, aggregates: Aggregates<'_>, lister: Lister<'_>) -> Result<Request> {
    if sql.len() > MAX_SQL_BYTES {
        return Err(SqlError::Limit(format!("the statement is longer than {MAX_SQL_BYTES} bytes")));
    }
    let mut tokens = tokens_of(sql)?;
    while tokens.pop_if(|token| token.token == Token::SemiColon).is_some() {}

    if tokens.iter().any(|token| token.token == Token::SemiColon) {
        return Err(SqlError::Invalid("give one statement at a time".into()));
    }
    if let Some(change) = commands::view_change(sql, &tokens)? {
        return Ok(Request::View(change));
    }
    let form = commands::take_form(&mut tokens)?;
    let slots = Arc::new(Slots::number(&mut tokens)?);
    let clauses = Clauses::take_from(&mut tokens)?;
    limits::check_brackets(&tokens)?;
    let tokens = from_first::add_select(grammar::spell_out(tokens));
    let tokens = long_lists::pack(pivot::write_out(tokens, aggregates, lister)?);
    unsupported::check_tokens(&tokens)?;
    let may_use_history = at::may_use_history(&tokens);
    let tokens = if may_use_history { at::write_as_arguments(tokens)? } else { tokens };

    let mut statement = query_in(tokens)?;
    let outline = limits::check_tree(&mut statement)?;
    let parsed = Parsed { form, clauses, slots, statement, outline, may_use_history, size: SqlSize::of(sql) };
    Ok(Request::Query(Box::new(parsed)))
}

fn query_in(tokens: Vec<TokenWithSpan>) -> Result<Statement> {
    let begins_query = tokens.first().is_some_and(|first| *first == Token::LParen)
        || ["select", "from", "with", "values"].iter().any(|word| grammar::is_word(&tokens, 0, word));
    // Another statement is read only to tell it from a slip. Its levels take few bytes each, and much stack.
    let depth = if begins_query { 2 * MAX_DEPTH } else { 4 };
    let mut parser = Parser::new(&Grammar).with_recursion_limit(depth).with_tokens_with_locations(tokens);
    match parser.parse_statements().map(|mut statements| statements.pop()) {
        Ok(Some(query @ Statement::Query(_))) => Ok(query),
        Ok(Some(_)) => Err(not_a_query()),
        Ok(None) => Err(SqlError::Invalid("there is no statement".into())),
        Err(ParserError::RecursionLimitExceeded) if !begins_query => Err(not_a_query()),
        Err(error) => Err(error.into()),
    }
}

/// The names of a statement's parameters, as [`Slots::names`] gives them. One that cannot be read has none.
pub fn parameter_names(sql: &str) -> Vec<String> {
    let slots = tokens_of(sql).and_then(|mut tokens| Slots::number(&mut tokens));
    slots.map(|slots| slots.names().to_vec()).unwrap_or_default()
}

/// The tokens of some SQL, without spaces and comments.
fn tokens_of(sql: &str) -> Result<Vec<TokenWithSpan>> {
    let mut tokens = Tokenizer::new(&DuckDbDialect, sql).tokenize_with_location().map_err(ParserError::from)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    Ok(tokens)
}

pub(crate) fn not_a_query() -> SqlError {
    Mistake::ReadOnly
        .saying("only SELECT statements are allowed: SQL can neither change a table nor reach a file")
        .into()
}
