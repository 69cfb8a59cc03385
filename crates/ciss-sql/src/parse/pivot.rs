//! PIVOT, written out as an aggregate with a FILTER for each of its columns.
//!
//! The parser knows only part of one of its two forms, so both are rewritten as tokens.

use std::ops::Range;

use datafusion::sql::sqlparser::ast::{Expr, Ident};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::tokens_of;
use crate::error::MAX_DEPTH;
use crate::syntax::MAX_SQL_BYTES;
use crate::syntax::grammar::{Grammar, depth_change, is_word};
use crate::syntax::tree::{Aggregates, text, text_of};
use crate::{Result, SqlError};

/// The most columns that one PIVOT may make.
const MAX_PIVOT_COLUMNS: usize = 1000;

const MAX_PIVOTS: usize = 100;

/// Gives the first column of a statement's result as text, for a PIVOT that does not list its values.
pub type Lister<'a> = &'a mut dyn FnMut(&str) -> Result<Vec<String>>;

type Tokens = [TokenWithSpan];

/// The parts of a PIVOT.
struct Pivot<'a> {
    /// The tokens that it takes up.
    whole: Range<usize>,
    /// Whether it stands for a table, and not for a SELECT.
    is_table: bool,
    source: &'a Tokens,
    /// `column [IN (…)]`.
    on: &'a Tokens,
    using: &'a Tokens,
    group_by: &'a Tokens,
}

pub(super) fn write_out(
    mut tokens: Vec<TokenWithSpan>,
    aggregates: Aggregates<'_>,
    lister: Lister<'_>,
) -> Result<Vec<TokenWithSpan>> {
    let mut bytes = 0;
    if (0..tokens.len()).filter(|&at| is_word(&tokens, at, "pivot")).count() > MAX_PIVOTS {
        return Err(SqlError::Limit(format!("a statement may use the word PIVOT at most {MAX_PIVOTS} times")));
    }
    // An inner one ends first, and the values of an outer one may depend on it.
    while let Some(pivot) = (0..tokens.len())
        .filter_map(|at| pivot_at(&tokens, at))
        .min_by_key(|pivot| (pivot.whole.end, pivot.whole.len()))
    {
        let select = pivot.select(named_queries(&tokens, pivot.whole.start), aggregates, lister)?;
        bytes += select.len();
        if bytes > MAX_SQL_BYTES {
            return Err(SqlError::Limit("the statement is too large with its PIVOT written out".into()));
        }
        let select = if pivot.is_table { format!("({select})") } else { select };
        tokens.splice(pivot.whole, tokens_of(&select)?);
    }
    Ok(tokens)
}

/// The first place from `start` on that is outside further brackets and passes a test, or else the end of these.
fn next_where(tokens: &Tokens, start: usize, test: impl Fn(usize) -> bool) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(start) {
        if depth == 0 && (test(at) || token.token == Token::RParen) {
            return at;
        }
        depth += depth_change(token);
    }
    tokens.len()
}

/// The tokens before a keyword, and those after it.
fn split_at<'a>(tokens: &'a Tokens, keyword: &str) -> (&'a Tokens, &'a Tokens) {
    let at = next_where(tokens, 0, |at| is_word(tokens, at, keyword));
    let length = if keyword == "group" { 2 } else { 1 };
    (&tokens[..at], tokens.get(at + length..).unwrap_or_default())
}

fn pivot_at(tokens: &Tokens, at: usize) -> Option<Pivot<'_>> {
    if !is_word(tokens, at, "pivot") {
        return None;
    }
    if tokens.get(at + 1)?.token == Token::LParen {
        let close = next_where(tokens, at + 2, |_| false);
        let (using, rest) = split_at(&tokens[at + 2..close], "for");
        if !rest.is_empty() && close < tokens.len() {
            let (on, group_by) = split_at(rest, "group");
            let start = start_of_table(tokens, at);
            return Some(Pivot {
                whole: start..close + 1,
                is_table: true,
                source: &tokens[start..at],
                on,
                using,
                group_by,
            });
        }
    }
    let begins_query = at == 0 || matches!(tokens[at - 1].token, Token::LParen | Token::RParen);
    let ends_it = |at: usize| ["order", "limit", "union"].iter().any(|keyword| is_word(tokens, at, keyword));
    let end = next_where(tokens, at + 1, ends_it);
    let (rest, group_by) = split_at(&tokens[at + 1..end], "group");
    let (rest, using) = split_at(rest, "using");
    let (source, on) = split_at(rest, "on");
    let is_pivot = begins_query && !source.is_empty() && !on.is_empty() && split_at(source, "from").1.is_empty();
    // A subquery that is merely named `pivot` is followed by an ON at once, or by a JOIN.
    (is_pivot && split_at(source, "join").1.is_empty()).then_some(Pivot {
        whole: at..end,
        is_table: false,
        source,
        on,
        using,
        group_by,
    })
}

/// Where the table begins that ends before `end`. A join that has had its condition is one table.
fn start_of_table(tokens: &Tokens, end: usize) -> usize {
    let mut depth = 0;
    let mut is_joined = false;
    for at in (0..end).rev() {
        let is = |keyword: &str| depth == 0 && is_word(tokens, at, keyword);
        is_joined |= is("on") || is("using");
        let is_boundary = depth == 0 && matches!(tokens[at].token, Token::Comma | Token::LParen);
        if is_boundary || is("from") || (is("join") && !is_joined) {
            return at + 1;
        }
        depth -= depth_change(&tokens[at]);
    }
    0
}

/// The statement's WITH clause, as far as it ends before a place.
fn named_queries(tokens: &Tokens, before: usize) -> &Tokens {
    let mut end = 0;
    while is_word(tokens, 0, "with") && (end == 0 || tokens.get(end).is_some_and(|token| token.token == Token::Comma)) {
        let keyword = next_where(tokens, end, |at| is_word(tokens, at, "as"));
        let open = next_where(tokens, keyword, |at| tokens[at].token == Token::LParen);
        match next_where(tokens, open + 1, |_| false) {
            close if close < before => end = close + 1,
            _ => break,
        }
    }
    &tokens[..end]
}

/// Tokens as SQL again.
fn sql_of(tokens: &Tokens) -> String {
    let spelled = tokens.iter().map(|token| match &token.token {
        Token::SingleQuotedString(value) => quoted(value, '\''),
        Token::Word(word) if word.quote_style == Some('"') => quoted(&word.value, '"'),
        other => other.to_string(),
    });
    spelled.collect::<Vec<_>>().join(" ")
}

fn quoted(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &format!("{quote}{quote}")))
}

/// One of a list of expressions.
struct Item<'a> {
    /// Those of the expression, without its alias.
    tokens: &'a Tokens,
    expr: Expr,
    alias: Option<Ident>,
}

fn items(mut tokens: &Tokens) -> Result<Vec<Item<'_>>> {
    let mut items = Vec::new();
    while !tokens.is_empty() {
        let end = next_where(tokens, 0, |at| tokens[at].token == Token::Comma);
        let mut parser =
            Parser::new(&Grammar).with_recursion_limit(MAX_DEPTH).with_tokens_with_locations(tokens[..end].to_vec());
        let expr = parser.parse_expr()?;
        let length = parser.index().min(end);
        let alias = match &tokens[length + usize::from(is_word(&tokens[..end], length, "as"))..end] {
            [] => None,
            [TokenWithSpan { token: Token::Word(word), .. }] => Some(Ident::new(&word.value)),
            other => return Err(SqlError::syntax(format!("PIVOT does not expect {}", sql_of(other)))),
        };
        items.push(Item { tokens: &tokens[..length], expr, alias });
        tokens = tokens.get(end + 1..).unwrap_or_default();
    }
    Ok(items)
}

impl Pivot<'_> {
    /// The SELECT that gives the same.
    fn select(&self, named_queries: &Tokens, aggregates: Aggregates<'_>, lister: Lister<'_>) -> Result<String> {
        let (column, listed) = split_at(self.on, "in");
        let Ok([Item { expr: mut pivoted, alias: None, .. }]) = <[_; 1]>::try_from(items(column)?) else {
            return Err(SqlError::unsupported("a PIVOT on several columns; join them with ||"));
        };
        let (column, source) = (sql_of(column), sql_of(self.source));
        let values = match listed {
            [] => found_values(&column, &source, named_queries, lister)?,
            [_, inner @ .., _] if !is_word(inner, 0, "select") => listed_values(&column, inner)?,
            _ => return Err(SqlError::unsupported("a PIVOT whose IN is not a list of values")),
        };
        let mut calls = items(self.using)?;
        if values.len() * calls.len().max(1) > MAX_PIVOT_COLUMNS {
            return Err(SqlError::Limit(format!(
                "a PIVOT may make at most {MAX_PIVOT_COLUMNS} columns; list its values with IN"
            )));
        }
        let mut used = columns_in(&mut pivoted)?;
        for call in &mut calls {
            used.extend(columns_in(&mut call.expr)?);
        }
        used.sort();
        used.dedup();
        let mut columns = vec![match (self.group_by, &used[..]) {
            ([], []) => "*".to_owned(),
            ([], used) => format!("* EXCLUDE ({})", used.join(", ")),
            (keys, _) => sql_of(keys),
        }];
        for PivotValue { test, name: value } in &values {
            if calls.is_empty() {
                columns.push(format!("count(*) FILTER (WHERE {test}) AS {}", quoted(value, '"')));
            }
            for Item { tokens: call, alias, .. } in &calls {
                let name = match alias {
                    Some(alias) => format!("{value}_{}", alias.value),
                    None if calls.len() > 1 => format!("{value}_{}", sql_of(call).replace(' ', "").to_lowercase()),
                    None => value.clone(),
                };
                columns.push(format!("{} AS {}", filtered(call, test, aggregates)?, quoted(&name, '"')));
            }
        }
        Ok(format!("SELECT {} FROM {source} GROUP BY ALL", columns.join(", ")))
    }
}

/// A value of the pivoted column.
struct PivotValue {
    /// The condition that a row has it.
    test: String,
    name: String,
}

/// The values that a column has in the rows of `source`.
fn found_values(column: &str, source: &str, named_queries: &Tokens, lister: Lister<'_>) -> Result<Vec<PivotValue>> {
    let prefix = sql_of(named_queries);
    let counts = format!("SELECT {column} AS pivoted, count(*) FROM {source} WHERE ({column}) IS NOT NULL GROUP BY 1");
    let sql = format!(
        "{prefix} SELECT CAST(pivoted AS VARCHAR) AS spelled FROM ({counts}) ORDER BY spelled LIMIT {}",
        MAX_PIVOT_COLUMNS + 1
    );
    let value =
        |name: String| PivotValue { test: format!("CAST({column} AS VARCHAR) = {}", quoted(&name, '\'')), name };
    Ok(lister(&sql)?.into_iter().map(value).collect())
}

/// The values in the list of an IN.
fn listed_values(column: &str, list: &Tokens) -> Result<Vec<PivotValue>> {
    let value = |Item { tokens, expr: mut value, alias }: Item<'_>| {
        let mut spelled = sql_of(tokens);
        // A bare word is a value here.
        if let Expr::Identifier(word) = &value {
            spelled = quoted(&word.value, '\'');
            value = text(&word.value);
        }
        let name = match &value {
            Expr::TypedString(typed) => typed.value.clone().into_string().unwrap_or_default(),
            other => text_of(other).map_or_else(|| other.to_string(), str::to_owned),
        };
        let test = if spelled.eq_ignore_ascii_case("null") {
            format!("({column}) IS NULL")
        } else {
            format!("({column}) = {spelled}")
        };
        PivotValue { test, name: alias.map_or(name, |alias| alias.value) }
    };
    Ok(items(list)?.into_iter().map(value).collect())
}

/// The names of the columns that an expression uses, quoted.
fn columns_in(expr: &mut Expr) -> Result<Vec<String>> {
    let mut names = Vec::new();
    Aggregates::NONE.walk(expr, &mut |step, _| {
        let name = match step {
            Expr::Identifier(name) => Some(&*name),
            Expr::CompoundIdentifier(parts) => parts.last(),
            _ => None,
        };
        names.extend(name.map(|name| quoted(&name.value.to_lowercase(), '"')));
        Ok(())
    })?;
    Ok(names)
}

/// An expression with a FILTER after each of its aggregates.
fn filtered(call: &Tokens, test: &str, aggregates: Aggregates<'_>) -> Result<String> {
    let is_aggregate = |at: usize| match (&call[at].token, call.get(at + 1).map(|next| &next.token)) {
        (Token::Word(name), Some(Token::LParen)) => aggregates.0(&name.value.to_lowercase()),
        _ => false,
    };
    let mut sql = String::new();
    let mut done = 0;
    while let Some(name) = (done..call.len()).find(|&at| is_aggregate(at)) {
        let end = (next_where(call, name + 2, |_| false) + 1).min(call.len());
        sql += &sql_of(&call[done..end]);
        done = end;
        let mut condition = test.to_owned();
        if is_word(call, end, "filter") {
            let start = end + 2 + usize::from(is_word(call, end + 2, "where"));
            let close = next_where(call, start, |_| false);
            condition += &format!(" AND ({})", sql_of(call.get(start..close).unwrap_or_default()));
            done = (close + 1).min(call.len());
        }
        sql += &format!(" FILTER (WHERE {condition}) ");
    }
    if done == 0 {
        return Err(SqlError::Invalid(format!("PIVOT needs an aggregate such as SUM, not {}", sql_of(call))));
    }
    Ok(sql + &sql_of(&call[done..]))
}
