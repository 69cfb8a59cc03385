//! The first reading of a file: which rows are data, and what their cells hold.

use std::{collections::HashMap, sync::Arc};

use arrow::datatypes::{DataType, Field};
use encoding_rs::Encoding;

use super::{
    Column, TextFile,
    intent::Intent,
    layout::{Layout, RowKind},
    pieces::{Content, Form, Piece},
    profile::Profile,
    review::review,
    rows::Row,
    separator,
};
use crate::{
    ColumnFormat, DecimalMark, FileReport, LeftOut, LineRange, ReadOptions, StatedTotal,
    error::{IngestError, Result},
    names,
    pipeline::in_order,
    types::MAX_COLUMNS,
};

const BLANK: &str = "blank";
/// Past this many entries, blank rows are reported together.
const MAX_LISTED_BLANKS: usize = 1000;

/// What was found in a piece or a whole file.
#[derive(Default)]
pub(super) struct Findings {
    pub rows: u64,
    pub profiles: Vec<Profile>,
    /// The amounts of the rows that await review.
    pub odd_profiles: Vec<Profile>,
    has_odd_rows: bool,
    /// For JSON, the name of each profile.
    keys: Vec<String>,
    left_out: Vec<LeftOut>,
    /// The lines that are left out, other than blank ones.
    lines: Vec<u64>,
    /// The first and last of the blank rows that are too many to list, and their count.
    more_blanks: Option<(u64, u64, u64)>,
    pub totals: Vec<StatedTotal>,
    /// Columns that add up to their total row under a decimal mark.
    pub proofs: Vec<(usize, DecimalMark)>,
    pub warnings: Vec<String>,
    fingerprint: u128,
    encoding: Option<&'static Encoding>,
}

impl Findings {
    pub fn leave_out(&mut self, row: Row<'_>, reason: &str) {
        if reason != BLANK {
            self.lines.push(row.line);
        }
        self.list(LeftOut { line: row.line, last_line: row.line, reason: reason.to_owned(), text: row.summary() });
    }

    fn list(&mut self, entry: LeftOut) {
        let is_full = self.left_out.len() >= MAX_LISTED_BLANKS;
        match self.left_out.last_mut() {
            Some(last)
                if last.last_line + 1 == entry.line && (&last.reason, &last.text) == (&entry.reason, &entry.text) =>
            {
                last.last_line = entry.last_line;
            }
            _ if is_full && entry.reason == BLANK => {
                self.count_blanks((entry.line, entry.last_line, entry.last_line - entry.line + 1));
            }
            _ => self.left_out.push(entry),
        }
    }

    fn count_blanks(&mut self, (first, last, count): (u64, u64, u64)) {
        let earlier = self.more_blanks.unwrap_or((first, last, 0));
        self.more_blanks = Some((earlier.0, last, earlier.2 + count));
    }

    /// Adds a later piece, whose profiles belong at `columns`.
    fn merge(&mut self, piece: Self, columns: &[usize]) {
        for (all, some) in [(&mut self.profiles, piece.profiles), (&mut self.odd_profiles, piece.odd_profiles)] {
            for (profile, &column) in some.iter().zip(columns) {
                all.resize_with(all.len().max(column + 1), Profile::default);
                all[column].merge(profile);
            }
        }
        self.rows += piece.rows;
        self.has_odd_rows |= piece.has_odd_rows;
        self.lines.extend(piece.lines);
        piece.left_out.into_iter().for_each(|entry| self.list(entry));
        piece.more_blanks.into_iter().for_each(|blanks| self.count_blanks(blanks));
        (self.fingerprint, self.encoding) = (piece.fingerprint, piece.encoding);
    }
}

pub(super) fn survey(
    content: Content,
    options: &Arc<ReadOptions>,
    warnings: &mut Vec<String>,
) -> Result<(TextFile, FileReport)> {
    let path = content.name.to_string();
    let layout = if content.is_json() { None } else { Some(Arc::new(first_layout(&content, options)?)) };
    let mut names = layout.as_ref().map_or(Vec::new(), |layout| layout.names.clone());
    let mut positions = HashMap::new();
    let mut found = Findings::default();
    let shared = (layout.clone(), options.clone());
    for piece in in_order(content.jobs(move |piece| survey_piece(&piece, shared.0.as_deref(), &shared.1))) {
        let piece = piece?;
        let mut columns: Vec<usize> = (0..piece.profiles.len()).collect();
        for (column, key) in columns.iter_mut().zip(&piece.keys) {
            *column = *positions.entry(names::key(key)).or_insert_with(|| {
                names.push(key.trim().to_owned());
                names.len() - 1
            });
        }
        if names.len() > MAX_COLUMNS {
            return Err(IngestError::file(&path, format!("the records have more than {MAX_COLUMNS} different keys")));
        }
        found.merge(piece, &columns);
    }
    if let Some(layout) = layout.as_ref().filter(|_| found.has_odd_rows) {
        review(&content, layout, options, &mut found)?;
    }
    // A total such as 1,234,567 shows what the comma in the 27,000 above it means.
    for (column, mark) in std::mem::take(&mut found.proofs) {
        let (shown, marks) = (&found.odd_profiles[column].numbers.marks, &mut found.profiles[column].numbers.marks);
        if shown.possible(2) == [mark as usize] && marks.against(mark as usize).is_none() {
            marks.merge(shown);
        }
    }

    let mut columns = Vec::new();
    for (index, (name, profile)) in names.iter().zip(std::mem::take(&mut found.profiles)).enumerate() {
        if let Some(layout) = layout.as_ref().filter(|layout| layout.header_line > 0) {
            match layout.header.get(index).map_or("", String::as_str) {
                "" if profile.filled() == 0 => continue,
                "" => warnings
                    .push(format!("{path}: column {} has values but no name, and is called {name:?}", index + 1)),
                given if name.split_whitespace().ne(given.split_whitespace()) => {
                    warnings.push(format!("{path}: column {} repeats a name, and is called {name:?}", index + 1));
                }
                _ => {}
            }
        }
        let format = ColumnFormat::of(&Field::new(name, DataType::Utf8, true));
        columns.push(Column { index, intent: Intent::of(name, options), profile, format });
    }
    let header_line = layout.map_or(0, |layout| layout.header_line);
    warnings.append(&mut found.warnings);
    let mut left_out = std::mem::take(&mut found.lines);
    left_out.sort_unstable();
    let report = report(&content, header_line, found);
    Ok((TextFile { content, options: options.clone(), columns, header_line, left_out }, report))
}

fn first_layout(content: &Content, options: &Arc<ReadOptions>) -> Result<Layout> {
    let empty = || IngestError::file(&content.name, "the file is empty");
    let first_job = content.jobs(Ok).next().ok_or_else(empty)??;
    let piece = first_job()?.next().ok_or_else(empty)??;
    Layout::of(content, &piece.rows, options)
}

/// Profiles the data rows of a piece. Without a layout it is JSON, in which every record is data.
fn survey_piece(piece: &Piece, layout: Option<&Layout>, options: &ReadOptions) -> Result<Findings> {
    let Piece { rows, fingerprint, encoding } = piece;
    let of_keys: Vec<Intent> = rows.keys.iter().map(|key| Intent::of(key, options)).collect();
    let intents = layout.map_or(&of_keys, |layout| &layout.intents);
    let mut found =
        Findings { keys: rows.keys.clone(), fingerprint: *fingerprint, encoding: *encoding, ..Findings::default() };
    let mut profiles = vec![Profile::default(); intents.len()];
    found.odd_profiles = profiles.clone();
    let is_data = |row: Row<'_>| {
        let kind = match layout {
            Some(layout) => layout.classify(row)?,
            None if LineRange::any_holds(&options.skip_lines, row.line) => RowKind::Skipped,
            None => RowKind::Data,
        };
        match kind {
            RowKind::Data => found.rows += 1,
            RowKind::Header => {}
            RowKind::Blank => found.leave_out(row, BLANK),
            RowKind::Title => found.leave_out(row, "above the header"),
            RowKind::RepeatedHeader => found.leave_out(row, "repeated header"),
            RowKind::Skipped => found.leave_out(row, "named by --skip-lines"),
            RowKind::Odd(_) => {
                found.has_odd_rows = true;
                for &column in layout.iter().flat_map(|layout| &layout.amounts) {
                    found.odd_profiles[column].see(&[row], column, &intents[column], &options.null_words);
                }
            }
        }
        Ok::<_, IngestError>(matches!(kind, RowKind::Data))
    };
    rows.stripes(is_data, |stripe| {
        for (column, profile) in profiles.iter_mut().enumerate() {
            profile.see(stripe, column, &intents[column], &options.null_words);
        }
        Ok(())
    })?;
    Ok(Findings { profiles, ..found })
}

fn report(content: &Content, header_line: u64, found: Findings) -> FileReport {
    let mut read_as = match (&content.form, content.separator()) {
        (Form::Sheet { .. }, _) => vec!["xlsx".to_owned()],
        (_, Some(separator)) => vec!["CSV".to_owned(), separator::describe(separator)],
        (_, None) => vec!["JSON Lines".to_owned()],
    };
    read_as.extend(found.encoding.map(|encoding| encoding.name().to_owned()));
    read_as.extend((header_line > 1).then(|| format!("header on line {header_line}")));
    let mut left_out = found.left_out;
    left_out.extend(found.more_blanks.map(|(line, last_line, count)| LeftOut {
        line,
        last_line,
        reason: format!("{count} more blank rows among these"),
        text: String::new(),
    }));
    left_out.sort_by_key(|entry| entry.line);
    FileReport {
        path: content.name.to_string(),
        rows: found.rows,
        fingerprint: format!("{:032x}", found.fingerprint),
        read_as: read_as.join(", "),
        left_out,
        totals: found.totals,
    }
}
