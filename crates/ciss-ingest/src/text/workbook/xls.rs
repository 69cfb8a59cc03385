//! The currencies in an xls workbook's number formats, which calamine does not pass on. The records are those of MS-XLS.

use std::{
    collections::HashMap,
    io::{self, Read, Seek},
};

use crate::text::sheet_marks::{SheetMarks, unit_of_format};

const FORMULA: u16 = 0x0006;
const END_OF_PART: u16 = 0x000a;
const SHEET: u16 = 0x0085;
const SEVERAL_NUMBERS: u16 = 0x00bd;
const STYLE: u16 = 0x00e0;
const NUMBER: u16 = 0x0203;
const SHORT_NUMBER: u16 = 0x027e;
const FORMAT: u16 = 0x041e;

/// Marks the currencies of the sheet at `position` among all the workbook's sheets.
pub(super) fn read_currencies(file: impl Read + Seek, position: usize, marks: &mut SheetMarks) -> io::Result<()> {
    let mut stream = Vec::new();
    // Files from before 1997 call the stream otherwise, and have other records.
    if let Ok(mut workbook) = cfb::CompoundFile::open(file)?.open_stream("Workbook") {
        workbook.read_to_end(&mut stream)?;
    }
    let mut units = HashMap::new();
    let mut style_formats = Vec::new();
    let mut sheet_starts = Vec::new();
    for (kind, data) in records(&stream) {
        match kind {
            FORMAT => units.extend(word(data, 0).zip(format_code(data).and_then(|code| unit_of_format(&code)))),
            STYLE => style_formats.push(word(data, 2)),
            SHEET => sheet_starts.extend(data.first_chunk().map(|start| u32::from_le_bytes(*start) as usize)),
            _ => {}
        }
    }
    let sheet = sheet_starts.get(position).and_then(|start| stream.get(*start..)).unwrap_or_default();
    for (kind, data) in records(sheet) {
        let cells = match kind {
            NUMBER | SHORT_NUMBER | FORMULA => 1,
            SEVERAL_NUMBERS => data.len().saturating_sub(6) / 6,
            _ => 0,
        };
        let marked = |cell: usize| {
            let style = word(data, 4 + 6 * cell)?;
            let format = (*style_formats.get(usize::from(style))?)?;
            let row = u32::from(word(data, 0)?);
            let column = u32::from(word(data, 2)?) + cell as u32;
            Some(((row, column), units.get(&format)?))
        };
        for (at, unit) in (0..cells).filter_map(marked) {
            marks.add_unit(at, unit);
        }
    }
    Ok(())
}

/// The kind and data of each record, up to the end of the workbook's own part or of a sheet.
fn records(mut bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let kind = word(bytes, 0).filter(|kind| *kind != END_OF_PART)?;
        let (data, rest) = bytes.get(4..)?.split_at_checked(word(bytes, 2)?.into())?;
        bytes = rest;
        Some((kind, data))
    })
}

fn word(data: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*data.get(at..)?.first_chunk()?))
}

/// A format's code is UTF-16, with or without its high bytes.
fn format_code(data: &[u8]) -> Option<String> {
    let (flags, text) = data.get(4..)?.split_first()?;
    Some(match flags & 1 {
        0 => text.iter().copied().map(char::from).collect(),
        _ => encoding_rs::UTF_16LE.decode_without_bom_handling(text).0.into_owned(),
    })
}
