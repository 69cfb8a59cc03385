//! Chooses a workbook's sheets, and reads them into cells.

mod book;
mod ods;
mod sheet;
mod xls;

use std::sync::Arc;

use calamine::SheetVisible;
use xxhash_rust::xxh3::xxh3_128;

use self::{
    book::Book,
    sheet::{MAX_BYTES, Sheet, SheetBuilder},
};
use super::pieces::{Content, Form};
use crate::{
    ReadOptions,
    error::{IngestError, Result},
    hint_value, names,
    source::Source,
};

/// The sheets that the options name, or else the only one that holds a table.
pub(super) fn read(source: Source, options: &ReadOptions, warnings: &mut Vec<String>) -> Result<Vec<Content>> {
    let source = source.unpacked()?;
    let path = &source.name;
    let mut book = Book::open(&source)?;
    let all = book.worksheets();
    let mut wanted = Vec::new();
    for name in &options.sheets {
        let Some(sheet) = all.iter().find(|sheet| names::same(&sheet.name, name)) else {
            let names = list(all.iter().map(|sheet| &sheet.name));
            return Err(IngestError::file(path, format!("there is no sheet {name:?}; ‹sheet› takes one of {names}")));
        };
        wanted.push(sheet);
    }
    if wanted.is_empty() {
        wanted.extend(all.iter().filter(|sheet| sheet.visible == SheetVisible::Visible));
    }
    let mut sheets: Vec<Sheet> = Vec::new();
    for sheet in wanted {
        let room = MAX_BYTES.saturating_sub(sheets.iter().map(|sheet| sheet.bytes).sum());
        sheets.push(book.read(SheetBuilder::new(path, &sheet.name, options, room))?);
    }
    if options.sheets.is_empty() {
        keep_the_table(path, &mut sheets, warnings)?;
    }
    let fingerprint = source.fingerprint()?;
    let content = |Sheet { name, pieces, marks, .. }| Content {
        form: Form::Sheet {
            pieces,
            marks: Arc::new(marks),
            format: book.format(),
            fingerprint: fingerprint ^ xxh3_128(String::as_bytes(&name)),
        },
        name: format!("{path}[{name}]").into(),
    };
    Ok(sheets.into_iter().map(content).collect())
}

fn keep_the_table(path: &str, sheets: &mut Vec<Sheet>, warnings: &mut Vec<String>) -> Result<()> {
    sheets.retain(|sheet| sheet.width > 0);
    let (height, width) = sheets.iter().map(|sheet| (sheet.height, sheet.width)).max().unwrap_or_default();
    let is_notes = |sheet: &mut Sheet| sheet.width <= 2 && sheet.width < width && sheet.height < height;
    for notes in sheets.extract_if(.., is_notes) {
        warnings.push(format!("{path}: sheet {:?} looks like notes and was passed over; ‹sheet› loads it", notes.name));
    }
    match &sheets[..] {
        [] => Err(IngestError::file(path, "the workbook is empty")),
        [_] => Ok(()),
        [first, ..] => {
            let names = list(sheets.iter().map(|sheet| &sheet.name));
            let first = hint_value(&first.name);
            let problem = format!("sheets {names} all hold tables; name each one to load, as in ‹sheet {first}›");
            Err(IngestError::file(path, problem))
        }
    }
}

fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}
