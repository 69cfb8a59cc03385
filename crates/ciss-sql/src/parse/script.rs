//! Texts that hold several statements.

use datafusion::sql::sqlparser::dialect::DuckDbDialect;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

/// The tokens up to the first that is malformed, without blanks and comments, and whether there is none.
fn tokens(script: &str) -> (Vec<TokenWithSpan>, bool) {
    let mut tokens = Vec::new();
    let whole = Tokenizer::new(&DuckDbDialect, script).tokenize_with_location_into_buf(&mut tokens).is_ok();
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    (tokens, whole)
}

/// Turns the locations of tokens, which must be asked for in order, into places in their text.
pub(super) fn offsets_in(script: &str) -> impl FnMut(Location) -> usize {
    let mut characters = script.char_indices().peekable();
    let mut here = (1, 1);
    move |location: Location| {
        while let Some((_, character)) = characters.next_if(|_| here < (location.line, location.column)) {
            here = if character == '\n' { (here.0 + 1, 1) } else { (here.0, here.1 + 1) };
        }
        characters.peek().map_or(script.len(), |next| next.0)
    }
}

/// The statements of a script. From a malformed token on, the rest is one statement, which reports it.
pub fn split_statements(script: &str) -> Vec<&str> {
    let mut offset_of = offsets_in(script);
    let (tokens, whole) = tokens(script);
    let mut statements = Vec::new();
    let mut start = None;
    let mut after_last = 0;
    for token in tokens {
        if token.token == Token::SemiColon {
            let end = offset_of(token.span.start);
            statements.extend(start.take().map(|start| script[start..end].trim_end()));
            after_last = end + 1;
        } else if start.is_none() {
            start = Some(offset_of(token.span.start));
        }
    }
    match start {
        Some(start) => statements.push(script[start..].trim()),
        None if !whole => statements.push(script[after_last..].trim()),
        None => {}
    }
    statements
}

/// Whether the text ends with a statement's semicolon, as opposed to one in a string or comment.
pub fn is_complete(script: &str) -> bool {
    let (tokens, whole) = tokens(script);
    whole && tokens.last().is_some_and(|token| token.token == Token::SemiColon)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn semicolons_in_strings_names_and_comments_end_nothing() {
        let script = "-- a; b\r\nSELECT 'é;' AS \"x;\" /* ; */ ;;\n\nSELECT 2; -- end;";
        assert_eq!(split_statements(script), ["SELECT 'é;' AS \"x;\" /* ; */", "SELECT 2"]);
        assert_eq!(split_statements("SELECT 1; 'open; SELECT 2;"), ["SELECT 1", "'open; SELECT 2;"]);
        assert!(is_complete(script) && !is_complete("SELECT ';") && !is_complete("SELECT 1 -- ;"));
    }
}
