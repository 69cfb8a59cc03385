//! The merged cells and currencies of an OpenDocument sheet, which calamine does not pass on.

use std::{
    error::Error,
    io::{BufReader, Read, Seek},
};

use calamine::Dimensions;
use quick_xml::{
    escape::unescape,
    events::{BytesStart, Event},
};
use zip::ZipArchive;

use super::sheet::{MAX_SHEET_COLUMNS, SheetBuilder};

pub(super) const CONTENT: &str = "content.xml";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(super) fn read_marks(file: impl Read + Seek, sheet: &mut SheetBuilder<'_>) -> Result<()> {
    let mut archive = ZipArchive::new(file)?;
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(archive.by_name(CONTENT)?));
    let mut buffer = Vec::new();
    let mut in_sheet = false;
    let mut row = 0;
    let mut next_row = 0u32;
    let mut column = 0u32;
    loop {
        buffer.clear();
        let element = match xml.read_event_into(&mut buffer)? {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof => return Ok(()),
            _ => continue,
        };
        match element.name().as_ref() {
            "table:table" => in_sheet = attribute(&element, "table:name")?.as_deref() == Some(sheet.name()),
            "table:table-row" if in_sheet => {
                row = next_row;
                next_row = row.saturating_add(count(&element, "table:number-rows-repeated")?);
                column = 0;
            }
            "table:table-cell" | "table:covered-table-cell" if in_sheet => {
                let last_row = row.saturating_add(count(&element, "table:number-rows-spanned")? - 1);
                sheet.merge([Dimensions::new((row, column), (last_row, column))]);
                let next_column = column.saturating_add(count(&element, "table:number-columns-repeated")?);
                if let Some(currency) = attribute(&element, "office:currency")? {
                    for column in column..next_column.min(MAX_SHEET_COLUMNS) {
                        sheet.marks.add_unit((row, column), &currency);
                    }
                }
                column = next_column;
            }
            _ => {}
        }
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Result<Option<String>> {
    let Some(found) = element.try_get_attribute(name)? else { return Ok(None) };
    Ok(Some(unescape(&found.value)?.into_owned()))
}

fn count(element: &BytesStart<'_>, name: &str) -> Result<u32> {
    Ok(attribute(element, name)?.map_or(Ok(1), |text| text.parse())?.max(1))
}
