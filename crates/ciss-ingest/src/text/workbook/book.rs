//! The four formats of workbook, and what each can tell of a sheet.

use std::{
    fmt::Display,
    io::{BufReader, Read},
};

use calamine::{Data, DataRef, DataType, Ods, Range, Reader, SheetType, Sheets, Xls, Xlsb, Xlsx, XlsxError};
use zip::ZipArchive;

use super::{
    ods,
    sheet::{Sheet, SheetBuilder},
    xls,
};
use crate::{
    error::{IngestError, Result},
    source::{COMPOUND_FILE, Cursor, Source},
    text::sheet_marks::unit_of_format,
};

/// Calamine holds these two formats whole, at several times their size.
const MAX_XLS_BYTES: u64 = 100 << 20;
const MAX_ODS_XML_BYTES: u64 = 1 << 30;

type File = BufReader<Cursor>;

pub(super) struct Book {
    source: Source,
    sheets: Sheets<File>,
    /// The program that wrote it left its formulas for a spreadsheet to calculate.
    asks_to_calculate: bool,
}

fn unreadable(path: &str, error: impl Display) -> IngestError {
    IngestError::file(path, format!("not a readable workbook ({error}); unpack it first if it is a zip archive"))
}

impl Book {
    pub fn open(source: &Source) -> Result<Self> {
        let path = &source.name;
        let file = || source.raw().map(BufReader::new);
        let too_large = || IngestError::file(path, "the workbook is too large for its format; save it as xlsx or CSV");
        let book = |sheets, asks_to_calculate| Ok(Self { source: source.clone(), sheets, asks_to_calculate });
        if source.starts_with(COMPOUND_FILE)? {
            if matches!(Xlsx::new(file()?), Err(XlsxError::Password)) {
                return Err(IngestError::file(path, "the workbook is encrypted; save it without a password"));
            }
            if source.raw()?.len > MAX_XLS_BYTES {
                return Err(too_large());
            }
            return book(Sheets::Xls(Xls::new(file()?).map_err(|error| unreadable(path, error))?), false);
        }
        let mut archive = ZipArchive::new(file()?).map_err(|error| unreadable(path, error))?;
        if let Ok(size) = archive.by_name(ods::CONTENT).map(|content| content.size()) {
            if size > MAX_ODS_XML_BYTES {
                return Err(too_large());
            }
            return book(Sheets::Ods(Ods::new(file()?).map_err(|error| unreadable(path, error))?), false);
        }
        if archive.index_for_name("xl/workbook.bin").is_some() {
            return book(Sheets::Xlsb(Xlsb::new(file()?).map_err(|error| unreadable(path, error))?), false);
        }
        let mut settings = String::new();
        if let Ok(part) = archive.by_name("xl/workbook.xml") {
            part.take(64 << 20).read_to_string(&mut settings).map_err(|error| unreadable(path, error))?;
        }
        let asks_to_calculate =
            ["fullCalcOnLoad=\"1\"", "fullCalcOnLoad=\"true\""].iter().any(|s| settings.contains(s));
        book(Sheets::Xlsx(Xlsx::new(file()?).map_err(|error| unreadable(path, error))?), asks_to_calculate)
    }

    pub fn format(&self) -> &'static str {
        match self.sheets {
            Sheets::Xls(_) => "xls",
            Sheets::Xlsx(_) => "xlsx",
            Sheets::Xlsb(_) => "xlsb",
            Sheets::Ods(_) => "ods",
        }
    }

    pub fn worksheets(&self) -> Vec<calamine::Sheet> {
        self.sheets.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect()
    }

    pub fn read(&mut self, mut sheet: SheetBuilder<'_>) -> Result<Sheet> {
        let path = &self.source.name;
        let name = sheet.name();
        match &mut self.sheets {
            Sheets::Xlsx(book) => read_xlsx(book, path, self.asks_to_calculate, &mut sheet)?,
            Sheets::Xlsb(book) => {
                let failed = |error| unreadable(path, error);
                sheet.merge(book.merge_cells_by_sheet_name(name).map_err(failed)?);
                let mut cells = book.worksheet_cells_reader(name).map_err(failed)?;
                while let Some(cell) = cells.next_cell().map_err(failed)? {
                    sheet.push(cell.get_position(), cell.get_value().clone().into())?;
                }
            }
            Sheets::Xls(book) => {
                sheet.merge(book.merge_cells_by_sheet_name(name).map_err(|error| unreadable(path, error))?);
                let position = book.sheets_metadata().iter().take_while(|other| other.name != name).count();
                let file = BufReader::new(self.source.raw()?);
                xls::read_currencies(file, position, &mut sheet.marks).map_err(|error| unreadable(path, error))?;
                read_whole(&mut self.sheets, path, &mut sheet)?;
            }
            Sheets::Ods(_) => {
                let file = BufReader::new(self.source.raw()?);
                ods::read_marks(file, &mut sheet).map_err(|error| unreadable(path, error))?;
                read_whole(&mut self.sheets, path, &mut sheet)?;
            }
        }
        Ok(sheet.finish())
    }
}

fn read_xlsx(book: &mut Xlsx<File>, path: &str, asks_to_calculate: bool, sheet: &mut SheetBuilder<'_>) -> Result<()> {
    let failed = |error| unreadable(path, error);
    sheet.merge(book.merge_cells_by_sheet_name(sheet.name()).map_err(failed)?);
    let mut cells = book.worksheet_cells_reader(sheet.name()).map_err(failed)?;
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(failed)? {
        if cell.formula.is_some() && lacks_result(&cell.value, asks_to_calculate) {
            sheet.marks.uncalculated.push(cell.pos);
        }
        sheet.push(cell.pos, cell.value.into())?;
    }

    let unit = |style: &calamine::Style| unit_of_format(&style.number_format.as_ref()?.format_code);
    let units: Vec<Option<String>> = cells.styles().iter().map(unit).collect();
    drop(cells);
    if units.iter().any(Option::is_some) {
        let mut cells = book.worksheet_cells_reader(sheet.name()).map_err(failed)?;
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(failed)? {
            if let (DataRef::Float(_), Some(Some(unit))) = (cell.get_value(), units.get(style)) {
                sheet.marks.add_unit(cell.get_position(), unit);
            }
        }
    }
    Ok(())
}

fn lacks_result(of_formula: &DataRef<'_>, asks_to_calculate: bool) -> bool {
    match of_formula {
        DataRef::Empty => true,
        // Some programs write a zero where the result should be.
        DataRef::Float(0.0) => asks_to_calculate,
        DataRef::DateTime(date) => asks_to_calculate && date.as_f64() == 0.0,
        _ => false,
    }
}

fn read_whole(book: &mut Sheets<File>, path: &str, sheet: &mut SheetBuilder<'_>) -> Result<()> {
    let values = book.worksheet_range(sheet.name()).map_err(|error| unreadable(path, error))?;
    let formulas = book.worksheet_formula(sheet.name()).map_err(|error| unreadable(path, error))?;
    // These formats save a missing result as they do an empty one.
    let is_blank = |at| values.get_value(at).is_none_or(|value| value.is_empty() || value.get_string() == Some(""));
    if used_cells(&formulas).all(|(at, _)| is_blank(at)) {
        sheet.marks.uncalculated.extend(used_cells(&formulas).map(|(at, _)| at));
    }
    used_cells::<Data>(&values).try_for_each(|(at, value)| sheet.push(at, value.clone()))
}

/// The cells that are not empty, with their rows and columns in the sheet.
fn used_cells<T: calamine::CellType>(range: &Range<T>) -> impl Iterator<Item = ((u32, u32), &T)> {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().map(move |(row, column, value)| ((top + row as u32, left + column as u32), value))
}
