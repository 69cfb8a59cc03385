//! A database under a prefix of a bucket.

use std::any::Any;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use ciss_block_store::{FileEntry, Mapped, Sink, Storage};
use object_store::path::Path;
use object_store::{ListResult, ObjectStore, ObjectStoreExt};
use xxhash_rust::xxh3::xxh3_128;

use crate::CacheSettings;
use crate::cache::Cache;
use crate::client::Client;
use crate::commit::Committer;
use crate::remote_file::RemoteFile;
use crate::upload::Upload;

/// Objects under `s3://bucket/prefix`.
pub struct S3Storage {
    bucket: String,
    prefix: Path,
    client: Arc<Client>,
    cache: Arc<Cache>,
    committer: Committer,
}

impl S3Storage {
    /// The storage at `url`, with the endpoint and credentials of the environment's `AWS_` variables.
    pub fn from_env(url: &str, cache: CacheSettings) -> io::Result<Self> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        };
        let variables: Vec<_> = std::env::vars_os().map(text).collect();
        Self::new(url, variables.iter().map(|(name, value)| (name.as_str(), value.as_str())), cache)
    }

    /// The same with these variables in place of the environment. No request is made yet.
    pub fn new<'a>(
        url: &str,
        variables: impl IntoIterator<Item = (&'a str, &'a str)>,
        cache: CacheSettings,
    ) -> io::Result<Self> {
        let (bucket, prefix) = parse(url).ok_or_else(|| {
            // The address is not repeated, in case it holds a password.
            let reason = "an address in object storage is s3://BUCKET/PATH, with any credentials in the AWS_ variables";
            io::Error::new(ErrorKind::InvalidInput, reason)
        })?;
        let client = Arc::new(Client::new(bucket, variables.into_iter())?);
        let cache = Arc::new(Cache::new(cache));
        Ok(Self { bucket: bucket.to_owned(), prefix, client, cache, committer: Committer::default() })
    }

    fn key(&self, path: &str) -> io::Result<Path> {
        Path::parse(format!("{}/{path}", self.prefix)).map_err(|error| io::Error::new(ErrorKind::InvalidInput, error))
    }

    fn list(&self, folder: &str) -> io::Result<ListResult> {
        let key = self.key(folder)?;
        self.client.ask(|bucket| async move { bucket.list_with_delimiter(Some(&key)).await })
    }

    /// Segments have random names and never change, so the address identifies the content.
    fn cache_name(&self, path: &str) -> String {
        format!("{:032x}", xxh3_128(self.describe(path).as_bytes()))
    }

    fn map_copy(&self, path: &str, purpose: &str, length: u64) -> io::Result<Arc<dyn Mapped>> {
        let copy = self.cache.open(&format!("{}-{purpose}", self.cache_name(path)), length)?;
        Ok(Arc::new(RemoteFile::new(self.client.clone(), self.key(path)?, self.cache.clone(), copy)))
    }
}

fn parse(url: &str) -> Option<(&str, Path)> {
    let place = url.strip_prefix("s3://").or_else(|| url.strip_prefix("s3a://"))?;
    let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
    let named = bucket.starts_with(|first: char| first.is_ascii_alphanumeric())
        && bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    if !named || prefix.contains('?') {
        return None;
    }
    Some((bucket, Path::parse(prefix).ok()?))
}

impl std::fmt::Debug for S3Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.describe("").fmt(f)
    }
}

impl Storage for S3Storage {
    fn describe(&self, path: &str) -> String {
        let parts = [&self.bucket, self.prefix.as_ref(), path].into_iter().filter(|part| !part.is_empty());
        format!("s3://{}", parts.collect::<Vec<_>>().join("/"))
    }

    fn folders(&self) -> io::Result<Vec<String>> {
        let folders = self.list("")?.common_prefixes;
        if folders.is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(folders.iter().filter_map(Path::filename).map(String::from).collect())
    }

    fn files(&self, folder: &str) -> io::Result<Vec<FileEntry>> {
        let describe = |object: object_store::ObjectMeta| {
            Some(FileEntry { name: object.location.filename()?.to_owned(), modified: object.last_modified.into() })
        };
        Ok(self.list(folder)?.objects.into_iter().filter_map(describe).collect())
    }

    fn read(&self, path: &str, limit: Option<usize>) -> io::Result<Vec<u8>> {
        let key = self.key(path)?;
        let bytes = self.client.ask(|bucket| async move {
            match limit {
                Some(limit) => bucket.get_range(&key, 0..limit as u64).await,
                None => bucket.get(&key).await?.bytes().await,
            }
        });
        bytes.map(Vec::from)
    }

    fn map(&self, path: &str, length: u64) -> io::Result<Arc<dyn Mapped>> {
        self.map_copy(path, "directory", length)
    }

    fn map_blocks(&self, path: &str, length: u64) -> io::Result<Arc<dyn Mapped>> {
        self.map_copy(path, "blocks", length)
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn Sink>> {
        Ok(Box::new(Upload::new(self.client.clone(), self.key(path)?)))
    }

    fn publish(&self, path: &str, bytes: &[u8], previous: Option<&[u8]>) -> io::Result<()> {
        self.committer.swap(&self.client, &self.key(path)?, bytes, previous)
    }

    fn replace_lightly(&self, _path: &str, _bytes: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let key = self.key(path)?;
        self.client.ask(|bucket| async move { bucket.delete(&key).await })?;
        self.cache.forget(&self.cache_name(path));
        Ok(())
    }

    fn try_lock(&self, _folder: &str) -> io::Result<Option<Box<dyn Any + Send + Sync>>> {
        Ok(Some(Box::new(())))
    }

    fn is_remote(&self) -> bool {
        true
    }
}
