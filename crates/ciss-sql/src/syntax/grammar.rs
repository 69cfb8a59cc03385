//! DuckDB's grammar, where sqlparser's version of it differs.

use std::any::TypeId;

use datafusion::sql::sqlparser::ast::{Expr, UnaryOperator};
use datafusion::sql::sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

/// It has no named arguments, since sqlparser would take `count_if(kind = 'fee')` for one.
#[derive(Debug)]
pub(crate) struct Grammar;

macro_rules! allow {
    ($($feature:ident),*) => {
        $(fn $feature(&self) -> bool { true })*
    };
}

impl Grammar {
    fn power(&self) -> u8 {
        self.prec_value(Precedence::MulDivModOp) + 1
    }
}

impl Dialect for Grammar {
    fn dialect(&self) -> TypeId {
        TypeId::of::<DuckDbDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        DuckDbDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        DuckDbDialect.is_identifier_part(character)
    }

    allow!(allow_extract_single_quotes, supports_bitwise_shift_operators, supports_comma_separated_trim);
    allow!(supports_filter_during_aggregation, supports_from_first_select, supports_group_by_expr);
    allow!(supports_notnull_operator, supports_order_by_all, supports_trailing_commas);
    allow!(supports_select_wildcard_exclude, supports_select_wildcard_replace);
    allow!(supports_window_function_null_treatment_arg);

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::Caret => Some(Ok(self.power())),
            Token::StringConcat => Some(Ok(self.prec_value(Precedence::PlusMinus) - 1)),
            _ => None,
        }
    }

    /// A minus sign binds tighter than `^`.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let negated = |expr| Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(expr) };
        parser.consume_token(&Token::Minus).then(|| parser.parse_subexpr(self.power()).map(negated))
    }
}

/// Whether the token at a place is this word, unquoted.
pub(crate) fn is_word(tokens: &[TokenWithSpan], at: usize, keyword: &str) -> bool {
    matches!(tokens.get(at).map(|token| &token.token), Some(Token::Word(word))
        if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword))
}

/// How many brackets deeper a token leads.
pub(crate) fn depth_change(token: &TokenWithSpan) -> isize {
    match token.token {
        Token::LParen => 1,
        Token::RParen => -1,
        _ => 0,
    }
}

/// Writes out `**`, `ISNULL`, `IN ?` and a FILTER without WHERE, and drops the hint `MATERIALIZED`.
pub(crate) fn spell_out(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut plain: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens {
        let span = token.span;
        let keyword = |word: &str| TokenWithSpan::new(Token::make_keyword(word), span);
        let length = plain.len();
        let word = |back: usize, keyword: &str| is_word(&plain, length.wrapping_sub(back), keyword);
        let is = |back: usize, wanted: Token| plain.get(length.wrapping_sub(back)).is_some_and(|one| *one == wanted);
        let this_is = |keyword: &str| is_word(std::slice::from_ref(&token), 0, keyword);
        if token == Token::Mul && is(1, Token::Mul) {
            plain[length - 1].token = Token::Caret;
        } else if this_is("isnull") && !word(1, "as") && !is(1, Token::Period) {
            plain.extend([keyword("IS"), keyword("NULL")]);
        } else if matches!(token.token, Token::Placeholder(_)) && word(1, "in") && !word(4, "position") {
            plain.extend([TokenWithSpan::new(Token::LParen, span), token, TokenWithSpan::new(Token::RParen, span)]);
        } else if is(1, Token::LParen) && word(2, "filter") && is(3, Token::RParen) && !this_is("where") {
            plain.extend([keyword("WHERE"), token]);
        } else if token == Token::LParen && word(1, "materialized") && (word(2, "as") || word(2, "not")) {
            plain.truncate(length - 1 - usize::from(word(2, "not")));
            plain.push(token);
        } else {
            plain.push(token);
        }
    }
    plain
}
