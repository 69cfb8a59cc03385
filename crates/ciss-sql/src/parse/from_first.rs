//! `FROM t WHERE …` with no SELECT, which the parser reads only if nothing follows the tables.

use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::syntax::grammar::is_word;

const SET_OPERATORS: [&str; 3] = ["union", "intersect", "except"];

/// How far a query has come, at one depth of brackets.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Opening,
    InWithClauses,
    /// It began with the FROM at this place.
    AfterFrom(usize),
    Other,
}

/// Puts `SELECT *` before each query that begins with FROM and has no SELECT.
pub(super) fn add_select(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut lacking = Vec::new();
    let mut stages = vec![Stage::Opening];
    let mut finish = |stage: Stage| {
        if let Stage::AfterFrom(from) = stage {
            lacking.push(from);
        }
    };
    for at in 0..tokens.len() {
        let is = |keyword: &str| is_word(&tokens, at, keyword);
        let Some(stage) = stages.last_mut() else { break };
        match (&tokens[at].token, *stage) {
            (Token::LParen, _) => {
                if *stage == Stage::Opening {
                    *stage = Stage::Other;
                }
                // `trim(FROM text)` is no query.
                stages.push(if is_word(&tokens, at.wrapping_sub(1), "trim") { Stage::Other } else { Stage::Opening });
            }
            (Token::RParen, _) => {
                finish(*stage);
                stages.pop();
            }
            _ if SET_OPERATORS.into_iter().any(is) => finish(std::mem::replace(stage, Stage::Opening)),
            (_, Stage::Opening | Stage::InWithClauses) if is("from") => *stage = Stage::AfterFrom(at),
            (_, Stage::Opening) if is("with") => *stage = Stage::InWithClauses,
            (_, Stage::Opening) if is("all") || is("distinct") => {}
            (_, Stage::Opening) => *stage = Stage::Other,
            _ if is("select") => *stage = Stage::Other,
            _ => {}
        }
    }
    stages.into_iter().for_each(finish);
    if lacking.is_empty() {
        return tokens;
    }
    lacking.sort_unstable();
    let mut completed = Vec::with_capacity(tokens.len() + 2 * lacking.len());
    for (at, token) in tokens.into_iter().enumerate() {
        if lacking.binary_search(&at).is_ok() {
            completed.push(TokenWithSpan::new(Token::make_keyword("SELECT"), token.span));
            completed.push(TokenWithSpan::new(Token::Mul, token.span));
        }
        completed.push(token);
    }
    completed
}
