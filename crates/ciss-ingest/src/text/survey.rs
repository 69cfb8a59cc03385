//! The first reading of a file: which rows are data, and what their cells hold.

use std::{collections::HashMap, sync::Arc};

use arrow::datatypes::{DataType, Field};

use super::{
    Column, TextFile,
    classify::RowKind,
    findings::{BLANK, Findings},
    intent::Intent,
    layout::Layout,
    pieces::{Content, Form, Piece},
    profile::Profile,
    review::review,
    rows::Row,
    separator,
};
use crate::{
    ColumnFormat, FileReport, LineRange, ReadOptions,
    error::{IngestError, Result},
    names,
    pipeline::in_order,
    types::MAX_COLUMNS,
};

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
        found = review(&content, layout, &found)?;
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
    warnings.extend(found.warnings(&path));
    let wrong_total = found.wrong_total.take();
    let mut left_out = std::mem::take(&mut found.lines);
    left_out.sort_unstable();
    let report = report(&content, header_line, found);
    Ok((TextFile { content, options: options.clone(), columns, header_line, left_out, wrong_total }, report))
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
    let mut found = Findings::default();
    (found.keys, found.fingerprint, found.encoding) = (rows.keys.clone(), *fingerprint, *encoding);
    let mut profiles = vec![Profile::default(); intents.len()];
    found.odd_profiles = profiles.clone();
    let is_data = |index, row: Row<'_>| {
        let kind = match layout {
            Some(layout) => layout.classify(rows, index)?,
            None if LineRange::any_holds(&options.skip_lines, row.line) => RowKind::Skipped,
            None => RowKind::Data,
        };
        match kind {
            RowKind::Data => found.rows += 1,
            RowKind::Header => {}
            RowKind::Blank => found.leave_out(row, BLANK),
            RowKind::Title => found.leave_out(row, "above the header"),
            RowKind::Units => found.leave_out(row, "units under the header"),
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
    found.profiles = profiles;
    Ok(found)
}

fn report(content: &Content, header_line: u64, mut found: Findings) -> FileReport {
    let mut read_as = match (&content.form, content.separator()) {
        (Form::Sheet { .. }, _) => vec!["xlsx".to_owned()],
        (_, Some(separator)) => vec!["CSV".to_owned(), separator::describe(separator)],
        (_, None) => vec!["JSON Lines".to_owned()],
    };
    read_as.extend(found.encoding.map(|encoding| encoding.name().to_owned()));
    read_as.extend((header_line > 1).then(|| format!("header on line {header_line}")));
    FileReport {
        path: content.name.to_string(),
        rows: found.rows,
        fingerprint: format!("{:032x}", found.fingerprint),
        read_as: read_as.join(", "),
        left_out: found.take_left_out(),
        totals: found.totals,
    }
}
