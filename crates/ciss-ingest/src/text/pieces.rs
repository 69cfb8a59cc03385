//! Cuts a file into runs of whole rows that threads can parse apart.

use std::{io::Read, iter::once, sync::Arc};

use xxhash_rust::xxh3::Xxh3;

use super::{csv, decode::TextSource, json, rows::TextRows, separator, sheet_marks::SheetMarks, typed_cells};
use crate::{
    FileFormat, ReadOptions,
    batching::batch_rows,
    columnar::ColumnarFile,
    error::{IngestError, Result},
    names::listed,
    pipeline::{Job, Stream, flat_map},
    source::Source,
};

/// A piece and its cells stay in the processor's cache. The first is longer, since the layout is learned from it.
const PIECE_BYTES: usize = if cfg!(test) { 1 << 16 } else { 2 << 20 };
const MAX_ROW_BYTES: usize = 32 << 20;
const OPEN_QUOTE: &str = "a quote opens a field and is never properly closed; close it, or double it if it is text";

/// Where a table's rows come from.
#[derive(Clone)]
pub(super) struct Content {
    pub name: Arc<str>,
    pub form: Form,
}

#[derive(Clone)]
pub(super) enum Form {
    /// CSV if it has a separator, and otherwise JSON Lines.
    Text {
        text: TextSource,
        separator: Option<u8>,
    },
    Sheet {
        pieces: Vec<Arc<TextRows>>,
        marks: Arc<SheetMarks>,
        format: &'static str,
        fingerprint: u128,
    },
    /// The columns of a typed file that are to have another type.
    Typed(Arc<ColumnarFile>),
}

impl Content {
    pub fn of_text(source: Source, format: FileFormat, options: &ReadOptions) -> Result<Self> {
        let text = TextSource::new(source, options)?;
        let mut head = Vec::new();
        text.reader()?.take(1 << 18).read_to_end(&mut head).map_err(|cause| text.source.failed(cause))?;
        let head = String::from_utf8_lossy(&head);
        if let Some(problem) = what_else(&head) {
            return Err(IngestError::file(&text.source.name, problem));
        }
        let separator = match &options.separator {
            _ if format == FileFormat::Jsonl => None,
            Some(text) => Some(separator::from_option(text)?),
            None if options.input_format.is_none() && json::looks_like(&head) => None,
            None => Some(separator::find(&head)),
        };
        Ok(Self { name: text.source.name.as_str().into(), form: Form::Text { text, separator } })
    }

    pub fn separator(&self) -> Option<u8> {
        if let Form::Text { separator, .. } = self.form { separator } else { None }
    }

    /// Whether cells are found by the keys of their rows, every one of which is data.
    pub fn has_records(&self) -> bool {
        matches!(self.form, Form::Text { separator: None, .. } | Form::Typed(_))
    }

    /// Jobs that parse the pieces, and hand each to `work`.
    pub fn jobs<T: Send + 'static>(
        &self,
        work: impl Fn(Arc<TextRows>) -> Result<T> + Send + Sync + 'static,
    ) -> Stream<Job<T>> {
        flat_map(self.pieces(), move |rows| once(work(rows)))
    }

    pub fn pieces(&self) -> Stream<Job<Arc<TextRows>>> {
        match self.form.clone() {
            Form::Sheet { pieces, .. } => Box::new(
                pieces.into_iter().map(|rows| Ok(Box::new(|| Ok(Box::new(once(Ok(rows))) as Stream<_>)) as Job<_>)),
            ),
            Form::Typed(file) => {
                let columns = file.retyped_columns();
                let rows = batch_rows(columns.len());
                flat_map(file.clone().jobs(columns, rows), move |part| {
                    once(typed_cells::rows_of(&file, &part).map(Arc::new))
                })
            }
            Form::Text { text, separator } => {
                let mut cutter = Some(Cutter::new(text.clone(), separator));
                Box::new(std::iter::from_fn(move || {
                    // It is put back only after a good cut, so an error ends the stream.
                    let mut open = match cutter.take()? {
                        Ok(open) => open,
                        Err(error) => return Some(Err(error)),
                    };
                    let cut = open.next();
                    if cut.is_ok() {
                        cutter = Some(Ok(open));
                    }
                    let text = text.clone();
                    Some(cut.transpose()?.map(|cut| Box::new(move || cut.parse(&text, separator)) as _))
                }))
            }
        }
    }
}

/// What a file is, if its start shows that it is not a table in text.
fn what_else(head: &str) -> Option<&'static str> {
    let tag = head.trim_start().strip_prefix('<').and_then(|rest| rest.split([' ', '>', '\r', '\n']).next());
    let tag = tag.unwrap_or_default().to_lowercase();
    if head.matches('\0').count() * 5 > head.len() {
        Some("this is not text in a known encoding; if it is UTF-16, pass ‹encoding utf-16le›")
    } else if listed("!doctype !-- html head meta body style table div", &tag) || head.starts_with("MIME-Version:") {
        Some("this is an HTML page, whatever its name; open it in a spreadsheet and save it as xlsx or CSV")
    } else if tag == "?xml" {
        Some("this is an XML or HTML document, whatever its name; open it in a spreadsheet and save it as xlsx or CSV")
    } else {
        None
    }
}

struct Cutter {
    source: Source,
    reader: Box<dyn Read + Send>,
    separator: Option<u8>,
    hasher: Xxh3,
    rest: Vec<u8>,
    line: u64,
}

struct Cut {
    bytes: Vec<u8>,
    line: u64,
    fingerprint: u128,
}

impl Cutter {
    fn new(text: TextSource, separator: Option<u8>) -> Result<Self> {
        Ok(Self {
            reader: text.reader()?,
            source: text.source,
            separator,
            hasher: Xxh3::new(),
            rest: Vec::new(),
            line: 1,
        })
    }

    fn next(&mut self) -> Result<Option<Cut>> {
        let mut bytes = std::mem::take(&mut self.rest);
        let length = loop {
            let wanted = if self.line == 1 { 2 * PIECE_BYTES } else { PIECE_BYTES }.max(bytes.len());
            bytes.reserve(wanted);
            let read = self.reader.by_ref().take(wanted as u64).read_to_end(&mut bytes);
            if read.map_err(|cause| self.source.failed(cause))? < wanted {
                break bytes.len();
            }
            match csv::whole_rows(&bytes, self.separator) {
                0 if bytes.len() < MAX_ROW_BYTES => {}
                0 => {
                    let problem = format!("the row is longer than {} MiB, or {OPEN_QUOTE}", MAX_ROW_BYTES >> 20);
                    return Err(IngestError::line(&self.source.name, self.line, problem));
                }
                length => break length,
            }
        };
        self.rest = bytes.split_off(length);
        self.hasher.update(&bytes);
        let line = self.line;
        self.line += csv::count_lines(&bytes);
        Ok((length > 0).then(|| Cut { bytes, line, fingerprint: self.hasher.digest128() }))
    }
}

impl Cut {
    fn parse(self, source: &TextSource, separator: Option<u8>) -> Result<Stream<Arc<TextRows>>> {
        let Self { bytes, line, fingerprint } = self;
        let path = source.source.name.clone();
        let text = source.checked(bytes, line)?;
        let stamped = move |mut rows: TextRows| {
            rows.fingerprint = fingerprint;
            Arc::new(rows)
        };
        let Some(separator) = separator else {
            return Ok(Box::new(json::split(text, path, line).map(move |rows| rows.map(stamped))));
        };
        let rows = csv::split(text, separator, line).map_err(|at| IngestError::line(&path, at.0, OPEN_QUOTE))?;
        Ok(Box::new(once(Ok(stamped(rows)))))
    }
}
