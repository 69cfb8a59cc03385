//! Cuts a file into runs of whole rows that threads can parse apart.

use std::{io::Read, sync::Arc};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use xxhash_rust::xxh3::Xxh3;

use super::{csv, json, rows::Rows, separator};
use crate::{
    FileFormat, ReadOptions,
    error::{IngestError, Result},
    pipeline::{Job, Stream, job},
    source::Source,
};

const PIECE_BYTES: usize = if cfg!(test) { 1 << 16 } else { 4 << 20 };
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
        source: Source,
        separator: Option<u8>,
        encoding: Option<&'static Encoding>,
    },
    Sheet {
        pieces: Vec<Arc<Rows>>,
        fingerprint: u128,
    },
}

/// Some rows, and what is known of the file up to their end.
pub(super) struct Piece {
    pub rows: Arc<Rows>,
    pub fingerprint: u128,
    pub encoding: Option<&'static Encoding>,
}

impl Content {
    pub fn of_text(source: Source, format: FileFormat, options: &ReadOptions) -> Result<Self> {
        let mut head = Vec::new();
        source.content()?.take(1 << 18).read_to_end(&mut head).map_err(|cause| source.failed(cause))?;
        let named = options.encoding.as_ref().map(|label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                IngestError::Option(format!("--encoding {label:?} is unknown; try a name such as windows-1250"))
            })
        });
        let encoding = Encoding::for_bom(&head).map(|(encoding, _)| encoding).or(named.transpose()?);
        let (head, ..) = encoding.unwrap_or(UTF_8).decode(&head);
        if head.matches('\0').count() * 5 > head.len() {
            let problem = "this is not text in a known encoding; if it is UTF-16, pass --encoding utf-16le";
            return Err(IngestError::file(&source.name, problem));
        }
        let separator = match &options.separator {
            _ if format == FileFormat::Jsonl => None,
            Some(text) => Some(separator::from_option(text)?),
            None => Some(separator::find(&head)),
        };
        Ok(Self { name: source.name.as_str().into(), form: Form::Text { source, separator, encoding } })
    }

    pub fn separator(&self) -> Option<u8> {
        if let Form::Text { separator, .. } = self.form { separator } else { None }
    }

    pub fn is_json(&self) -> bool {
        matches!(self.form, Form::Text { separator: None, .. })
    }

    /// A job for each piece, which parses it and hands it to `work`.
    pub fn jobs<T: Send + 'static>(&self, work: impl Fn(Piece) -> Result<T> + Send + Sync + 'static) -> Stream<Job<T>> {
        let work = Arc::new(work);
        match self.form.clone() {
            Form::Sheet { pieces, fingerprint } => Box::new(pieces.into_iter().map(move |rows| {
                let work = work.clone();
                Ok(job(move || work(Piece { rows, fingerprint, encoding: None })))
            })),
            Form::Text { source, separator, encoding } => {
                let name = self.name.clone();
                let mut cutter = Some(Cutter::new(source, separator, encoding));
                Box::new(std::iter::from_fn(move || {
                    let cut = cutter.take()?.and_then(|mut open| {
                        let cut = open.next()?;
                        cutter = Some(Ok(open));
                        Ok(cut)
                    });
                    let (name, work) = (name.clone(), work.clone());
                    Some(cut.transpose()?.map(|cut| job(move || work(cut.parse(&name, separator)?))))
                }))
            }
        }
    }
}

struct Cutter {
    source: Source,
    reader: Box<dyn Read + Send>,
    separator: Option<u8>,
    /// Open until the first byte that is not ASCII.
    encoding: Option<&'static Encoding>,
    hasher: Xxh3,
    rest: Vec<u8>,
    line: u64,
}

struct Cut {
    bytes: Vec<u8>,
    ends_file: bool,
    line: u64,
    fingerprint: u128,
    encoding: Option<&'static Encoding>,
}

fn is_utf16(encoding: &'static Encoding) -> bool {
    encoding == UTF_16LE || encoding == UTF_16BE
}

impl Cutter {
    fn new(source: Source, separator: Option<u8>, encoding: Option<&'static Encoding>) -> Result<Self> {
        // UTF-16 is turned into UTF-8 before it is cut. Other encodings keep ASCII's line ends and quotes.
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding.filter(|encoding| is_utf16(encoding))).utf8_passthru(true).strip_bom(true);
        let reader = Box::new(decoder.build(source.content()?));
        Ok(Self { source, reader, separator, encoding, hasher: Xxh3::new(), rest: Vec::new(), line: 1 })
    }

    fn next(&mut self) -> Result<Option<Cut>> {
        let mut bytes = std::mem::take(&mut self.rest);
        let (length, ends_file) = loop {
            let wanted = PIECE_BYTES.max(bytes.len());
            bytes.reserve(wanted);
            let read = self.reader.by_ref().take(wanted as u64).read_to_end(&mut bytes);
            if read.map_err(|cause| self.source.failed(cause))? < wanted {
                break (bytes.len(), true);
            }
            match csv::whole_rows(&bytes, self.separator) {
                0 if bytes.len() < MAX_ROW_BYTES => {}
                0 => {
                    let problem = format!("the row is longer than {} MiB, or {OPEN_QUOTE}", MAX_ROW_BYTES >> 20);
                    return Err(IngestError::line(&self.source.name, self.line, problem));
                }
                length => break (length, false),
            }
        };
        self.rest = bytes.split_off(length);
        if self.encoding.is_none() && !bytes.is_ascii() {
            self.encoding = Some(if str::from_utf8(&bytes).is_ok() { UTF_8 } else { WINDOWS_1252 });
        }
        self.hasher.update(&bytes);
        let line = self.line;
        self.line += csv::count_lines(&bytes);
        Ok((length > 0).then(|| Cut {
            bytes,
            ends_file,
            line,
            fingerprint: self.hasher.digest128(),
            encoding: self.encoding,
        }))
    }
}

impl Cut {
    fn parse(self, path: &str, separator: Option<u8>) -> Result<Piece> {
        let Self { bytes, ends_file, line, fingerprint, encoding } = self;
        let invalid = |valid: &[u8], encoding: &'static Encoding| {
            let problem = format!("the text is not valid {}; name its encoding with --encoding", encoding.name());
            IngestError::line(path, line + csv::count_lines(valid), problem)
        };
        let text = match encoding.filter(|encoding| *encoding != UTF_8 && !is_utf16(encoding)) {
            Some(encoding) => {
                let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
                text.ok_or_else(|| invalid(&[], encoding))?.into_owned()
            }
            None => {
                String::from_utf8(bytes).map_err(|e| invalid(&e.as_bytes()[..e.utf8_error().valid_up_to()], UTF_8))?
            }
        };
        let mut rows = match separator {
            Some(separator) => {
                csv::split(text, separator, line).map_err(|at| IngestError::line(path, at.0, OPEN_QUOTE))?
            }
            None => json::split(&text, path, line)?,
        };
        rows.ends_file = ends_file;
        Ok(Piece { rows: Arc::new(rows), fingerprint, encoding })
    }
}
