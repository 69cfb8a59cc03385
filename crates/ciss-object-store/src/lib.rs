//! CISS databases in S3-compatible storage, read through a memory-mapped cache.
//!
//! [`S3Storage`] is a [`ciss_block_store::Storage`]. It fetches ranges of segments in parallel into sparse local
//! files, uploads new segments in parts, and commits by a conditional write of the manifest. Its calls block, and may
//! be made from any thread, inside a Tokio runtime or not.
//!
//! ```
//! use ciss_block_store::Storage;
//! use ciss_object_store::{CacheSettings, S3Storage};
//!
//! let variables = [
//!     ("AWS_ENDPOINT_URL", "http://127.0.0.1:8333"),
//!     ("AWS_ACCESS_KEY_ID", "analyst"),
//!     ("AWS_SECRET_ACCESS_KEY", "secret"),
//! ];
//! let storage = S3Storage::new("s3://lake/books", variables, CacheSettings::default())?;
//! assert_eq!(storage.describe("ledger"), "s3://lake/books/ledger");
//! # Ok::<(), std::io::Error>(())
//! ```

mod cache;
mod cache_file;
mod client;
mod commit;
mod failure;
mod remote_file;
mod storage;
mod upload;

pub use cache::CacheSettings;
pub use storage::S3Storage;
