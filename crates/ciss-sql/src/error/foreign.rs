//! The messages of DataFusion and Arrow, which come as text, as mistakes in SQL's own words.

use super::phrases::PHRASES;
use super::{Mistake, Problem};

/// What the layers of DataFusion and Arrow put before a cause.
const WRAPPERS: [&str; 13] = [
    "Arithmetic overflow: ",
    "Arrow error: ",
    "Cast error: ",
    "Compute error: ",
    "Error during planning: ",
    "Execution error: ",
    "External error: ",
    "Internal error: ",
    "Invalid argument error: ",
    "Not yet implemented: ",
    "Parser error: ",
    "Schema error: ",
    "This feature is not implemented: ",
];
/// What they put after it, for their own developers.
const TRAILERS: [&str; 6] = [
    " No function matches",
    "\nThis issue was likely",
    "\nThis was likely",
    "\n\tCandidate",
    " (DataType: ",
    ". Hint: ",
];
/// A message quotes this much of a value or an expression.
const LONGEST_PART: usize = 300;

/// A message as a problem, which is of the kind `otherwise` unless its words show another.
pub fn problem_in(message: &str, otherwise: Mistake) -> Problem {
    let cause = cause_in(message);
    let known = PHRASES.iter().find_map(|&(mistake, pattern, ours)| {
        let parts = parts_of(cause, pattern)?;
        Some(mistake.saying(if ours.is_empty() { in_sql_words(cause) } else { filled(ours, &parts) }))
    });
    known.unwrap_or_else(|| {
        let line = cause.lines().next().unwrap_or_default();
        let words = shortened(&in_sql_words(line.split(" { ").next().unwrap_or(line)));
        otherwise.saying(if otherwise == Mistake::Unsupported { format!("not supported: {words}") } else { words })
    })
}

fn cause_in(message: &str) -> &str {
    let mut cause = message.rsplit("\ncaused by\n").next().unwrap_or(message);
    loop {
        let of_function =
            || Some(cause.strip_prefix("Function '")?.split_once("' user-defined coercion failed with: ")?.1);
        match WRAPPERS.iter().find_map(|wrapper| cause.strip_prefix(wrapper)).or_else(of_function) {
            Some(inner) => cause = inner,
            None => break,
        }
    }
    let cause = TRAILERS.iter().fold(cause, |cause, trailer| cause.split(trailer).next().unwrap_or(cause));
    cause.trim().trim_end_matches(['.', '!'])
}

/// What stands in `text` at each `{}` of the pattern, if it fits. The text may go on past the pattern's end.
fn parts_of<'a>(text: &'a str, pattern: &str) -> Option<Vec<&'a str>> {
    let mut literals = pattern.split("{}");
    let mut rest = text.strip_prefix(literals.next()?)?;
    let mut parts = Vec::new();
    for literal in literals {
        let (part, after) = if literal.is_empty() { (rest, "") } else { rest.split_once(literal)? };
        parts.push(part);
        rest = after;
    }
    Some(parts)
}

/// A phrase with the first part as it is for `$1`, and in SQL's words for `%1`.
fn filled(phrase: &str, parts: &[&str]) -> String {
    let mut text = String::new();
    for letter in phrase.chars() {
        let part = letter.to_digit(10).and_then(|number| parts.get((number as usize).checked_sub(1)?));
        match part {
            Some(part) if text.ends_with(['$', '%']) => {
                let sigil = text.pop();
                let words = if sigil == Some('$') { shortened(part) } else { shortened(&in_sql_words(part)) };
                text += &words;
            }
            _ => text.push(letter),
        }
    }
    text
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(LONGEST_PART).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Text with Arrow's types under their SQL names, and constants such as `Int64(1)` as they are written.
/// What is in double quotes is a user's, and stays.
fn in_sql_words(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
            _ => rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()).max(first.len_utf8()),
        };
        let (word, after) = rest.split_at(length);
        rest = after;
        let Some(name) = sql_name(word) else {
            plain += word;
            continue;
        };
        let details = in_brackets(rest);
        rest = &rest[details.map_or(0, |details| details.len() + 2)..];
        match (name, details) {
            ("text" | "integer" | "float" | "boolean" | "date", Some(constant)) => plain += constant,
            ("decimal", Some(details)) if details.matches(',').count() > 1 => {
                plain += details.split(',').next().unwrap_or(details);
            }
            ("decimal", Some(digits)) => plain += &format!("decimal({})", digits.replace(' ', "")),
            _ => plain += name,
        }
    }
    plain
}

/// What is between the bracket that opens `text` and its partner.
fn in_brackets(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('(')?;
    let mut depth = 1;
    for (place, letter) in inside.char_indices() {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        if depth == 0 {
            return Some(&inside[..place]);
        }
    }
    None
}

fn sql_name(word: &str) -> Option<&'static str> {
    let kind = word.strip_suffix("Array").or(word.strip_suffix("Type")).unwrap_or(word);
    Some(match kind {
        "Utf8" | "Utf8View" | "LargeUtf8" | "String" | "StringView" | "Dictionary" => "text",
        "Int8" => "tinyint",
        "Int16" => "smallint",
        "Int32" | "Int64" | "UInt8" | "UInt16" | "UInt32" | "UInt64" | "Integer" | "i32" | "i64" => "integer",
        "Float16" | "Float32" | "Float64" | "Float" | "f64" => "float",
        "Decimal" | "Decimal32" | "Decimal64" | "Decimal128" | "Decimal256" | "i128" => "decimal",
        "Numeric" => "a number",
        "Boolean" => "boolean",
        "Date" | "Date32" | "Date64" => "date",
        "Timestamp" | "TimestampSecond" | "TimestampMicrosecond" | "TimestampNanosecond" => "timestamp",
        "Time32" | "Time64" => "time",
        "Interval" | "IntervalMonthDayNano" | "Duration" => "interval",
        "Binary" | "BinaryView" | "LargeBinary" | "FixedSizeBinary" => "bytes",
        "List" | "LargeList" | "FixedSizeList" => "a list",
        "Struct" => "a row",
        "Null" => "NULL",
        "DataFusion" => "CISS",
        _ => return None,
    })
}
