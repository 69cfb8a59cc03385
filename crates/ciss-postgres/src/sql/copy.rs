//! `COPY … TO STDOUT`, which psql's `\copy` and the bulk readers send.

use ciss::datafusion::sql::sqlparser::tokenizer::Token;

use super::Query;
use super::tokens::{Tokens, tokenize};
use crate::failure::{Failure, Result, State};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CopyFormat {
    Text,
    Csv,
    Binary,
}

#[derive(Clone)]
pub(crate) struct CopyOptions {
    pub format: CopyFormat,
    has_header: bool,
    delimiter: u8,
    null: String,
}

/// Reads what follows `COPY`.
pub(super) fn read(mut rest: Tokens<'_>) -> Result<(Query, CopyOptions)> {
    let query = match rest.take_brackets()? {
        Some(query) => Query::new(query, &[])?,
        None => {
            let parts = 1 + (1..).step_by(2).take_while(|&at| rest.is(at, &Token::Period)).count();
            let table = rest.take(2 * parts - 1);
            let columns = rest.take_brackets()?.map_or("*".into(), |columns| columns.to_string());
            Query::new(Tokens(&tokenize(&format!("SELECT {columns} FROM {table}"))?), &[])?
        }
    };
    if !rest.take_words("to stdout") {
        return Err(Failure::read_only());
    }
    rest.take_words("with");
    let options = match rest.take_brackets()? {
        Some(bracketed) if rest.len() == 0 => bracketed,
        _ => rest,
    };
    Ok((query, CopyOptions::read(options)?))
}

fn take_text(rest: &mut Tokens<'_>) -> Result<String> {
    rest.take_words("as");
    let text = if let Some(Token::SingleQuotedString(text)) = rest.get(0) { Some(text.clone()) } else { rest.name(0) };
    let text = text.ok_or_else(|| rest.expected("a value"))?;
    rest.take(1);
    Ok(text)
}

impl CopyOptions {
    fn read(mut rest: Tokens<'_>) -> Result<Self> {
        let mut format = CopyFormat::Text;
        let mut has_header = false;
        let mut delimiter = None;
        let mut null = None;
        while rest.len() > 0 {
            rest.take_words("format");
            match take_text(&mut rest)?.to_lowercase().as_str() {
                "text" => format = CopyFormat::Text,
                "csv" => format = CopyFormat::Csv,
                "binary" => format = CopyFormat::Binary,
                "header" => {
                    has_header = !matches!(rest.take_any(&["true", "on", "false", "off"]), Some("false" | "off"))
                }
                "delimiter" => delimiter = Some(take_text(&mut rest)?),
                "null" => null = Some(take_text(&mut rest)?),
                other => return Err(State::Unsupported.because(format!("not supported: the option {other} of COPY"))),
            }
            rest.take_if(&Token::Comma);
        }
        let (usual_delimiter, usual_null) = if format == CopyFormat::Csv { (",", "") } else { ("\t", r"\N") };
        match *delimiter.as_deref().unwrap_or(usual_delimiter).as_bytes() {
            [delimiter] if !delimiter.is_ascii_alphanumeric() && !b"\r\n\\\"".contains(&delimiter) => {
                Ok(Self { format, has_header, delimiter, null: null.unwrap_or(usual_null.into()) })
            }
            _ => Err(State::BadValue.because("the delimiter of COPY must be one punctuation mark, space or tab")),
        }
    }

    /// What comes before the rows.
    pub fn opening<'a>(&self, names: impl Iterator<Item = &'a str>) -> Option<Vec<u8>> {
        match self.format {
            CopyFormat::Binary => Some(b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0".into()),
            _ => self.has_header.then(|| self.line(names.map(|name| Some(name.as_bytes())))),
        }
    }

    /// A row of text or CSV.
    pub fn line<'a>(&self, cells: impl Iterator<Item = Option<&'a [u8]>>) -> Vec<u8> {
        let written = cells.map(|cell| match cell {
            None => self.null.clone().into(),
            Some(cell) if self.format == CopyFormat::Csv => self.quoted(cell),
            Some(cell) => self.escaped(cell),
        });
        let mut line = written.collect::<Vec<_>>().join(&self.delimiter);
        line.push(b'\n');
        line
    }

    fn quoted(&self, cell: &[u8]) -> Vec<u8> {
        let is_special = |byte: &u8| [self.delimiter, b'"', b'\r', b'\n'].contains(byte);
        if cell != self.null.as_bytes() && cell != br"\." && !cell.iter().any(is_special) {
            return cell.into();
        }
        let pieces: Vec<&[u8]> = cell.split(|&byte| byte == b'"').collect();
        let with_doubled_quotes = pieces.join(&b"\"\""[..]);
        [&b"\""[..], &with_doubled_quotes, b"\""].concat()
    }

    fn escaped(&self, cell: &[u8]) -> Vec<u8> {
        let mut escaped = Vec::with_capacity(cell.len());
        for &byte in cell {
            match byte {
                b'\t' | b'\r' | b'\n' | b'\\' => escaped.extend(byte.escape_ascii()),
                _ if byte == self.delimiter => escaped.extend([b'\\', byte]),
                _ => escaped.push(byte),
            }
        }
        escaped
    }
}
