//! The statements that are not plain queries: SHOW TABLES, DESCRIBE, EXPLAIN, and those on temporary views.

use datafusion::sql::sqlparser::ast::Ident;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{IsOptional, Parser};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::script::offsets_in;
use super::tokens_of;
use crate::syntax::grammar::{Grammar, is_word};
use crate::syntax::scopes::TableName;
use crate::{Mistake, Result, SqlError};

/// What is wanted of a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Its rows.
    Rows,
    /// The names and types of its columns.
    Describe,
    /// How it would be answered.
    Explain,
    /// How it was answered.
    ExplainAnalyze,
}

/// A change to a session's temporary views.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ViewChange {
    /// `CREATE TEMP VIEW`.
    Create {
        /// Its name.
        name: String,
        /// Its query.
        sql: String,
        /// Whether it says `OR REPLACE`.
        or_replace: bool,
        /// Whether it says `IF NOT EXISTS`.
        if_not_exists: bool,
    },
    /// `DROP VIEW`.
    Drop {
        /// Its name.
        name: String,
        /// Whether it says `IF EXISTS`.
        if_exists: bool,
    },
}

/// Takes the words that ask for a form off the start of a statement, and leaves a query.
pub(super) fn take_form(tokens: &mut Vec<TokenWithSpan>) -> Result<Form> {
    let is = |at: usize, keyword: &str| is_word(tokens, at, keyword);
    if is(0, "show") && is(tokens.len() - 1, "tables") && (tokens.len() == 2 || tokens.len() == 3 && is(1, "all")) {
        *tokens = tokens_of("SELECT table_name AS name FROM information_schema.tables ORDER BY lower(table_name)")?;
        return Ok(Form::Rows);
    }
    let (form, words) = match () {
        () if is(0, "describe") || is(0, "desc") => {
            (Form::Describe, 1 + usize::from(is(1, "table") && tokens.len() > 2))
        }
        () if is(0, "show") && is(1, "columns") && (is(2, "from") || is(2, "in")) => (Form::Describe, 3),
        () if is(0, "explain") && (is(1, "analyze") || is(1, "analyse")) => (Form::ExplainAnalyze, 2),
        () if is(0, "explain") => (Form::Explain, 1),
        () => return Ok(Form::Rows),
    };
    tokens.drain(..words);
    let is_in_name = |token: &TokenWithSpan| matches!(token.token, Token::Word(_) | Token::Period);
    let is_name = tokens.len() == 1 || tokens.get(1).is_some_and(|token| *token == Token::Period);
    if form == Form::Describe && is_name && tokens.iter().all(is_in_name) {
        tokens.splice(..0, tokens_of("SELECT * FROM")?);
    }
    Ok(form)
}

/// The change that the tokens of `sql` ask for, if they are about a view.
pub(super) fn view_change(sql: &str, tokens: &[TokenWithSpan]) -> Result<Option<ViewChange>> {
    if !is_word(tokens, 0, "create") && !is_word(tokens, 0, "drop") {
        return Ok(None);
    }
    let mut parser = Parser::new(&Grammar).with_tokens_with_locations(tokens.to_vec());
    if parser.parse_keywords(&[Keyword::DROP, Keyword::VIEW]) {
        let if_exists = parser.parse_keywords(&[Keyword::IF, Keyword::EXISTS]);
        let name = view_name(&mut parser)?;
        let _ = parser.parse_one_of_keywords(&[Keyword::CASCADE, Keyword::RESTRICT]);
        parser.expect_token(&Token::EOF)?;
        return Ok(Some(ViewChange::Drop { name, if_exists }));
    }
    parser.advance_token();
    let or_replace = parser.parse_keywords(&[Keyword::OR, Keyword::REPLACE]);
    let is_temporary = parser.parse_one_of_keywords(&[Keyword::TEMP, Keyword::TEMPORARY]).is_some();
    if !parser.parse_keyword(Keyword::VIEW) {
        return Ok(None);
    }
    if !is_temporary {
        return Err(Mistake::ReadOnly
            .saying("SQL cannot save a view; ‹view()› does, and CREATE TEMP VIEW makes one for a session")
            .into());
    }
    let if_not_exists = parser.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]);
    let name = view_name(&mut parser)?;
    let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
    parser.expect_keyword(Keyword::AS)?;
    let (Some(first), Some(last)) = (tokens.get(parser.index()), tokens.last()) else {
        return Err(SqlError::syntax("a view needs a query after AS"));
    };
    let mut offset_of = offsets_in(sql);
    let query = &sql[offset_of(first.span.start)..offset_of(last.span.end)];
    let sql = match columns.iter().map(Ident::to_string).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => query.to_owned(),
        names => format!("SELECT {names} FROM ({query}) AS renamed({names})"),
    };
    Ok(Some(ViewChange::Create { name, sql, or_replace, if_not_exists }))
}

fn view_name(parser: &mut Parser<'_>) -> Result<String> {
    let name = parser.parse_object_name(false)?;
    match (TableName::of(&name), name.0.last().and_then(|last| last.as_ident())) {
        (Some(TableName::Bare(_) | TableName::Qualified(_)), Some(last)) => Ok(last.value.clone()),
        _ => Err(SqlError::Invalid(format!("{name} cannot name a view, since there is only one schema"))),
    }
}
