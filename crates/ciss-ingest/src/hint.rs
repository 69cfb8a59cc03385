//! The options and calls that a message points to.
//!
//! One option is a flag to the command, a keyword to Python and a parameter to the service. So a message sets it
//! between ‹ and ›, by its plain name, and each front end spells that in its own way.

/// What a message suggests using.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hint<'a> {
    /// An option of the call that gave the message: `‹append›`, or with a value `‹skip_lines 7›`.
    Option {
        /// Its name, with underscores.
        name: &'a str,
        /// The value to give it.
        value: Option<&'a str>,
    },
    /// Another call: `‹vacuum()›`, or with one of its options `‹compact(index)›`.
    Call {
        /// Its name.
        name: &'a str,
        /// The option.
        option: Option<&'a str>,
    },
}

/// How a front end writes a hint.
pub type Speller = fn(Hint<'_>) -> String;

/// Anything else between ‹ and › is a user's own text.
const OPTIONS: &str = "allow_duplicate append date_order debit decimal_mark encoding exclude expect_rows expect_total \
                       force header_line index keep_lines measure null replace replace_where separator sheet \
                       skip_lines table type width within";
const CALLS: &str = "compact history load vacuum view";

impl<'a> Hint<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let is_among = |names: &str, name| names.split(' ').any(|known| known == name);
        let (name, value) = text.split_once(' ').map_or((text, None), |(name, value)| (name, Some(value)));
        if is_among(OPTIONS, name) {
            return Some(Self::Option { name, value });
        }
        let (name, option) = text.strip_suffix(')')?.split_once('(')?;
        is_among(CALLS, name).then(|| Self::Call { name, option: Some(option).filter(|option| !option.is_empty()) })
    }

    /// As the `ciss` command takes it, quoted so that it can be pasted into a shell.
    pub fn as_flag(self) -> String {
        let flag = |name: &str| format!("--{}", name.replace('_', "-"));
        match self {
            Self::Option { name, value: None } => flag(name),
            Self::Option { name, value: Some(value) } => format!("{} {}", flag(name), shell_word(value)),
            Self::Call { name, option: None } => format!("`ciss {name}`"),
            Self::Call { name, option: Some(option) } => format!("`ciss {name} {}`", flag(option)),
        }
    }
}

fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_=./,-".contains(c));
    if is_plain && !text.is_empty() && !text.starts_with('-') {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// A message with each of its hints as `speller` writes it.
///
/// ```
/// let message = "leave it out with ‹exclude Net value›";
/// assert_eq!(ciss_ingest::spell_hints(message, |hint| hint.as_flag()), "leave it out with --exclude 'Net value'");
/// ```
pub fn spell_hints(message: &str, speller: Speller) -> String {
    let spell = |piece: &str| {
        let (before, inside) = piece.strip_suffix('›')?.rsplit_once('‹')?;
        Some(before.to_owned() + &speller(Hint::parse(inside)?))
    };
    message.split_inclusive('›').map(|piece| spell(piece).unwrap_or_else(|| piece.to_owned())).collect()
}

/// A user's text as the value in a hint, which it must not be able to end.
pub fn hint_value(text: &str) -> String {
    text.replace(|c: char| c.is_control() || "‹›".contains(c), " ")
}

/// The hint to give a column a type, such as `text`.
pub(crate) fn type_hint(column: &str, type_word: &str) -> String {
    format!("‹type {}›", hint_value(&format!("{column}={type_word}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_are_spelled_and_other_text_is_left_alone() {
        let spelled = |message: &str| spell_hints(message, |hint| hint.as_flag());
        assert_eq!(spelled("‹oui› ‹ ‹skip_lines 7,9-11› › ‹vacuum()›"), "‹oui› ‹ --skip-lines 7,9-11 › `ciss vacuum`");
        assert_eq!(spelled(&format!("‹null {}›", hint_value("a›; it's"))), r"--null 'a ; it'\''s'");
    }
}
