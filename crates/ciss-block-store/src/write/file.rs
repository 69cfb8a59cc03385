//! Writes a file that ends in a checksum for each of its pages.

use bytemuck::Pod;

use crate::folder::Folder;
use crate::segment::checked_file::page_checksum;
use crate::segment::format::{ALIGNMENT, PAGE_BYTES, Span};
use crate::{Result, SegmentRef, Sink, StoreError};

/// Writes of whole huge pages let Linux cache the file in those, which makes mapping it some thirty times cheaper.
const BUFFER_BYTES: usize = 2 << 20;

pub(crate) struct FileWriter {
    folder: Folder,
    name: String,
    sink: Box<dyn Sink>,
    salt: u32,
    buffer: Vec<u8>,
    flushed: u64,
    checksums: Vec<u32>,
}

impl FileWriter {
    pub fn create(folder: &Folder) -> Result<Self> {
        let name = folder.draft_segment()?;
        let sink = folder.storage.create(&folder.path(&name)).map_err(|error| folder.error(&name, error))?;
        Ok(Self {
            folder: folder.clone(),
            name,
            sink,
            salt: rand::random(),
            buffer: Vec::new(),
            flushed: 0,
            checksums: Vec::new(),
        })
    }

    pub fn bytes(&self) -> u64 {
        self.flushed + self.buffer.len() as u64
    }

    /// Appends records at the next aligned offset.
    pub fn append<T: Pod>(&mut self, records: &[T]) -> Result<Span> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush(self.buffer.len() / BUFFER_BYTES * BUFFER_BYTES)?;
        }
        if size_of_val(records) > i32::MAX as usize {
            return Err(StoreError::Invalid("a column's values are too long: 1,024 of them must fit in 1 GB".into()));
        }
        self.buffer.resize(self.buffer.len().next_multiple_of(ALIGNMENT), 0);
        let span = Span { offset: self.bytes(), bytes: size_of_val(records) as u64 };
        self.buffer.extend_from_slice(bytemuck::cast_slice(records));
        Ok(span)
    }

    fn flush(&mut self, bytes: usize) -> Result<()> {
        self.checksums.extend(self.buffer[..bytes].chunks(PAGE_BYTES).map(|page| page_checksum(self.salt, page)));
        self.sink.write(&self.buffer[..bytes]).map_err(|error| self.folder.error(&self.name, error))?;
        self.buffer.drain(..bytes);
        self.flushed += bytes as u64;
        Ok(())
    }

    pub fn finish(mut self, rows: u64, head: bool) -> Result<SegmentRef> {
        self.flush(self.buffer.len())?;
        let written = self.sink.write(bytemuck::cast_slice(&self.checksums));
        written.and_then(|()| self.sink.finish()).map_err(|error| self.folder.error(&self.name, error))?;
        Ok(SegmentRef { file: self.name, bytes: self.flushed, salt: self.salt, rows, head, ..SegmentRef::default() })
    }
}
