//! SQL text to a syntax tree, within limits.

mod at;
mod clauses;
mod grammar;
mod limits;
mod long_lists;
mod normalize;
mod pivot;
mod script;
pub(crate) mod tree;
mod unsupported;

use datafusion::sql::sqlparser::ast::Statement;
use datafusion::sql::sqlparser::dialect::DuckDbDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

pub use self::clauses::Clauses;
pub(crate) use self::grammar::Grammar;
pub(crate) use self::limits::too_deep;
use self::limits::{MAX_DEPTH, Outline};
pub(crate) use self::normalize::Names;
pub use self::pivot::Lister;
pub use self::script::{is_complete, split_statements};
use self::tree::{Aggregates, Copier};
use crate::{Mistake, Result, SqlError};

/// The longest statement that is accepted.
pub const MAX_SQL_BYTES: usize = 1 << 20;

/// A statement that is well formed, with its names in lower case and not yet resolved.
#[derive(Debug)]
pub struct Parsed {
    /// Its closing clauses.
    pub clauses: Clauses,
    pub(crate) statement: Statement,
    pub(crate) names: Names,
    pub(crate) outline: Outline,
    /// Whether it has an AT clause or the word `_version`.
    pub(crate) may_use_history: bool,
}

impl Parsed {
    /// Whether it is so small that planning it is sure to be quick.
    pub fn is_small(&self) -> bool {
        self.outline.is_small
    }
}

/// Runs `work` with enough stack for the deepest tree that a statement of this length can give, or be refused for.
pub fn with_stack_for<T>(length: usize, work: impl FnOnce() -> T) -> T {
    let bytes = ((256 << 10) + (length.min(MAX_SQL_BYTES) << 12)).min((32 << 20) + (length.min(MAX_SQL_BYTES) << 8));
    stacker::maybe_grow(bytes, bytes, work)
}

pub(crate) fn parse(sql: &str, aggregates: Aggregates<'_>, lister: Lister<'_>) -> Result<Parsed> {
    if sql.len() > MAX_SQL_BYTES {
        return Err(SqlError::Limit(format!("the statement is longer than {MAX_SQL_BYTES} bytes")));
    }
    let mut tokens = tokens_of(sql)?;
    while tokens.pop_if(|token| token.token == Token::SemiColon).is_some() {}

    let clauses = Clauses::take_from(&mut tokens)?;
    if tokens.iter().any(|token| token.token == Token::SemiColon) {
        return Err(SqlError::Invalid("give one statement at a time".into()));
    }
    limits::check_brackets(&tokens)?;
    let tokens = long_lists::pack(pivot::write_out(grammar::spell_out(tokens), aggregates, lister)?);
    unsupported::check_tokens(&tokens)?;
    let may_use_history = at::may_use_history(&tokens);
    let tokens = if may_use_history { at::write_as_arguments(tokens)? } else { tokens };

    let mut parser = Parser::new(&Grammar).with_recursion_limit(2 * MAX_DEPTH).with_tokens_with_locations(tokens);
    let mut statement = match parser.parse_statements()?.pop() {
        Some(query @ Statement::Query(_)) => query,
        Some(Statement::Explain { .. }) => {
            return Err(SqlError::Invalid("use `ciss explain` in place of EXPLAIN".into()));
        }
        Some(_) => return Err(not_a_query()),
        None => return Err(SqlError::Invalid("there is no statement".into())),
    };
    let outline = limits::check_tree(&mut statement)?;
    let names = normalize::normalize(&mut statement, aggregates, Copier::for_length(sql.len()))?;
    Ok(Parsed { statement, clauses, names, outline, may_use_history })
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
