//! The bytes of one input file, which can be read more than once.

use std::{
    fs::{self, File},
    io::{self, BufRead, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

use xxhash_rust::xxh3::Xxh3;

use crate::{
    FileFormat,
    error::{IngestError, Result},
};

/// How an xls file starts, and an encrypted workbook of any format.
pub(crate) const COMPOUND_FILE: &[u8] = &[0xd0, 0xcf, 0x11, 0xe0];
const GZIP: &[u8] = &[0x1f, 0x8b];
const ZSTD: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// A binary file's fingerprint covers up to this many evenly spaced mebibytes.
const HASHED_MEBIBYTES: u64 = 256;

#[derive(Clone)]
pub(crate) struct Source {
    pub name: String,
    extension: String,
    place: Place,
    len: u64,
}

#[derive(Clone)]
enum Place {
    /// Opened anew for each reading, so that thousands of files need few descriptors.
    Path(PathBuf, Option<SystemTime>),
    /// A nameless temporary copy of a stream.
    Spool(Arc<Mutex<File>>),
}

/// The lower-case extension under any `.gz` or `.zst`.
pub(crate) fn extension(path: &Path) -> String {
    let last = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match (last.as_str(), path.file_stem()) {
        ("gz" | "zst" | "zstd", Some(stem)) => extension(Path::new(stem)),
        _ => last,
    }
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::spool("standard input".into(), String::new(), io::stdin().lock());
        }
        let name = path.display().to_string();
        let metadata = fs::metadata(path).map_err(|cause| IngestError::io(&name, cause))?;
        if !metadata.is_file() {
            let pipe = File::open(path).map_err(|cause| IngestError::io(&name, cause))?;
            return Self::spool(name, extension(path), pipe);
        }
        let place = Place::Path(path.to_owned(), metadata.modified().ok());
        Ok(Self { name, extension: extension(path), place, len: metadata.len() })
    }

    fn spool(name: String, extension: String, mut stream: impl Read) -> Result<Self> {
        let failed = |cause| IngestError::io(&format!("{name} into a temporary file"), cause);
        let mut file = tempfile::tempfile().map_err(failed)?;
        let len = io::copy(&mut stream, &mut file).map_err(failed)?;
        Ok(Self { name, extension, place: Place::Spool(Arc::new(Mutex::new(file))), len })
    }

    pub fn failed(&self, cause: io::Error) -> IngestError {
        IngestError::io(&self.name, cause)
    }

    /// The bytes as they are stored.
    pub fn raw(&self) -> Result<Cursor> {
        let file = match &self.place {
            Place::Spool(file) => file.clone(),
            Place::Path(path, modified) => {
                let file = File::open(path).map_err(|cause| self.failed(cause))?;
                let now = file.metadata().map_err(|cause| self.failed(cause))?;
                if now.len() != self.len || now.modified().ok() != *modified {
                    return Err(IngestError::Changed { path: self.name.clone() });
                }
                Arc::new(Mutex::new(file))
            }
        };
        Ok(Cursor { file, position: 0, len: self.len })
    }

    fn head(&self, stream: impl Read) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        stream.take(64).read_to_end(&mut head).map_err(|cause| self.failed(cause))?;
        Ok(head)
    }

    pub fn starts_with(&self, magic: &[u8]) -> Result<bool> {
        Ok(self.head(self.raw()?)?.starts_with(magic))
    }

    /// The bytes after undoing any gzip or zstd.
    pub fn content(&self) -> Result<Box<dyn Read + Send>> {
        Ok(if self.starts_with(GZIP)? {
            Box::new(flate2::read::MultiGzDecoder::new(self.raw()?))
        } else if self.starts_with(ZSTD)? {
            Box::new(zstd::Decoder::new(self.raw()?).map_err(|cause| self.failed(cause))?)
        } else {
            Box::new(self.raw()?)
        })
    }

    /// A source whose raw bytes are this one's content, for formats that seek.
    pub fn unpacked(self) -> Result<Self> {
        if self.starts_with(GZIP)? || self.starts_with(ZSTD)? {
            let content = self.content()?;
            return Self::spool(self.name, self.extension, content);
        }
        Ok(self)
    }

    /// The start of the content.
    pub fn first_bytes(&self) -> Result<Vec<u8>> {
        self.head(self.content()?)
    }

    /// The binary format that the first bytes show, if any.
    pub fn marked_format(&self) -> Result<Option<FileFormat>> {
        Ok(match &self.first_bytes()?[..] {
            [b'P', b'A', b'R', b'1', 0x15, ..] => Some(FileFormat::Parquet),
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Some(FileFormat::Arrow),
            [b'P', b'K', 3, 4, ..] => Some(FileFormat::Xlsx),
            head => head.starts_with(COMPOUND_FILE).then_some(FileFormat::Xlsx),
        })
    }

    /// The format that the first bytes show, or else the extension. Text is often named as a workbook.
    pub fn format(&self) -> Result<FileFormat> {
        Ok(self.marked_format()?.unwrap_or(match self.extension.as_str() {
            "parquet" | "pq" => FileFormat::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => FileFormat::Arrow,
            "jsonl" | "ndjson" | "json" => FileFormat::Jsonl,
            _ => FileFormat::Csv,
        }))
    }

    /// A hash of all the content.
    pub fn content_hash(&self) -> Result<u128> {
        let mut content = io::BufReader::with_capacity(1 << 18, self.content()?);
        let mut hasher = Xxh3::new();
        loop {
            let bytes = content.fill_buf().map_err(|cause| self.failed(cause))?;
            if bytes.is_empty() {
                return Ok(hasher.digest128());
            }
            hasher.update(bytes);
            let count = bytes.len();
            content.consume(count);
        }
    }

    /// A hash of a binary file: all of a small one, and the length, end and a spread of a large one.
    pub fn fingerprint(&self) -> Result<u128> {
        let mut cursor = self.raw()?;
        let mut hasher = Xxh3::with_seed(self.len);
        let blocks = self.len.div_ceil(1 << 20);
        let spread = (0..blocks).step_by(blocks.div_ceil(HASHED_MEBIBYTES).max(1) as usize).map(|block| block << 20);
        let mut block = Vec::new();
        for start in spread.chain([self.len.saturating_sub(1 << 20)]) {
            block.resize((self.len - start).min(1 << 20) as usize, 0);
            cursor.position = start;
            cursor.read_exact(&mut block).map_err(|cause| self.failed(cause))?;
            hasher.update(&block);
        }
        Ok(hasher.digest128())
    }
}

/// A reader with its own position in a file that others may be reading too.
#[derive(Clone)]
pub(crate) struct Cursor {
    file: Arc<Mutex<File>>,
    pub position: u64,
    pub len: u64,
}

impl Cursor {
    /// Reads into memory that has not been cleared first.
    pub fn bytes_at(&self, start: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::with_capacity(length);
        Read::take(&mut *file, length as u64).read_to_end(&mut bytes)?;
        if bytes.len() == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.position)
    }
}
