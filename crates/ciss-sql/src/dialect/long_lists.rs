//! A long IN list as one token, since every later step would copy and visit each of its items.

use datafusion::sql::sqlparser::ast::{Expr, UnaryOperator, Value};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::sets::ListText;
use crate::syntax::grammar::is_word;
use crate::syntax::tree::{number_of, text_of};

const LEAST_ITEMS: usize = 200;

/// Replaces the items of each long list of numbers, or of texts, by one constant that holds them all.
pub(crate) fn pack(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    if tokens.len() < 2 * LEAST_ITEMS {
        return tokens;
    }
    let mut packed = Vec::new();
    let mut rest = &tokens[..];
    while let Some((token, after)) = rest.split_first() {
        packed.push(token.clone());
        rest = after;
        if token.token == Token::LParen
            && is_word(&packed, packed.len().wrapping_sub(2), "in")
            && let Some((list, length)) = list_at(rest)
        {
            packed.push(TokenWithSpan::new(Token::Placeholder(list.into_text()), token.span));
            rest = &rest[length..];
        }
    }
    packed
}

/// The list that some tokens begin with, and how many of them it takes before its bracket, if it is long and plain.
fn list_at(tokens: &[TokenWithSpan]) -> Option<(ListText, usize)> {
    let is_in_list = |token: &&TokenWithSpan| !matches!(token.token, Token::LParen | Token::RParen);
    let length = tokens.iter().take_while(is_in_list).count();
    if length < 2 * LEAST_ITEMS || tokens.get(length)?.token != Token::RParen {
        return None;
    }
    let mut list = ListText::default();
    for item in tokens[..length].split(|token| token.token == Token::Comma) {
        match (item.len(), &item.first()?.token, &item.last()?.token) {
            (1, Token::Number(digits, false), _) => list.push_number("", digits)?,
            (2, Token::Minus, Token::Number(digits, false)) => list.push_number("-", digits)?,
            (1, Token::SingleQuotedString(text), _) => list.push_text(text)?,
            _ if item.len() == 1 && is_word(item, 0, "null") => list.push_null(),
            _ => return None,
        }
    }
    Some((list, length))
}

/// The same for a list that is parsed already, and has become plain through the values of its parameters.
pub(crate) fn pack_items(items: Vec<Expr>) -> Vec<Expr> {
    let mut list = ListText::default();
    let push = |item: &Expr| match item {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => list.push_number("-", number_of(expr)?),
        Expr::Value(literal) if literal.value == Value::Null => {
            list.push_null();
            Some(())
        }
        _ if let Some(digits) = number_of(item) => list.push_number("", digits),
        _ => list.push_text(text_of(item)?),
    };
    let is_packed = items.len() > LEAST_ITEMS && items.iter().try_for_each(push).is_some();
    if is_packed { vec![Expr::value(Value::Placeholder(list.into_text()))] } else { items }
}
