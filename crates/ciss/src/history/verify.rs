//! Checking a table and its history.

use ciss_block_store::Manifest;

use super::{Era, Notes};
use crate::{Control, Database, Error, Result};

impl Database {
    /// Reads all of a table and its history, and checks every checksum, and every stored statistic against its rows.
    pub fn verify(&self, table: &str, control: &Control) -> Result<()> {
        loop {
            // A fresh snapshot has checked nothing yet.
            let stored = self.0.store.open(table)?;
            let notes = Notes::of(stored.manifest())?;
            stored.verify(&mut control.stage("checking", Some(stored.rows())))?;
            match self.verify_history(stored.manifest(), &notes, control) {
                Err(Error::Store(_)) if !self.0.store.is_current(&stored)? => continue,
                outcome => outcome?,
            }
            self.0.store.check_strays(table)?;
            return self.0.usage.read(table).map(drop);
        }
    }

    fn verify_history(&self, manifest: &Manifest, notes: &Notes, control: &Control) -> Result<()> {
        let archive = self.archive(&manifest.name);
        notes.log.all(archive)?;
        let mut eras = notes.earlier_eras(archive)?;
        eras.push(Era { segments: Vec::new(), ..notes.present_era(manifest) });
        let mut step = control.stage("checking earlier versions", Some(notes.history_size().rows));
        for era in &eras {
            self.0.store.open_state(era.since(&manifest.name, 0))?.verify(&mut step)?;
        }
        Ok(())
    }
}
