//! Temporary files that have no name, so that the system removes them however the process ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::spill_file::{SpillFile, SpillWriter, TempFileFactory};
use futures::{Stream, stream};

const READ_BYTES: u64 = 128 << 10;

pub(super) struct UnnamedFiles;

impl TempFileFactory for UnnamedFiles {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        Ok(Arc::new(Unnamed(Arc::new(Mutex::new(tempfile::tempfile().map_err(explained)?)))))
    }
}

fn explained(error: io::Error) -> io::Error {
    io::Error::other(format!("cannot use a temporary file in {}: {error}", std::env::temp_dir().display()))
}

/// Its readers and its writer share one position, so each seeks first.
#[derive(Clone)]
struct Unnamed(Arc<Mutex<File>>);

impl Unnamed {
    fn at(&self, position: SeekFrom) -> io::Result<MutexGuard<'_, File>> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(position)?;
        Ok(file)
    }

    fn read_from(&self, offset: u64) -> io::Result<Bytes> {
        let mut bytes = Vec::with_capacity(READ_BYTES as usize);
        (&*self.at(SeekFrom::Start(offset))?).take(READ_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl SpillFile for Unnamed {
    fn size(&self) -> Option<u64> {
        Some(self.at(SeekFrom::End(0)).ok()?.metadata().ok()?.len())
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
        self.at(SeekFrom::End(0))?.write(bytes).map_err(explained)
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
