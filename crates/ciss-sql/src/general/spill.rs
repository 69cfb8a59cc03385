//! Temporary files that have no name, so that the system removes them however the process ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::spill_file::{SpillFile, SpillWriter, TempFileFactory};
use futures::{Stream, stream};

use crate::error::NoRoom;

const READ_BYTES: u64 = 128 << 10;

/// Makes files that may hold so many bytes between them.
pub(super) struct UnnamedFiles {
    room: Arc<AtomicU64>,
}

impl UnnamedFiles {
    pub fn new(bytes: u64) -> Self {
        Self { room: Arc::new(bytes.into()) }
    }
}

impl TempFileFactory for UnnamedFiles {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        let file = tempfile::tempfile().map_err(explained)?;
        Ok(Arc::new(Unnamed(Arc::new(Mutex::new(Counted { file, bytes: 0, room: self.room.clone() })))))
    }
}

/// A file that gives its room back when it goes.
struct Counted {
    file: File,
    bytes: u64,
    room: Arc<AtomicU64>,
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.room.fetch_add(self.bytes, Ordering::Relaxed);
    }
}

fn explained(error: io::Error) -> io::Error {
    io::Error::other(format!("cannot use a temporary file in {}: {error}", std::env::temp_dir().display()))
}

/// Its readers and its writer share one position, so each seeks first.
#[derive(Clone)]
struct Unnamed(Arc<Mutex<Counted>>);

impl Unnamed {
    fn locked(&self) -> MutexGuard<'_, Counted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_from(&self, offset: u64) -> io::Result<Bytes> {
        let mut bytes = Vec::with_capacity(READ_BYTES as usize);
        let file = &mut self.locked().file;
        file.seek(SeekFrom::Start(offset))?;
        file.take(READ_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl SpillFile for Unnamed {
    fn size(&self) -> Option<u64> {
        Some(self.locked().bytes)
    }

    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        let next = |(file, offset): (Self, u64)| async move {
            let bytes = file.read_from(offset).map_err(explained)?;
            let end = offset + bytes.len() as u64;
            Ok::<_, DataFusionError>((end > offset).then_some((bytes, (file, end))))
        };
        Ok(Box::pin(stream::try_unfold((self.clone(), 0), next)))
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(self.clone()))
    }
}

impl Write for Unnamed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let counted = &mut *self.locked();
        let take = |room: u64| room.checked_sub(bytes.len() as u64);
        counted.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).map_err(|_| io::Error::other(NoRoom))?;
        counted.bytes += bytes.len() as u64;
        counted.file.seek(SeekFrom::End(0))?;
        counted.file.write_all(bytes).map(|()| bytes.len()).map_err(explained)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SpillWriter for Unnamed {
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
