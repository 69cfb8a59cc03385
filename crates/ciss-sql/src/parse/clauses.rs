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
            let (spelling, unit) = text.split_at(text.trim_end_matches('%').len());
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
        let is = |at: usize, keyword: &str| is_word(tokens, at, keyword);
        let is_number = |at: usize| {
            matches!(
                tokens.get(at).map(|token| &token.token),
                Some(Token::Number(..) | Token::Minus | Token::Placeholder(_))
            )
        };
        // Which clause begins at a token, and how many keywords it has.
        let clause_at = |at: usize| match () {
            () if is(at, "error") && is(at + 1, "within") => Some((0, 2)),
            () if is(at, "at") && is(at + 1, "confidence") => Some((1, 2)),
            () if is(at, "within") && is_number(at + 1) => Some((2, 1)),
            () => None,
        };
        let Some(first) = (0..tokens.len()).find(|&at| clause_at(at).is_some()) else { return Ok(Self::default()) };
        let (mut values, mut current, mut at) = ([const { None::<String> }; 3], 0, first);
        while at < tokens.len() {
            if let Some((clause, keywords)) = clause_at(at) {
                if values[clause].replace(String::new()).is_some() {
                    return Err(SqlError::syntax(format!("a clause is repeated{}", tokens[at].span.start)));
                }
                (current, at) = (clause, at + keywords);
            } else {
                let apart = matches!(tokens[at].token, Token::Number(..))
                    && is_number(at - 1)
                    && tokens[at - 1].token != Token::Minus;
                values[current].get_or_insert_default().push_str(&format!(
                    "{}{}",
                    if apart { " " } else { "" },
                    tokens[at].token
                ));
                at += 1;
            }
        }
        tokens.truncate(first);
        let [tolerance, confidence, time_limit] = values;
        Ok(Self { tolerance, confidence, time_limit })
    }
}
