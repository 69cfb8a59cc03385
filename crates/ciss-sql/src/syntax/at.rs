//! `AT (VERSION => …)` after a table, which the parser knows only together with keywords that would hide aliases.

use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::grammar::{depth_change, is_word};
use super::tree::text_of;
use crate::{Result, SqlError};

/// The column that gives the version that added a row.
pub(crate) const VERSION_COLUMN: &str = "_version";

/// What an AT clause names a version by.
#[derive(Debug, Clone, Copy)]
pub(crate) enum AtUnit {
    Version,
    Tag,
    Timestamp,
}

impl AtUnit {
    const ALL: [Self; 3] = [Self::Version, Self::Tag, Self::Timestamp];

    /// The first argument of a table, which says what its second is.
    fn marker(self) -> &'static str {
        match self {
            Self::Version => "#version",
            Self::Tag => "#tag",
            Self::Timestamp => "#timestamp",
        }
    }

    fn keyword(self) -> &'static str {
        &self.marker()[1..]
    }
}

/// `AT (unit => value)`.
#[derive(Debug)]
pub(crate) struct AtClause {
    pub unit: AtUnit,
    pub value: Expr,
}

impl AtClause {
    /// The clause that was written as these arguments of a table, if one was.
    pub fn of(arguments: &[FunctionArg]) -> Option<Self> {
        let [FunctionArg::Unnamed(FunctionArgExpr::Expr(marker)), FunctionArg::Unnamed(FunctionArgExpr::Expr(value))] =
            arguments
        else {
            return None;
        };
        let unit = AtUnit::ALL.into_iter().find(|unit| text_of(marker) == Some(unit.marker()))?;
        Some(Self { unit, value: value.clone() })
    }
}

/// Whether a statement may ask about an earlier version, or the version of a row.
pub(crate) fn may_use_history(tokens: &[TokenWithSpan]) -> bool {
    let is_column =
        |token: &Token| matches!(token, Token::Word(word) if word.value.eq_ignore_ascii_case(VERSION_COLUMN));
    (0..tokens.len()).any(|at| begins_clause(tokens, at) || is_column(&tokens[at].token))
}

fn begins_clause(tokens: &[TokenWithSpan], at: usize) -> bool {
    let is = |ahead: usize, wanted: Token| tokens.get(at + ahead).is_some_and(|token| *token == wanted);
    at > 0 && is_word(tokens, at, "at") && is(1, Token::LParen) && is(3, Token::RArrow)
}

/// Writes each clause as arguments of its table: `t a AT (TAG => x)` becomes `t ('#tag', x) a`.
pub(crate) fn write_as_arguments(mut tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    let mut next = 0;
    while let Some(at) = (next..tokens.len()).find(|&at| begins_clause(&tokens, at)) {
        let Some(unit) = AtUnit::ALL.into_iter().find(|unit| is_word(&tokens, at + 2, unit.keyword())) else {
            let place = tokens[at].span.start;
            return Err(SqlError::syntax(format!("AT takes VERSION, TAG or TIMESTAMP{place}")));
        };
        if !matches!(tokens[at - 1].token, Token::Word(_)) {
            let place = tokens[at].span.start;
            return Err(SqlError::syntax(format!("AT must follow the name of a stored table{place}")));
        }
        tokens[at + 2].token = Token::SingleQuotedString(unit.marker().into());
        tokens[at + 3].token = Token::Comma;
        tokens.remove(at);
        let start = at - alias_length(&tokens[..at]);
        let end = end_of_brackets(&tokens, at);
        tokens[start..end].rotate_left(at - start);
        next = at;
    }
    Ok(tokens)
}

/// A printed expression with its clauses as they were before [`write_as_arguments`].
pub(crate) fn as_written(mut printed: String) -> String {
    for unit in AtUnit::ALL {
        if printed.contains(unit.marker()) {
            let as_arguments = format!("('{}', ", unit.marker());
            printed = printed.replace(&as_arguments, &format!(" AT ({} => ", unit.keyword().to_uppercase()));
        }
    }
    printed
}

/// How many of the last tokens are a table's alias.
fn alias_length(tokens: &[TokenWithSpan]) -> usize {
    let Some(before) = tokens.len().checked_sub(2) else { return 0 };
    match &tokens[before].token {
        _ if is_word(tokens, before, "as") => 2,
        _ if is_word(tokens, before, "from") || is_word(tokens, before, "join") => 0,
        Token::Word(_) => 1,
        _ => 0,
    }
}

/// The place after the bracket that closes the one at `open`.
fn end_of_brackets(tokens: &[TokenWithSpan], open: usize) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        depth += depth_change(token);
        if depth == 0 {
            return at + 1;
        }
    }
    tokens.len()
}
