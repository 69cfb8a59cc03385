//! Replacing an object only if it is still as it was read.

use std::io::{self, ErrorKind};
use std::sync::OnceLock;
use std::time::Duration;

use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, PutPayload, UpdateVersion};

use crate::client::Client;

const ATTEMPTS: u32 = 4;

/// Makes conditional writes, once the server is known to honour them.
#[derive(Default)]
pub(crate) struct Committer(OnceLock<AmazonS3>);

impl Committer {
    /// Writes `bytes` if the object still holds `previous`.
    ///
    /// It fails with [`ErrorKind::AlreadyExists`] only if the write certainly did not happen. The caller may then
    /// make its change again, which after a write whose reply was lost would double it.
    pub fn swap(&self, client: &Client, key: &Path, bytes: &[u8], previous: Option<&[u8]>) -> io::Result<()> {
        let bucket = self.bucket(client, key)?;
        let mut mode = match current(client, key)? {
            None if previous.is_none() => PutMode::Create,
            Some((found, version)) if Some(&found[..]) == previous => PutMode::Update(version),
            _ => return Err(ErrorKind::AlreadyExists.into()),
        };
        let mut attempt = 0;
        let doubt = loop {
            let error = match put(client, bucket, key, bytes, mode.clone()) {
                Ok(()) => return Ok(()),
                Err(error) => error,
            };
            if attempt == 0 && matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::PermissionDenied) {
                return Err(error);
            }
            attempt += 1;
            std::thread::sleep(Duration::from_millis(50 << attempt));
            match current(client, key) {
                Ok(Some((found, _))) if found == bytes => return Ok(()),
                Ok(found) if attempt < ATTEMPTS && found.as_ref().map(|(found, _)| &found[..]) == previous => {
                    mode = found.map_or(PutMode::Create, |(_, version)| PutMode::Update(version));
                }
                _ => break error,
            }
        };
        Err(io::Error::other(format!(
            "{doubt}. The table is whole, but this change may or may not be in it; see `ciss info` before repeating it"
        )))
    }

    /// Some servers ignore the condition, and would let one writer overwrite another's commit.
    fn bucket(&self, client: &Client, beside: &Path) -> io::Result<&AmazonS3> {
        if let Some(bucket) = self.0.get() {
            return Ok(bucket);
        }
        let probe = beside.parent().unwrap_or_default().join("ciss.probe");
        let never = PutMode::Update(UpdateVersion { e_tag: Some(format!("\"{:032}\"", 0)), version: None });
        match put(client, &client.bucket, &probe, b"probe", never) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
            Ok(()) => {
                let _ = client.ask(|bucket| async move { bucket.delete(&probe).await });
                let reason = "this server ignores conditional writes (If-Match), without which a commit can lose rows";
                return Err(io::Error::new(ErrorKind::Unsupported, reason));
            }
        }
        let bucket = client.without_retries()?;
        Ok(self.0.get_or_init(|| bucket))
    }
}

fn put(client: &Client, bucket: &AmazonS3, key: &Path, bytes: &[u8], mode: PutMode) -> io::Result<()> {
    let bucket = bucket.clone();
    let key = key.clone();
    let payload = PutPayload::from(bytes.to_vec());
    client.start(async move { bucket.put_opts(&key, payload, mode.into()).await.map(drop) })?.wait()
}

fn current(client: &Client, key: &Path) -> io::Result<Option<(Vec<u8>, UpdateVersion)>> {
    let key = key.clone();
    let read = client.ask(|bucket| async move {
        let object = bucket.get(&key).await?;
        let version = UpdateVersion { e_tag: object.meta.e_tag.clone(), version: object.meta.version.clone() };
        Ok((object.bytes().await?.to_vec(), version))
    });
    match read {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
