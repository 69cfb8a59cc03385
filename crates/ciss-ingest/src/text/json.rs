//! Splits JSON Lines into cells, keeping every digit of a number.

use std::{borrow::Cow, collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::rows::TextRows;
use crate::{
    error::{IngestError, Result, excerpt},
    names,
    types::MAX_COLUMNS,
};

/// Records that share few keys take many empty cells, so a piece is cut again when it has this many.
const MAX_CELLS: usize = 1 << 20;

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order, repeats included.
struct Record<'a>(Vec<(Text<'a>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Record<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Record(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Record<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Whether text starts as a JSON object does.
pub(super) fn looks_like(head: &str) -> bool {
    head.trim_start().starts_with("{\"") || head.trim_start().starts_with("{ ")
}

/// Splits whole lines, the first of which is `line`. Nested arrays and objects stay as JSON text.
pub(super) fn split(text: String, path: String, mut line: u64) -> impl Iterator<Item = Result<TextRows>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let mut rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let lines = std::iter::from_fn(|| {
            if rest.is_empty() {
                return None;
            }
            let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            let (record, after) = rest.split_at(end);
            rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default();
            line += 1;
            Some((record, line - 1))
        });
        let rows = split_some(lines, &path);
        start = text.len() - rest.len();
        Some(rows)
    })
}

fn split_some<'a>(lines: impl Iterator<Item = (&'a str, u64)>, path: &str) -> Result<TextRows> {
    let mut rows = TextRows::default();
    let mut columns = HashMap::new();
    // The last line on which each column had a value.
    let mut seen_on = Vec::new();
    for (record, line) in lines {
        if record.trim().is_empty() {
            continue;
        }
        let refuse = |problem: String| IngestError::line(path, line, problem);
        let invalid = |error: serde_json::Error| {
            let cause = error.to_string().replace(" at line 1 column", " at character");
            let hint = if record.trim_start().starts_with('[') { " (`jq -c '.[]'` converts an array)" } else { "" };
            refuse(format!("{cause}; JSON Lines has one whole object on each line{hint}"))
        };
        let Record(members) = serde_json::from_str(record).map_err(invalid)?;
        for (position, (Text(key), value)) in members.into_iter().enumerate() {
            let column = match rows.keys.get(position) {
                Some(usual) if *usual == key => position,
                _ => *columns.entry(names::key(&key)).or_insert(rows.keys.len()),
            };
            if column == rows.keys.len() {
                rows.keys.push(key.to_string());
                seen_on.push(0);
            }
            if column >= MAX_COLUMNS {
                return Err(refuse(format!("the records have too many different keys (at most {MAX_COLUMNS})")));
            }
            if seen_on[column] == line {
                return Err(refuse(format!("the key {:?} appears twice; rename one", excerpt(&key))));
            }
            seen_on[column] = line;
            match value.get() {
                "null" => {}
                quoted if quoted.starts_with('"') => {
                    rows.set(column, &serde_json::from_str::<Text>(quoted).map_err(invalid)?.0, false);
                }
                other => rows.set(column, other, true),
            }
        }
        rows.end_row(line);
        if rows.cells.len() > MAX_CELLS {
            break;
        }
    }
    Ok(rows)
}
