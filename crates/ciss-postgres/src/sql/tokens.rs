//! SQL as Postgres's tokens, and back as text that the engine reads the same way.

use std::fmt::{self, Write};

use ciss::datafusion::sql::sqlparser::dialect::PostgreSqlDialect;
use ciss::datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::failure::{Failure, Result, State, excerpt};

/// The tokens of a script, without blanks and comments, and with all kinds of string as the plain kind.
pub(super) fn tokenize(script: &str) -> Result<Vec<TokenWithSpan>> {
    let tokens = Tokenizer::new(&PostgreSqlDialect {}, script).tokenize_with_location();
    let mut tokens = tokens.map_err(|error| State::Syntax.because(format!("bad SQL: {error}")))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    for TokenWithSpan { token, .. } in &mut tokens {
        match token {
            Token::EscapedStringLiteral(text)
            | Token::UnicodeStringLiteral(text)
            | Token::NationalStringLiteral(text) => {
                *token = Token::SingleQuotedString(std::mem::take(text));
            }
            Token::DollarQuotedString(quoted) => *token = Token::SingleQuotedString(std::mem::take(&mut quoted.value)),
            Token::SingleQuotedByteStringLiteral(_)
            | Token::DoubleQuotedByteStringLiteral(_)
            | Token::HexStringLiteral(_) => {
                return Err(State::Unsupported.because("not supported: bit strings"));
            }
            _ => {}
        }
    }
    Ok(tokens)
}

/// Some tokens, which can be looked at by place or taken from the front.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a>(pub &'a [TokenWithSpan]);

impl<'a> Tokens<'a> {
    pub fn len(self) -> usize {
        self.0.len()
    }

    pub fn iter(self) -> impl Iterator<Item = &'a Token> {
        self.0.iter().map(|token| &token.token)
    }

    pub fn get(self, at: usize) -> Option<&'a Token> {
        self.0.get(at).map(|token| &token.token)
    }

    pub fn is(self, at: usize, wanted: &Token) -> bool {
        self.get(at) == Some(wanted)
    }

    pub fn is_word(self, at: usize, wanted: &str) -> bool {
        matches!(self.get(at), Some(Token::Word(word)) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
    }

    /// A word in lower case, unless it is quoted.
    pub fn name(self, at: usize) -> Option<String> {
        let Token::Word(word) = self.get(at)? else { return None };
        Some(if word.quote_style.is_some() { word.value.clone() } else { word.value.to_lowercase() })
    }

    /// The place of the bracket that closes the one at `open`.
    pub fn closing(self, open: usize) -> Option<usize> {
        let mut depth = 0;
        for at in open..self.len() {
            match self.get(at) {
                Some(Token::LParen | Token::LBracket) => depth += 1,
                Some(Token::RParen | Token::RBracket) => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                return Some(at);
            }
        }
        None
    }

    pub fn take(&mut self, count: usize) -> Self {
        let (taken, rest) = self.0.split_at(count.min(self.len()));
        self.0 = rest;
        Self(taken)
    }

    pub fn take_if(&mut self, wanted: &Token) -> bool {
        let is_next = self.is(0, wanted);
        if is_next {
            self.take(1);
        }
        is_next
    }

    /// Takes all these words, or none.
    pub fn take_words(&mut self, words: &str) -> bool {
        let are_next = words.split(' ').enumerate().all(|(at, word)| self.is_word(at, word));
        if are_next {
            self.take(words.split(' ').count());
        }
        are_next
    }

    /// Takes the first of some phrases that comes next.
    pub fn take_any<'p>(&mut self, phrases: &[&'p str]) -> Option<&'p str> {
        phrases.iter().copied().find(|phrase| self.take_words(phrase))
    }

    pub fn take_name(&mut self) -> Result<String> {
        let name = self.name(0).ok_or_else(|| self.expected("a name"))?;
        self.take(1);
        Ok(name)
    }

    /// Takes brackets if they come next, and gives what is in them.
    pub fn take_brackets(&mut self) -> Result<Option<Self>> {
        if !self.is(0, &Token::LParen) {
            return Ok(None);
        }
        let close = self.closing(0).ok_or_else(|| State::Syntax.because("bad SQL: a bracket is not closed"))?;
        let with_brackets = self.take(close + 1);
        Ok(Some(Self(&with_brackets.0[1..close])))
    }

    /// The items of a list, whose commas are outside brackets.
    pub fn items(mut self) -> Vec<Self> {
        let mut items = Vec::new();
        while self.len() > 0 {
            let mut end = 0;
            while end < self.len() && !self.is(end, &Token::Comma) {
                end = self.closing(end).unwrap_or(self.len()) + 1;
            }
            items.push(self.take(end));
            self.take(1);
        }
        items
    }

    pub fn expected(self, what: &str) -> Failure {
        let found = |first: &TokenWithSpan| format!("{}{}", excerpt(&first.token.to_string()), first.span.start);
        State::Syntax
            .because(format!("bad SQL: expected {what}, found {}", self.0.first().map_or("the end".into(), found)))
    }
}

/// The tokens stay as far apart as they were, so that the engine's messages give their places.
impl fmt::Display for Tokens<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut last = self.0.first().map(|first| first.span.start);
        for TokenWithSpan { token, span } in self.0 {
            let end = last.replace(span.end).unwrap_or(span.start);
            let lines = span.start.line.saturating_sub(end.line);
            let spaces = span.start.column.saturating_sub(if lines == 0 { end.column } else { 1 });
            (0..lines).try_for_each(|_| f.write_char('\n'))?;
            (0..spaces).try_for_each(|_| f.write_char(' '))?;
            match token {
                Token::SingleQuotedString(text) => write!(f, "'{}'", text.replace('\'', "''"))?,
                Token::Word(word) if word.quote_style.is_some() => {
                    write!(f, "\"{}\"", word.value.replace('"', "\"\""))?
                }
                other => write!(f, "{other}")?,
            }
        }
        Ok(())
    }
}
