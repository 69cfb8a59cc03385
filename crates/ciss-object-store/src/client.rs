//! The connection to a bucket, behind blocking calls.

use std::io::{self, ErrorKind};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{BackoffConfig, ClientConfigKey, ClientOptions, RetryConfig};
use tokio::runtime::{self, Runtime};
use tokio::sync::Semaphore;

use crate::failure::explain;

/// The most ranges that are downloaded at one time.
const PARALLEL_DOWNLOADS: usize = 128;
const MAX_THREADS: usize = 4;
/// How long a download may go without receiving a byte. However slow the line, one that moves is never cut off.
const STALL: Duration = Duration::from_secs(30);
/// The progress of an upload cannot be seen, so it has this long in all. That is enough for a line of 40 kB/s.
const UPLOAD_TIME: Duration = Duration::from_secs(30 * 60);

/// A bucket, and the threads that talk to it.
pub(crate) struct Client {
    pub bucket: AmazonS3,
    pub has_keys: bool,
    pub downloads: Arc<Semaphore>,
    builder: AmazonS3Builder,
    /// The bucket again, with the patience that uploads need.
    uploads: OnceLock<AmazonS3>,
    /// Our own, so that a caller inside another runtime can wait for it. `None` only while it is dropped.
    runtime: Option<Runtime>,
    process: u32,
}

impl Client {
    pub fn new<'a>(bucket: &str, variables: impl Iterator<Item = (&'a str, &'a str)>) -> io::Result<Self> {
        // Like AWS's own tools, this takes an endpoint that begins with http:// at its word.
        let options = ClientOptions::new().with_allow_http(true).with_timeout_disabled().with_read_timeout(STALL);
        let mut builder = AmazonS3Builder::new().with_client_options(options);
        for (name, value) in variables.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()) {
            let Ok(key) = name.to_ascii_lowercase().parse() else { continue };
            check_variable(name, key, value)?;
            builder = builder.with_config(key, value);
        }
        let is_set = |key| builder.get_config_value(&key).is_some_and(|value| value != "false");
        let has_keys = is_set(AmazonS3ConfigKey::AccessKeyId) || is_set(AmazonS3ConfigKey::SkipSignature);
        let retry = RetryConfig {
            backoff: BackoffConfig { max_backoff: Duration::from_secs(2), base: 3.0, ..BackoffConfig::default() },
            max_retries: 6,
            retry_timeout: Duration::from_secs(45),
        };
        let builder = builder.with_bucket_name(bucket).with_disable_bulk_delete(true).with_retry(retry);
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        Ok(Self {
            bucket: connect(builder.clone())?,
            has_keys,
            downloads: Arc::new(Semaphore::new(PARALLEL_DOWNLOADS)),
            builder,
            uploads: OnceLock::new(),
            runtime: Some(
                runtime::Builder::new_multi_thread()
                    .worker_threads(threads)
                    .thread_name("ciss-s3")
                    .enable_all()
                    .build()?,
            ),
            process: std::process::id(),
        })
    }

    /// The bucket, with each request sent once only, so that a refusal is known to be of its first try.
    pub fn without_retries(&self) -> io::Result<AmazonS3> {
        connect(self.builder.clone().with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() }))
    }

    /// The threads, which a forked process does not have.
    pub fn runtime(&self) -> io::Result<&Runtime> {
        match &self.runtime {
            Some(runtime) if self.process == std::process::id() => Ok(runtime),
            _ => Err(io::Error::other("this process was forked since the database was opened; open it again")),
        }
    }

    /// Starts a request.
    pub fn start<T: Send + 'static>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> io::Result<Reply<T>> {
        let (sender, receiver) = mpsc::channel();
        let has_keys = self.has_keys;
        self.runtime()?.spawn(async move {
            let outcome = request.await.map_err(|error| explain(&error, has_keys));
            let _ = sender.send(outcome);
        });
        Ok(Reply(receiver))
    }

    /// Makes a request of the bucket, and waits for it.
    pub fn ask<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        request: impl FnOnce(AmazonS3) -> F,
    ) -> io::Result<T> {
        self.start(request(self.bucket.clone()))?.wait()
    }

    /// The same for a request that sends much.
    pub fn upload<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        request: impl FnOnce(AmazonS3) -> F,
    ) -> io::Result<T> {
        let bucket = match self.uploads.get() {
            Some(bucket) => bucket,
            None => {
                // The wait for a reply's first byte includes sending the request.
                let limit = AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout);
                let bucket = connect(self.builder.clone().with_config(limit, format!("{}s", UPLOAD_TIME.as_secs())))?;
                self.uploads.get_or_init(|| bucket)
            }
        };
        self.start(request(bucket.clone()))?.wait()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        match self.runtime.take() {
            // A plain drop would block, which Tokio forbids inside another runtime.
            Some(runtime) if self.process == std::process::id() => runtime.shutdown_background(),
            inherited => std::mem::forget(inherited),
        }
    }
}

/// The outcome of a request that is under way.
pub(crate) struct Reply<T>(mpsc::Receiver<io::Result<T>>);

impl<T> Reply<T> {
    pub fn wait(self) -> io::Result<T> {
        self.0.recv().unwrap_or_else(|_| Err(abandoned()))
    }
}

pub(crate) fn abandoned() -> io::Error {
    io::Error::other("the request to the object store could not be made; check the AWS_ variables")
}

fn connect(builder: AmazonS3Builder) -> io::Result<AmazonS3> {
    let unusable = |error| io::Error::new(ErrorKind::InvalidInput, format!("the AWS_ variables are unusable: {error}"));
    builder.build().map_err(unusable)
}

/// Refuses values that cannot go into a request, without repeating them.
fn check_variable(name: &str, key: AmazonS3ConfigKey, value: &str) -> io::Result<()> {
    use AmazonS3ConfigKey::{AccessKeyId, DefaultRegion, Endpoint, Region, S3Endpoint, SecretAccessKey, Token};
    let plain = value.bytes().all(|byte| byte.is_ascii_graphic());
    let is_address = (value.starts_with("http://") || value.starts_with("https://")) && !value.contains('@');
    let fault = match key {
        Endpoint | S3Endpoint if !(plain && is_address) => "must be an http:// or https:// address without a password",
        AccessKeyId | Token | Region | DefaultRegion if !plain => "holds a space, a line break or a non-ASCII letter",
        SecretAccessKey if value.contains(char::is_control) => "holds a line break or another control character",
        _ => return Ok(()),
    };
    Err(io::Error::new(ErrorKind::InvalidInput, format!("{name} {fault}")))
}
