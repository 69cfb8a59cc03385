//! Databases in object storage, against a stand-in server. `tests/python/test_object_storage.py` uses a real one.

mod reading;
mod server;
mod writing;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ciss::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use ciss::{CacheSettings, Control, Database, LoadMode, LoadOptions, Receipt, S3Storage, Settings};
use tempfile::TempDir;

use self::server::Server;

const CREDENTIALS: [(&str, &str); 3] =
    [("AWS_ACCESS_KEY_ID", "hush-key"), ("AWS_SECRET_ACCESS_KEY", "hush-secret"), ("AWS_SESSION_TOKEN", "hush-token")];

/// A server, and a folder for caches.
struct Lake {
    server: Server,
    caches: TempDir,
}

impl Lake {
    fn new() -> Self {
        Self { server: Server::start(), caches: tempfile::tempdir().unwrap() }
    }

    fn storage(&self, cache: &Path, bytes: u64) -> Arc<S3Storage> {
        let variables = CREDENTIALS.into_iter().chain([("AWS_ENDPOINT_URL", self.server.endpoint.as_str())]);
        let cache = CacheSettings { folder: self.caches.path().join(cache), bytes };
        Arc::new(S3Storage::new("s3://lake/our books", variables, cache).unwrap())
    }

    /// A new handle, which shares its cache with those of the same name.
    fn open(&self, cache: &str) -> Database {
        Database::in_storage(self.storage(cache.as_ref(), 1 << 30), Settings::default())
    }

    fn segments(&self) -> Vec<String> {
        self.server.state().objects.keys().filter(|key| key.ends_with(".part")).cloned().collect()
    }

    /// Checks from an empty cache that table `t` is sound, and holds each number below `end` once.
    #[track_caller]
    fn assert_holds(&self, end: i64) {
        let database = self.open(&rand::random::<u64>().to_string());
        database.verify("t", &Control::default()).unwrap();
        let sql = "SELECT COUNT(*), COUNT(DISTINCT amount), SUM(amount) FROM t";
        assert_eq!(rows(&database, sql).unwrap(), serde_json::json!([[end, end, (0..end).sum::<i64>()]]));
    }
}

fn numbers(range: Range<i64>) -> RecordBatch {
    RecordBatch::try_from_iter([("amount", Arc::new(Int64Array::from_iter_values(range)) as ArrayRef)]).unwrap()
}

fn load(database: &Database, range: Range<i64>, mode: LoadMode) -> ciss::Result<Receipt> {
    let batch = numbers(range);
    database.load("t", batch.schema(), [Ok(batch)], &LoadOptions::mode(mode))
}

fn rows(database: &Database, sql: &str) -> ciss::Result<serde_json::Value> {
    Ok(serde_json::to_value(database.query(sql, &Default::default())?).unwrap()["rows"].take())
}
