//! The file of a database's saved views, whose content is the layer above's.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::folder::Folder;
use crate::manifest::{seal, unseal};
use crate::{Result, StoreError};

/// No table's folder has a dot in its name.
const FOLDER: &str = "ciss.views";
const FILE: &str = "ciss.views";

impl Store {
    /// The saved views, of which there are none at first.
    pub fn views<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let folder = self.folder_named(FOLDER.into());
        decode(&folder, folder.read(FILE, None)?.as_deref())
    }

    /// Changes them all at once. If another writer comes between, `change` is called again.
    pub fn change_views<T: Serialize + DeserializeOwned + Default, E: From<StoreError>>(
        &self,
        patience: Duration,
        change: impl Fn(&mut T) -> Result<(), E>,
    ) -> Result<(), E> {
        let folder = self.folder_named(FOLDER.into());
        let started = Instant::now();
        loop {
            if let Some(_lock) = self.storage.try_lock(FOLDER).map_err(|error| folder.error("", error))? {
                let previous = folder.read(FILE, None)?;
                let mut views = decode(&folder, previous.as_deref())?;
                change(&mut views)?;
                match self.storage.publish(&folder.path(FILE), &seal(&views)?, previous.as_deref()) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                    outcome => return Ok(outcome.map_err(|error| folder.error(FILE, error))?),
                }
            }
            if started.elapsed() >= patience {
                return Err(StoreError::Busy(FOLDER.into()).into());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

fn decode<T: DeserializeOwned + Default>(folder: &Folder, bytes: Option<&[u8]>) -> Result<T> {
    bytes.map_or_else(|| Ok(T::default()), |bytes| unseal(bytes, &folder.describe(FILE)))
}
