//! Object storage as the environment describes it.

use ciss_object_store::{CacheSettings, S3Storage};

use crate::{Error, Result};

pub(crate) fn open(url: &str) -> Result<S3Storage> {
    S3Storage::from_env(url, cache_settings()?).map_err(|error| Error::Invalid(error.to_string()))
}

fn cache_settings() -> Result<CacheSettings> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let mut cache = CacheSettings::default();
    cache.folder = variable("CISS_CACHE_DIR").map_or(cache.folder, Into::into);
    if let Some(bytes) = variable("CISS_CACHE_BYTES") {
        let bytes = crate::parse_count(&bytes.to_string_lossy());
        cache.bytes = bytes.map_err(|error| Error::Invalid(format!("CISS_CACHE_BYTES: {error}")))?;
    }
    Ok(cache)
}
