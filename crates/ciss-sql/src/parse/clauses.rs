//! The clauses that ask for an estimate, at the end of a statement.

use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::parameters::misfit;
use crate::syntax::grammar::is_word;
use crate::{Result, Slots, SqlError, Value};

/// What follows each clause's keywords, as text, so that it is read just as the same option would be.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Clauses {
    /// After `ERROR WITHIN`.
    pub tolerance: Option<String>,
    /// After `AT CONFIDENCE`.
    pub confidence: Option<String>,
    /// After `WITHIN`.
    pub time_limit: Option<String>,
}

impl Clauses {
    /// The clauses with a value in the place of each parameter. A clause that is given none is left out.
    pub fn filled(&self, slots: &Slots, values: &[Value]) -> Result<Self> {
        let fill = |clause: &Option<String>| {
            let Some(text) = clause.as_deref().filter(|text| text.starts_with('$')) else { return Ok(clause.clone()) };
            let (spelling, unit) = text.split_at(text.find([' ', '%']).unwrap_or(text.len()));
            let Some(place) = slots.place_of(spelling) else { return Ok(clause.clone()) };
            match values.get(place) {
                None | Some(Value::Null) => Ok(None),
                Some(Value::Text(text) | Value::Number(text)) => Ok(Some(format!("{text}{unit}"))),
                Some(Value::Integer(number)) => Ok(Some(format!("{number}{unit}"))),
                Some(Value::Float(number)) => Ok(Some(format!("{number}{unit}"))),
                Some(_) => Err(misfit(format!("parameter {spelling} must be text or a number"))),
            }
        };
        Ok(Self {
            tolerance: fill(&self.tolerance)?,
            confidence: fill(&self.confidence)?,
            time_limit: fill(&self.time_limit)?,
        })
    }

    /// Removes the clauses from the end of a statement's tokens.
    pub(super) fn take_from(tokens: &mut Vec<TokenWithSpan>) -> Result<Self> {
        let mut clauses = Self::default();
        let beginning = (0..tokens.len()).find_map(|at| Some((at, Clause::beginning_at(tokens, at)?)));
        let Some((first, mut current)) = beginning else { return Ok(clauses) };
        let mut at = first;
        while at < tokens.len() {
            if let Some(clause) = Clause::beginning_at(tokens, at) {
                let text = clauses.text_of(clause);
                if text.is_some() {
                    return Err(SqlError::syntax(format!("a clause is repeated{}", tokens[at].span.start)));
                }
                *text = Some(String::new());
                current = clause;
                at += clause.keywords();
                continue;
            }
            let text = clauses.text_of(current).get_or_insert_default();
            let would_run_together = matches!(
                (&tokens[at - 1].token, &tokens[at].token),
                (Token::Number(..) | Token::Placeholder(_), Token::Number(..))
                    | (Token::Placeholder(_), Token::Word(_))
            );
            if would_run_together {
                text.push(' ');
            }
            text.push_str(&tokens[at].token.to_string());
            at += 1;
        }
        tokens.truncate(first);
        Ok(clauses)
    }

    fn text_of(&mut self, clause: Clause) -> &mut Option<String> {
        match clause {
            Clause::Tolerance => &mut self.tolerance,
            Clause::Confidence => &mut self.confidence,
            Clause::TimeLimit => &mut self.time_limit,
        }
    }
}

#[derive(Clone, Copy)]
enum Clause {
    Tolerance,
    Confidence,
    TimeLimit,
}

impl Clause {
    fn beginning_at(tokens: &[TokenWithSpan], at: usize) -> Option<Self> {
        let is = |ahead: usize, keyword: &str| is_word(tokens, at + ahead, keyword);
        match () {
            () if is(0, "error") && is(1, "within") => Some(Self::Tolerance),
            () if is(0, "at") && is(1, "confidence") => Some(Self::Confidence),
            () if is(0, "within") && begins_number(tokens, at + 1) => Some(Self::TimeLimit),
            () => None,
        }
    }

    /// How many it begins with.
    fn keywords(self) -> usize {
        match self {
            Self::Tolerance | Self::Confidence => 2,
            Self::TimeLimit => 1,
        }
    }
}

fn begins_number(tokens: &[TokenWithSpan], at: usize) -> bool {
    matches!(tokens.get(at).map(|token| &token.token), Some(Token::Number(..) | Token::Minus | Token::Placeholder(_)))
}
