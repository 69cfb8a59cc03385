//! Writing an object in parts, a few at a time.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use ciss_block_store::Sink;
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt};

use crate::client::{Client, Reply};

/// Some servers need all parts but the last to be the same size.
const PART_BYTES: usize = 16 << 20;
const PARTS_IN_FLIGHT: usize = 4;
/// S3 takes no more, which allows objects of 167 GB. A segment is ended well short of that.
const MAX_PARTS: usize = 10_000;

/// An object being written. Unless it is finished, the server is told to discard its parts.
pub(crate) struct Upload {
    client: Arc<Client>,
    key: Path,
    buffer: Vec<u8>,
    /// Started with the first full part; a smaller object takes one request.
    multipart: Option<Box<dyn MultipartUpload>>,
    parts: usize,
    in_flight: VecDeque<Reply<()>>,
}

impl Upload {
    pub fn new(client: Arc<Client>, key: Path) -> Self {
        Self { client, key, buffer: Vec::new(), multipart: None, parts: 0, in_flight: VecDeque::new() }
    }

    fn send_part(&mut self) -> io::Result<()> {
        if self.parts == MAX_PARTS {
            return Err(io::Error::other("a file is too long for object storage"));
        }
        self.wait_until(PARTS_IN_FLIGHT - 1)?;
        let multipart = match &mut self.multipart {
            Some(multipart) => multipart,
            none => {
                let key = self.key.clone();
                none.insert(self.client.upload(|bucket| async move { bucket.put_multipart(&key).await })?)
            }
        };
        let part = std::mem::take(&mut self.buffer);
        let reply = self.client.start(multipart.put_part(part.into()))?;
        self.in_flight.push_back(reply);
        self.parts += 1;
        Ok(())
    }

    fn wait_until(&mut self, in_flight: usize) -> io::Result<()> {
        while self.in_flight.len() > in_flight {
            self.in_flight.pop_front().map_or(Ok(()), Reply::wait)?;
        }
        Ok(())
    }
}

impl Sink for Upload {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let room = PART_BYTES - self.buffer.len();
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            self.buffer.reserve_exact(room);
            self.buffer.extend_from_slice(now);
            if now.len() == room {
                self.send_part()?;
            }
            bytes = later;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if self.multipart.is_some() && !self.buffer.is_empty() {
            self.send_part()?;
        }
        self.wait_until(0)?;
        let key = self.key.clone();
        let whole = std::mem::take(&mut self.buffer);
        let multipart = self.multipart.take();
        self.client.upload(|bucket| async move {
            let Some(mut multipart) = multipart else { return bucket.put(&key, whole.into()).await.map(drop) };
            let completed = multipart.complete().await;
            if completed.is_err() {
                let _ = multipart.abort().await;
            }
            completed.map(drop)
        })
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // A part that arrived after the abort would be kept.
        for part in self.in_flight.drain(..) {
            let _ = part.wait();
        }
        if let Some(mut multipart) = self.multipart.take() {
            let _ = self.client.start(async move { multipart.abort().await }).and_then(Reply::wait);
        }
    }
}
