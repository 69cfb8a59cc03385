//! What Postgres's clients write and the engine's dialect lacks or means otherwise, rewritten token by token.

use ciss::datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::templates::as_strftime;
use super::tokens::Tokens;
use crate::failure::{Result, State};
use crate::settings::Settings;
use crate::values::{Base, Type, Value};

const SCHEMAS: [&str; 4] = ["public", "pg_catalog", "pg_temp", "pg_temp_1"];
/// How far the end of a pattern of LIKE is looked for.
const MAX_PATTERN_TOKENS: usize = 100;
/// Stands for an empty list, which `IN` does not take.
const NO_ITEMS: &str = "SELECT NULL WHERE false";

/// The statement in the engine's dialect. A cast that has to go is kept as its parameter's declared type.
pub(super) fn translate(tokens: Tokens<'_>, declared: &mut Vec<Type>) -> Result<String> {
    let mut translation = Translation { old: tokens, new: tokens.0.to_vec(), declared };
    let mut open_brackets = Vec::new();
    for at in 0..tokens.len() {
        match tokens.get(at) {
            Some(Token::LParen) => open_brackets.push(Bracket { open: at, last_comma: None }),
            Some(Token::Comma) => {
                if let Some(bracket) = open_brackets.last_mut() {
                    bracket.last_comma = Some(at);
                }
            }
            Some(Token::RParen) => {
                if let Some(bracket) = open_brackets.pop() {
                    translation.call(&bracket, at)?;
                }
            }
            Some(Token::Word(_)) => translation.word(at, open_brackets.last())?,
            _ => {}
        }
    }
    Ok(Tokens(&translation.new).to_string())
}

struct Bracket {
    open: usize,
    last_comma: Option<usize>,
}

struct Translation<'a> {
    old: Tokens<'a>,
    new: Vec<TokenWithSpan>,
    declared: &'a mut Vec<Type>,
}

impl Translation<'_> {
    fn write(&mut self, at: usize, sql: &str) {
        self.new[at].token = Token::make_word(sql, None);
    }

    fn erase(&mut self, places: std::ops::Range<usize>) {
        for at in places {
            let width = self.new[at].token.to_string().len();
            self.write(at, &" ".repeat(width));
        }
    }

    fn word(&mut self, at: usize, bracket: Option<&Bracket>) -> Result<()> {
        let old = self.old;
        let before = at.wrapping_sub(1);
        let name = old.name(at).unwrap_or_default();
        if SCHEMAS.contains(&name.as_str()) && old.is(at + 1, &Token::Period) && old.name(at + 2).is_some() {
            let has_database = at >= 2 && old.is(before, &Token::Period);
            self.erase(if has_database { at - 2 } else { at }..at + 2);
            return Ok(());
        }
        let before = if old.is(before, &Token::Period) { at.wrapping_sub(3) } else { before };
        let is_cast =
            |bracket: &Bracket| ["cast", "try_cast"].iter().any(|word| old.is_word(bracket.open.wrapping_sub(1), word));
        let is_type = old.is(before, &Token::DoubleColon) || old.is_word(before, "as") && bracket.is_some_and(is_cast);
        match name.as_str() {
            "decimal" | "numeric" | "dec" if is_type && !old.is(at + 1, &Token::LParen) => {
                self.write(at, ciss_sql::ANY_DECIMAL)
            }
            "name" | "bpchar" | "unknown" | "uuid" if is_type => self.write(at, "text"),
            "oid" if is_type => self.write(at, "bigint"),
            "like" | "ilike" => self.escape_pattern(at + 1),
            "timestamp" if old.is(at + 1, &Token::SingleQuotedString("epoch".into())) => {
                self.write(at + 1, "'1970-01-01 00:00:00'")
            }
            // The engine would take the pattern for a plain regular expression, and match other rows.
            "similar" if old.is_word(at + 1, "to") => {
                return Err(
                    State::Unsupported.because("not supported: SIMILAR TO; use LIKE, or ~ for a regular expression")
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// A backslash escapes in a pattern of LIKE, unless ESCAPE names another character.
    fn escape_pattern(&mut self, at: usize) {
        let old = self.old;
        let mut last = at;
        let mut may_have_backslash = false;
        loop {
            let is_call = old.name(last).is_some() && old.is(last + 1, &Token::LParen);
            let end = old.closing(if is_call { last + 1 } else { last });
            let Some(end) = end.filter(|&end| end < at + MAX_PATTERN_TOKENS) else { return };
            may_have_backslash |= (last..=end).any(|at| match old.get(at) {
                Some(Token::SingleQuotedString(text)) => text.contains('\\'),
                other => matches!(other, Some(Token::Placeholder(_))),
            });
            last = end;
            if !matches!(old.get(last + 1), Some(Token::StringConcat | Token::DoubleColon | Token::Period)) {
                break;
            }
            last += 2;
        }
        if may_have_backslash && !old.is_word(last + 1, "escape") {
            let written = Tokens(&self.new[last..=last]).to_string();
            self.write(last, &format!(r"{written} ESCAPE '\' "));
        }
    }

    /// Rewrites what a pair of brackets belongs to.
    fn call(&mut self, bracket: &Bracket, close: usize) -> Result<()> {
        let at = bracket.open.wrapping_sub(1);
        let operator = self.old.get(at.wrapping_sub(1));
        match (self.old.name(at).unwrap_or_default().as_str(), bracket.last_comma) {
            (name @ ("to_char" | "to_date" | "to_timestamp"), Some(comma)) => self.template(name, at, comma + 1..close),
            ("any" | "some", _) if operator == Some(&Token::Eq) => self.membership(" IN ", bracket.open, close),
            ("all", _) if operator == Some(&Token::Neq) => self.membership(" NOT IN ", bracket.open, close),
            _ => Ok(()),
        }
    }

    fn template(&mut self, function: &str, name_at: usize, places: std::ops::Range<usize>) -> Result<()> {
        let is_constant = places.len() == 1 || self.old.is(places.start + 1, &Token::DoubleColon);
        let Some(Token::SingleQuotedString(template)) = self.old.get(places.start).filter(|_| is_constant) else {
            return Err(State::Unsupported.because(format!("the template of {function} must be a plain string")));
        };
        self.new[places.start].token = Token::SingleQuotedString(as_strftime(template, function != "to_char")?);
        self.erase(places.start + 1..places.end);
        self.write(name_at, if function == "to_char" { "strftime" } else { "strptime" });
        if function == "to_date" {
            self.write(places.end, ")::date ");
        }
        Ok(())
    }

    /// The cast of one item, given the places of its array's type.
    fn item_cast(&self, places: std::ops::Range<usize>) -> String {
        let array_type = Tokens(&self.new[places]).to_string();
        let item_type = array_type.split('[').next().unwrap_or_default();
        format!("::{} ", item_type.trim().trim_start_matches('_'))
    }

    fn cast_items(&mut self, places: std::ops::Range<usize>, cast: &str) {
        let mut start = places.start;
        for item in Tokens(self.old.0.get(places).unwrap_or_default()).items() {
            let end = start + item.len();
            let written = Tokens(&self.new[start..end]).to_string();
            self.erase(start..end);
            self.write(start, &format!("({written}){cast}"));
            start = end + 1;
        }
    }

    /// Gives a parameter such as `$1` a type, unless it has one.
    fn declare(&mut self, placeholder: &str, kind: Type) {
        let Ok(number @ 1..) = placeholder[1..].parse::<u16>() else { return };
        let place = usize::from(number) - 1;
        if self.declared.len() <= place {
            self.declared.resize(place + 1, Type::UNKNOWN);
        }
        if self.declared[place] == Type::UNKNOWN {
            self.declared[place] = kind;
        }
    }

    /// `= ANY(array)`, for the ways in which drivers write an array.
    fn membership(&mut self, operator: &str, open: usize, close: usize) -> Result<()> {
        let old = self.old;
        let is_listed = old.is_word(open + 1, "array") && old.is(open + 2, &Token::LBracket);
        let end = if is_listed { old.closing(open + 2).unwrap_or(close) + 1 } else { open + 2 };
        let kind = old.0.get(end + 1..close).and_then(|cast| Type::named(&Tokens(cast).to_string()));
        if end != close && !(old.is(end, &Token::DoubleColon) && matches!(kind, Some(Type::Array(_)))) {
            return Ok(());
        }
        let cast = kind.map_or_else(String::new, |_| self.item_cast(end + 1..close));
        match old.get(open + 1) {
            Some(Token::Placeholder(name)) => {
                if let Some(kind) = kind {
                    self.declare(name, kind);
                }
                self.erase(end..close);
                return Ok(());
            }
            Some(Token::SingleQuotedString(array)) => {
                let items = Value::parse(array, Type::Array(Base::Text), Settings::default().zone())?;
                let quoted = |item: &Value| match item {
                    Value::Null => "NULL".into(),
                    _ => format!("'{}'{cast}", item.text().replace('\'', "''")),
                };
                let list = items.items().iter().map(quoted).collect::<Vec<_>>().join(", ");
                self.write(open + 1, if list.is_empty() { NO_ITEMS } else { &list });
            }
            _ if is_listed => {
                if !cast.is_empty() {
                    self.cast_items(open + 3..end - 1, &cast);
                }
                for at in [open + 1, open + 2, end - 1] {
                    self.erase(at..at + 1);
                }
                if end == open + 4 {
                    self.write(open + 1, NO_ITEMS);
                }
            }
            _ => return Ok(()),
        }
        self.erase(end..close);
        self.erase(open - 2..open - 1);
        self.write(open - 1, operator);
        Ok(())
    }
}
