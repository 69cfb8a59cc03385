//! Telling statements apart.

use std::sync::Arc;

use ciss::datafusion::sql::sqlparser::tokenizer::Token;

use super::tokens::{Tokens, tokenize};
use super::{CopyOptions, Query, copy};
use crate::failure::{Failure, Result, State};
use crate::settings::Assignment;
use crate::values::Type;

/// The first words of the statements that change something.
const CHANGES: &str = "alter analyze cluster comment create delete drop grant import insert lock merge notify reassign \
    refresh reindex revoke security truncate update vacuum";
const UNSUPPORTED: &str = "call checkpoint do listen load";

/// Where there is an optional name, `None` stands for `ALL`.
pub(crate) enum Command {
    Query(Arc<Query>),
    ChangeView {
        query: Arc<Query>,
        tag: &'static str,
    },
    Copy(Arc<Query>, CopyOptions),
    Begin(Vec<Assignment>),
    End {
        commits: bool,
        begins_another: bool,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    Set(Vec<Assignment>),
    Reset(Option<String>),
    Show(Option<String>),
    DiscardAll,
    Prepare(String, Arc<Query>),
    /// The query selects the arguments.
    Execute(String, Option<Arc<Query>>),
    Deallocate(Option<String>),
    Declare {
        name: String,
        query: Arc<Query>,
        is_binary: bool,
        is_held: bool,
    },
    Fetch {
        name: String,
        rows: usize,
        only_moves: bool,
    },
    Close(Option<String>),
    /// It has nothing to act on here, and this tag.
    Idle(&'static str),
}

impl Command {
    pub fn all_in(script: &str, declared: &[Type]) -> Result<Vec<Self>> {
        let tokens = tokenize(script)?;
        let statements = tokens.split(|token| token.token == Token::SemiColon).filter(|tokens| !tokens.is_empty());
        statements.map(|tokens| Self::read(Tokens(tokens), declared)).collect()
    }

    fn read(whole: Tokens<'_>, declared: &[Type]) -> Result<Self> {
        let query = |tokens| Query::new(tokens, declared).map(Arc::new);
        let mut rest = whole;
        let first = rest.take(1).name(0).unwrap_or_default();
        let is_about_view = (1..5).any(|at| whole.is_word(at, "view")) && !whole.is_word(1, "materialized");
        let command = match first.as_str() {
            "begin" | "start" => {
                rest.take_any(&["work", "transaction"]);
                Self::Begin(transaction_modes(&mut rest, "transaction_isolation"))
            }
            "commit" | "end" | "rollback" | "abort" => {
                Self::end(&mut rest, matches!(first.as_str(), "commit" | "end"))?
            }
            "savepoint" => Self::Savepoint(rest.take_name()?),
            "release" => Self::Release(name_after("savepoint", &mut rest)?),
            "set" => Self::Set(assignments(&mut rest)?),
            "reset" => Self::Reset(all_or(&mut rest, option_name)?),
            "show" if !rest.is_word(rest.len().wrapping_sub(1), "tables") => {
                Self::Show(all_or(&mut rest, option_name)?)
            }
            "discard" if rest.take_words("all") => Self::DiscardAll,
            "discard" if rest.take_any(&["plans", "sequences"]).is_some() => Self::Idle("DISCARD"),
            "unlisten" => return Ok(Self::Idle("UNLISTEN")),
            "prepare" => return Self::prepare(rest),
            "execute" => Self::Execute(rest.take_name()?, rest.take_brackets()?.map(arguments)),
            "deallocate" => Self::Deallocate(all_or(&mut rest, |rest| name_after("prepare", rest))?),
            "declare" => return Self::declare(rest, declared),
            "fetch" | "move" => Self::fetch(&mut rest, first == "move")?,
            "close" => Self::Close(all_or(&mut rest, Tokens::take_name)?),
            "copy" => {
                let (query, options) = copy::read(rest)?;
                return Ok(Self::Copy(query.into(), options));
            }
            "create" if is_about_view => return Ok(Self::ChangeView { query: query(whole)?, tag: "CREATE VIEW" }),
            "drop" if is_about_view => return Ok(Self::ChangeView { query: query(whole)?, tag: "DROP VIEW" }),
            word if CHANGES.split(' ').any(|change| change == word) => return Err(Failure::read_only()),
            word if UNSUPPORTED.split(' ').any(|other| other == word) => {
                return Err(State::Unsupported.because(format!("not supported: {}", word.to_uppercase())));
            }
            _ => return query(whole).map(Self::Query),
        };
        if rest.len() > 0 { Err(rest.expected("the end of the statement")) } else { Ok(command) }
    }

    fn end(rest: &mut Tokens<'_>, commits: bool) -> Result<Self> {
        rest.take_any(&["work", "transaction"]);
        if !commits && rest.take_words("to") {
            return name_after("savepoint", rest).map(Self::RollbackTo);
        }
        let chaining = rest.take_any(&["and chain", "and no chain"]);
        Ok(Self::End { commits, begins_another: chaining == Some("and chain") })
    }

    fn prepare(mut rest: Tokens<'_>) -> Result<Self> {
        let name = rest.take_name()?;
        let kind = |tokens: Tokens<'_>| Type::named(&tokens.to_string()).ok_or_else(|| tokens.expected("a type"));
        let declared =
            rest.take_brackets()?.into_iter().flat_map(Tokens::items).map(kind).collect::<Result<Vec<_>>>()?;
        if !rest.take_words("as") {
            return Err(rest.expected("AS"));
        }
        Ok(Self::Prepare(name, Query::new(rest, &declared)?.into()))
    }

    fn declare(mut rest: Tokens<'_>, declared: &[Type]) -> Result<Self> {
        let name = rest.take_name()?;
        let choices =
            ["binary", "asensitive", "insensitive", "no scroll", "scroll", "cursor", "with hold", "without hold"];
        let given: Vec<&str> = std::iter::from_fn(|| rest.take_any(&choices)).collect();
        if !given.contains(&"cursor") || !rest.take_words("for") {
            return Err(rest.expected("CURSOR FOR"));
        }
        let query = Query::new(rest, declared)?.into();
        Ok(Self::Declare { name, query, is_binary: given.contains(&"binary"), is_held: given.contains(&"with hold") })
    }

    fn fetch(rest: &mut Tokens<'_>, only_moves: bool) -> Result<Self> {
        let is_backward = rest.take_any(&["prior", "first", "last", "absolute", "relative", "backward"]).is_some();
        rest.take_any(&["next", "forward"]);
        if is_backward || rest.is(0, &Token::Minus) {
            return Err(State::Unsupported.because("a cursor can only go forward"));
        }
        let rows = match rest.get(0) {
            Some(Token::Number(digits, _)) => {
                let count = digits.parse().map_err(|_| rest.expected("a count"))?;
                rest.take(1);
                count
            }
            _ if rest.take_words("all") => usize::MAX,
            _ => 1,
        };
        rest.take_any(&["from", "in"]);
        Ok(Self::Fetch { name: rest.take_name()?, rows, only_moves })
    }
}

fn name_after(optional_word: &str, rest: &mut Tokens<'_>) -> Result<String> {
    if rest.len() > 1 {
        rest.take_words(optional_word);
    }
    rest.take_name()
}

fn all_or<'a>(rest: &mut Tokens<'a>, name: impl Fn(&mut Tokens<'a>) -> Result<String>) -> Result<Option<String>> {
    if rest.take_any(&["all", "prepare all"]).is_some() { Ok(None) } else { name(rest).map(Some) }
}

fn arguments(list: Tokens<'_>) -> Arc<Query> {
    Query { sql: format!("SELECT {list}"), is_on_catalog: true, declared: Vec::new(), prepared: Default::default() }
        .into()
}

fn option_name(rest: &mut Tokens<'_>) -> Result<String> {
    let phrases = [
        ("time zone", "timezone"),
        ("transaction isolation level", "transaction_isolation"),
        ("session authorization", "session_authorization"),
        ("names", "client_encoding"),
        ("schema", "search_path"),
    ];
    if let Some((_, name)) = phrases.into_iter().find(|(phrase, _)| rest.take_words(phrase)) {
        return Ok(name.into());
    }
    let mut name = rest.take_name()?;
    while rest.take_if(&Token::Period) {
        name = format!("{name}.{}", rest.take_name()?);
    }
    Ok(name)
}

/// Only the isolation level matters, since every transaction is read-only.
fn transaction_modes(rest: &mut Tokens<'_>, option: &str) -> Vec<Assignment> {
    let mut assignments = Vec::new();
    loop {
        if rest.take_words("isolation level") {
            let level = rest.take_any(&["read uncommitted", "read committed", "repeatable read", "serializable"]);
            let is_local = option == "transaction_isolation";
            assignments.push(Assignment {
                name: option.into(),
                value: Some(level.unwrap_or_default().into()),
                is_local,
            });
        } else if rest.take_any(&["read only", "read write", "not deferrable", "deferrable"]).is_none()
            && !rest.take_if(&Token::Comma)
        {
            return assignments;
        }
    }
}

fn assignments(rest: &mut Tokens<'_>) -> Result<Vec<Assignment>> {
    if rest.take_words("session characteristics as transaction") {
        return Ok(transaction_modes(rest, "default_transaction_isolation"));
    }
    let has_scope = !rest.is_word(1, "authorization");
    let is_local = has_scope && rest.take_any(&["session", "local"]) == Some("local");
    if rest.take_words("transaction") {
        return Ok(transaction_modes(rest, "transaction_isolation"));
    }
    let name = option_name(rest)?;
    if !rest.take_words("to") {
        rest.take_if(&Token::Eq);
    }
    let value_of = |item: Tokens<'_>| match (item.get(0), item.len()) {
        (Some(Token::SingleQuotedString(text)), 1) => text.clone(),
        (Some(Token::Word(word)), 1) => word.value.clone(),
        _ => item.to_string(),
    };
    let value = match rest.len() {
        0 => return Err(rest.expected("a value")),
        _ if rest.take_any(&["default", "local"]).is_some() => None,
        all => Some(rest.take(all).items().into_iter().map(value_of).collect::<Vec<_>>().join(", ")),
    };
    Ok(vec![Assignment { name, value, is_local }])
}
