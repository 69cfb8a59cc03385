//! The first reading of a file: which rows are data, and what their cells hold.

use std::{collections::HashMap, sync::Arc};

use arrow::datatypes::{DataType, Field};
use ciss_threads::Pool;
use encoding_rs::UTF_8;

use super::{
    Column, TextFile,
    classify::RowKind,
    findings::{BLANK, Findings},
    intent::Intent,
    layout::Layout,
    pieces::{Content, Form},
    profile::Profile,
    readings::Spot,
    review::review,
    rows::{Row, TextRows},
    separator,
    sheet_marks::{MarkedNumber, SheetMarks},
};
use crate::{
    ColumnFormat, FileReport, LineRange, ReadOptions,
    error::{IngestError, Result},
    names,
    pipeline::in_order,
    types::MAX_COLUMNS,
};

/// Reports are no longer than this, so a longer list of names and amounts is not searched for unnamed totals.
const MAX_REPORT_ROWS: u64 = 10_000;

pub(super) fn survey(
    content: Content,
    options: &Arc<ReadOptions>,
    pool: &Pool,
    warnings: &mut Vec<String>,
) -> Result<(TextFile, FileReport)> {
    let path = content.name.to_string();
    let layout = if content.has_records() { None } else { Some(Arc::new(first_layout(&content, options)?)) };
    if let (Form::Sheet { marks, .. }, Some(layout)) = (&content.form, &layout) {
        refuse_uncalculated(marks, layout)?;
    }
    let mut names = layout.as_ref().map_or(Vec::new(), |layout| layout.names.clone());
    let mut found = survey_pieces(&content, layout.clone(), options.clone(), pool, &mut names)?;
    let may_have_totals = |layout: &Layout| {
        found.has_odd_rows || layout.may_count_twice || layout.has_only_names() && found.rows <= MAX_REPORT_ROWS
    };
    if let Some(layout) = layout.as_ref().filter(|layout| may_have_totals(layout)) {
        found = review(&content, layout, &found, pool)?;
    }
    learn_marks_from_totals(&mut found);

    let header_line = layout.as_ref().map_or(0, |layout| layout.header_line);
    let mut left_out = std::mem::take(&mut found.lines);
    left_out.sort_unstable();
    if let Form::Sheet { marks, .. } = &content.form {
        let is_data =
            |number: &MarkedNumber<'_>| number.line > header_line && left_out.binary_search(&number.line).is_err();
        let is_loaded =
            |number: &MarkedNumber<'_>| names.get(number.column).is_some_and(|name| !options.excludes(name));
        refuse_both_sides(marks.sides().filter(is_data).filter(is_loaded), &path)?;
        for MarkedNumber { line, column, unit } in marks.currencies().filter(is_data) {
            if let Some(profile) = found.profiles.get_mut(column) {
                profile.numbers.see_currency(unit, || Spot { line, text: unit.to_owned() });
            }
        }
    }

    let mut columns = Vec::new();
    for (index, (name, profile)) in names.iter().zip(std::mem::take(&mut found.profiles)).enumerate() {
        if options.excludes(name) {
            continue;
        }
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
        columns.push(Column { index, intent: Intent::of(name, options), profile, format, dash_is_zero: false });
    }
    warnings.extend(found.warnings(&path));
    let doubtful_row = found.doubtful_row.take();
    let report = report(&content, header_line, found)?;
    Ok((TextFile { content, options: options.clone(), names, columns, header_line, left_out, doubtful_row }, report))
}

/// Surveys every piece, and adds the keys of any records to `names`.
fn survey_pieces(
    content: &Content,
    layout: Option<Arc<Layout>>,
    options: Arc<ReadOptions>,
    pool: &Pool,
    names: &mut Vec<String>,
) -> Result<Findings> {
    let has_lines = !matches!(content.form, Form::Typed(_));
    let work = move |rows: Arc<TextRows>| survey_piece(&rows, layout.as_deref(), &options, has_lines);
    let mut positions = HashMap::new();
    let mut found = Findings::default();
    for piece in in_order(pool, content.jobs(work)) {
        let piece = piece?;
        let mut columns: Vec<usize> = (0..piece.profiles.len()).collect();
        for (column, key) in columns.iter_mut().zip(&piece.keys) {
            *column = *positions.entry(names::key(key)).or_insert(names.len());
            if *column == names.len() {
                names.push(key.trim().to_owned());
            }
        }
        if names.len() > MAX_COLUMNS {
            let problem = format!("the records have more than {MAX_COLUMNS} different keys");
            return Err(IngestError::file(&content.name, problem));
        }
        found.merge(piece, &columns);
    }
    Ok(found)
}

/// A total such as 1,234,567 shows what the comma in the 27,000 above it means.
fn learn_marks_from_totals(found: &mut Findings) {
    for (column, mark) in std::mem::take(&mut found.proofs) {
        let totals = &found.odd_profiles[column].numbers;
        let marks = &mut found.profiles[column].numbers.marks;
        if totals.possible_marks() == [mark as usize] && marks.against(mark as usize).is_none() {
            marks.merge(&totals.marks);
        }
    }
}

fn refuse_uncalculated(marks: &SheetMarks, layout: &Layout) -> Result<()> {
    let options = &layout.options;
    let is_wanted = |&(line, column): &(u64, usize)| {
        let is_excluded = layout.names.get(column).is_some_and(|name| options.excludes(name));
        line >= layout.header_line && !is_excluded && !LineRange::any_holds(&options.skip_lines, line)
    };
    let Some((line, column)) = marks.uncalculated().filter(is_wanted).min() else { return Ok(()) };
    let problem = format!(
        "the formula in column {} has never been calculated, so the file does not hold its result; \
         open the workbook in a spreadsheet, recalculate it and save it",
        column + 1
    );
    Err(IngestError::line(&layout.path, line, problem))
}

/// Refuses a column in which only the number formats tell debits from credits.
fn refuse_both_sides<'a>(sides: impl Iterator<Item = MarkedNumber<'a>>, path: &str) -> Result<()> {
    let mut first_sides = HashMap::new();
    for MarkedNumber { line, column, unit } in sides {
        let first_side = *first_sides.entry(column).or_insert(unit);
        if unit != first_side {
            let problem = format!(
                "only the number formats of column {} tell Dr from Cr; save the sheet as CSV and load that with \
                 ‹debit›, or leave the column out with ‹exclude›",
                column + 1
            );
            return Err(IngestError::line(path, line, problem));
        }
    }
    Ok(())
}

fn first_layout(content: &Content, options: &Arc<ReadOptions>) -> Result<Layout> {
    let empty = || IngestError::file(&content.name, "the file is empty");
    let first_job = content.pieces().next().ok_or_else(empty)??;
    let piece = first_job()?.next().ok_or_else(empty)??;
    Layout::of(content, &piece, options)
}

/// Profiles the data rows of a piece. Without a layout, every record is data.
fn survey_piece(rows: &TextRows, layout: Option<&Layout>, options: &ReadOptions, has_lines: bool) -> Result<Findings> {
    let of_keys: Vec<Intent> = rows.keys.iter().map(|key| Intent::of(key, options)).collect();
    let intents = layout.map_or(&of_keys, |layout| &layout.intents);
    let mut found = Findings::default();
    found.keys.clone_from(&rows.keys);
    found.fingerprint = rows.fingerprint;
    let mut profiles = vec![Profile::default(); intents.len()];
    found.odd_profiles = profiles.clone();
    let is_data = |row: Row<'_>| {
        let kind = match layout {
            Some(layout) => layout.classify(row)?,
            None if has_lines && LineRange::any_holds(&options.skip_lines, row.line) => RowKind::Skipped,
            None => RowKind::Data,
        };
        match kind {
            RowKind::Data => found.rows += 1,
            RowKind::Header => {}
            RowKind::Blank => found.leave_out(row, BLANK),
            RowKind::Title => found.leave_out(row, "above the header"),
            RowKind::Units => found.leave_out(row, "units under the header"),
            RowKind::RepeatedHeader => found.leave_out(row, "repeated header"),
            RowKind::Skipped => found.leave_out(row, "named by ‹skip_lines›"),
            RowKind::Odd(_) | RowKind::NamedAsSum => {
                found.has_odd_rows = true;
                for &column in layout.iter().flat_map(|layout| &layout.amounts) {
                    found.odd_profiles[column].see(&[row], column, &intents[column], &options.null_words);
                }
            }
        }
        Ok::<_, IngestError>(matches!(kind, RowKind::Data))
    };
    rows.stripes(0..rows.len(), is_data, |stripe| {
        for (column, profile) in profiles.iter_mut().enumerate() {
            profile.see(stripe, column, &intents[column], &options.null_words);
        }
        Ok(())
    })?;
    found.profiles = profiles;
    Ok(found)
}

fn report(content: &Content, header_line: u64, mut found: Findings) -> Result<FileReport> {
    let (mut read_as, fingerprint) = match &content.form {
        Form::Sheet { format, fingerprint, .. } => (vec![(*format).to_owned()], *fingerprint),
        Form::Typed(_) => (Vec::new(), 0),
        Form::Text { text, separator } => {
            let mut words = match separator {
                Some(separator) => vec!["CSV".to_owned(), separator::describe(*separator)],
                None => vec!["JSON Lines".to_owned()],
            };
            if text.encoding != UTF_8 {
                words.push(text.encoding.name().to_owned());
            }
            (words, text.fingerprint(found.fingerprint)?)
        }
    };
    if header_line > 1 {
        read_as.push(format!("header on line {header_line}"));
    }
    Ok(FileReport {
        path: content.name.to_string(),
        rows: found.rows,
        fingerprint: format!("{fingerprint:032x}"),
        read_as: read_as.join(", "),
        left_out: found.take_left_out(),
        totals: found.totals,
    })
}
