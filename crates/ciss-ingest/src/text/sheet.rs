//! Reads the sheets of an xlsx workbook into cells.

use std::{io::BufReader, sync::Arc};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use chrono::NaiveTime;
use xxhash_rust::xxh3::xxh3_128;

use super::{
    pieces::{Content, Form},
    rows::Rows,
};
use crate::{
    ReadOptions,
    error::{IngestError, Result, shell_word},
    names,
    source::{Cursor, Source},
};

const PIECE_BYTES: usize = 8 << 20;
/// Sheets are held in memory, as text and eight bytes a cell.
const MAX_BYTES: usize = 600 << 20;
const MAX_SHEET_COLUMNS: u32 = 16_384;

struct Sheet {
    name: String,
    pieces: Vec<Arc<Rows>>,
    /// Rows with at least two cells, and the most cells in a row.
    height: usize,
    width: usize,
}

/// The sheets that the options name, or else the only one that holds a table.
pub(super) fn read(source: Source, options: &ReadOptions, warnings: &mut Vec<String>) -> Result<Vec<Content>> {
    let source = source.unpacked()?;
    let path = &source.name;
    let mut book = Xlsx::new(BufReader::new(source.raw()?)).map_err(|error| unreadable(path, error))?;
    let all: Vec<_> =
        book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    let list =
        |names: &mut dyn Iterator<Item = &String>| names.map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    let mut wanted = Vec::new();
    for name in &options.sheets {
        wanted.push(all.iter().find(|sheet| names::key(&sheet.name) == names::key(name)).ok_or_else(|| {
            let names = list(&mut all.iter().map(|sheet| &sheet.name));
            IngestError::file(path, format!("there is no sheet {name:?}; --sheet takes one of {names}"))
        })?);
    }
    if wanted.is_empty() {
        wanted.extend(all.iter().filter(|sheet| sheet.visible == SheetVisible::Visible));
    }
    let mut budget = MAX_BYTES;
    let sheets = wanted.iter().map(|sheet| read_sheet(&mut book, path, &sheet.name, &mut budget));
    let mut sheets: Vec<Sheet> = sheets.collect::<Result<_>>()?;
    if options.sheets.is_empty() {
        sheets.retain(|sheet| sheet.width > 0);
        let (height, width) = sheets.iter().map(|sheet| (sheet.height, sheet.width)).max().unwrap_or_default();
        let is_notes = |sheet: &mut Sheet| sheet.width <= 2 && sheet.width < width && sheet.height < height;
        for notes in sheets.extract_if(.., is_notes) {
            warnings
                .push(format!("{path}: sheet {:?} looks like notes and was passed over; --sheet loads it", notes.name));
        }
        match &sheets[..] {
            [] => return Err(IngestError::file(path, "the workbook is empty")),
            [_] => {}
            [first, ..] => {
                let (names, first) = (list(&mut sheets.iter().map(|sheet| &sheet.name)), shell_word(&first.name));
                let problem = format!("sheets {names} all hold tables; name each one to load, as in --sheet {first}");
                return Err(IngestError::file(path, problem));
            }
        }
    }
    let fingerprint = source.fingerprint()?;
    let content = |Sheet { name, pieces, .. }| Content {
        form: Form::Sheet { pieces, fingerprint: fingerprint ^ xxh3_128(String::as_bytes(&name)) },
        name: format!("{path}[{name}]").into(),
    };
    Ok(sheets.into_iter().map(content).collect())
}

fn unreadable(path: &str, error: XlsxError) -> IngestError {
    IngestError::file(path, format!("not a readable xlsx workbook ({error}); unpack it first if it is a zip archive"))
}

fn read_sheet(book: &mut Xlsx<BufReader<Cursor>>, path: &str, name: &str, budget: &mut usize) -> Result<Sheet> {
    let mut cells = book.worksheet_cells_reader(name).map_err(|error| unreadable(path, error))?;
    let mut sheet = Sheet { name: name.to_owned(), pieces: Vec::new(), height: 0, width: 0 };
    let size = |rows: &Rows| rows.text.len() + 8 * rows.cells.len();
    let mut rows = Rows::default();
    let (mut line, mut filled) = (0, 0);
    while let Some(cell) = cells.next_cell_with_formula().map_err(|error| unreadable(path, error))? {
        let (row, column) = cell.pos;
        let (text, native) = match text_of(&cell.value) {
            // A formula that no spreadsheet has calculated must not pass for an empty cell.
            (_, _) if cell.value == DataRef::Empty && cell.formula.is_some() => ("#UNCALCULATED".to_owned(), false),
            (text, _) if text.trim().is_empty() => continue,
            found => found,
        };
        let cell_line = u64::from(row) + 1;
        if cell_line < line || column >= MAX_SHEET_COLUMNS {
            return Err(IngestError::line(path, cell_line, format!("sheet {name:?} has a cell out of place")));
        }
        if cell_line > line && line > 0 {
            rows.end_row(line);
            filled = 0;
            if cell_line > line + 1 {
                rows.end_row(line + 1);
            }
            if size(&rows) > PIECE_BYTES {
                *budget -= size(&rows);
                sheet.pieces.push(Arc::new(std::mem::take(&mut rows)));
            }
        }
        line = cell_line;
        rows.set(column as usize, &text, native);
        if size(&rows) > *budget {
            let problem = format!("the workbook holds over {} MiB of cells; save it as CSV", MAX_BYTES >> 20);
            return Err(IngestError::file(path, problem));
        }
        filled += 1;
        sheet.height += usize::from(filled == 2);
        sheet.width = sheet.width.max(filled);
    }
    rows.end_row(line);
    rows.ends_file = true;
    *budget -= size(&rows);
    sheet.pieces.push(Arc::new(rows));
    Ok(sheet)
}

/// A cell as text, and whether it is a number.
fn text_of(value: &DataRef<'_>) -> (String, bool) {
    let text = match value {
        DataRef::Int(number) => return (number.to_string(), true),
        DataRef::Float(number) if number.fract() == 0.0 && number.abs() < 1e16 => return (number.to_string(), true),
        // Spreadsheets keep 15 digits; any after those are the noise of binary arithmetic.
        DataRef::Float(number) => return (format!("{number:.14e}").parse().unwrap_or(*number).to_string(), true),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::DateTime(moment) => match moment.as_datetime().filter(|_| moment.is_datetime()) {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(time) if time.time() == NaiveTime::MIN => time.date().to_string(),
            Some(time) => time.to_string(),
            None => return text_of(&DataRef::Float(moment.as_f64())),
        },
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    };
    (text, false)
}
