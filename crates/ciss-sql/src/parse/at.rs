//! `AT (VERSION => …)` after a table, which the parser knows only together with keywords that would hide aliases.

use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::syntax::grammar::is_word;
use crate::versions::{UNITS, VERSION_COLUMN};
use crate::{Result, SqlError};

/// Whether a statement may ask about an earlier version, or the version of a row.
pub(super) fn may_use_history(tokens: &[TokenWithSpan]) -> bool {
    let is_column =
        |token: &Token| matches!(token, Token::Word(word) if word.value.eq_ignore_ascii_case(VERSION_COLUMN));
    (0..tokens.len()).any(|at| begins_clause(tokens, at) || is_column(&tokens[at].token))
}

fn begins_clause(tokens: &[TokenWithSpan], at: usize) -> bool {
    let is = |ahead: usize, wanted: Token| tokens.get(at + ahead).is_some_and(|token| *token == wanted);
    at > 0 && is_word(tokens, at, "at") && is(1, Token::LParen) && is(3, Token::RArrow)
}

/// Writes each clause as arguments of its table: `t a AT (TAG => x)` becomes `t ('#tag', x) a`.
pub(super) fn write_as_arguments(mut tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    let mut next = 0;
    while let Some(at) = (next..tokens.len()).find(|&at| begins_clause(&tokens, at)) {
        let Some(unit) = UNITS.into_iter().find(|unit| is_word(&tokens, at + 2, &unit[1..])) else {
            let place = tokens[at].span.start;
            return Err(SqlError::syntax(format!("AT takes VERSION, TAG or TIMESTAMP{place}")));
        };
        if !matches!(tokens[at - 1].token, Token::Word(_)) {
            let place = tokens[at].span.start;
            return Err(SqlError::syntax(format!("AT must follow the name of a stored table{place}")));
        }
        tokens[at + 2].token = Token::SingleQuotedString(unit.into());
        tokens[at + 3].token = Token::Comma;
        tokens.remove(at);
        let (start, end) = (at - alias_length(&tokens[..at]), end_of_brackets(&tokens, at));
        tokens[start..end].rotate_left(at - start);
        next = at;
    }
    Ok(tokens)
}

/// A printed expression with its clauses as they were before [`write_as_arguments`].
pub(super) fn as_written(printed: String) -> String {
    UNITS.into_iter().filter(|unit| printed.contains(unit)).fold(printed.clone(), |text, unit| {
        text.replace(&format!("('{unit}', "), &format!(" AT ({} => ", unit[1..].to_uppercase()))
    })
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
    let closes = |token: &TokenWithSpan| {
        depth += isize::from(*token == Token::LParen) - isize::from(*token == Token::RParen);
        depth == 0
    };
    tokens[open..].iter().position(closes).map_or(tokens.len(), |close| open + close + 1)
}
