//! What a load keeps of the table whose place it takes.

use ciss_block_store::Transaction;

use super::Receipt;
use super::job::Job;
use crate::history::{Era, Notes};
use crate::{Error, Result};

impl Job<'_> {
    /// The notes of a new table, with the history of the one that it replaces, as far as that is not damaged.
    pub fn carry_history(&self, fresh: Notes, receipt: &mut Receipt) -> Result<Notes> {
        if self.replaces_damage {
            let loss = "the table's manifest was damaged or missing, so its earlier versions and tags are not kept";
            receipt.warnings.push(loss.into());
        }
        let (Some(transaction), Some((manifest, notes))) = (&self.transaction, &self.replaced) else {
            return Ok(fresh);
        };
        let mut notes = notes.clone();
        let archive = self.database.archive(&manifest.name);
        let era = notes.present_era(manifest);
        if notes.mend(&era, archive)? {
            receipt.warnings.push("a damaged part of the table's history was given up".into());
        }
        let (first, last) = (era.first, era.last);
        // What a tag names is kept in any state, since a backup may yet mend it.
        let is_tagged = notes.tags.iter().any(|tag| era.has(tag.version));
        let checked = if is_tagged { Ok(()) } else { self.check(&era, &manifest.name, transaction) };
        let ended = match checked {
            Ok(()) => Some(era),
            Err(Error::Store(error)) if error.is_damage() => {
                receipt.warnings.push(format!("versions {first} to {last} were damaged, so they are not kept"));
                notes.erase(first..=last);
                None
            }
            Err(error) => return Err(error),
        };
        notes.begin_era(ended, fresh, transaction, archive)?;
        Ok(notes)
    }

    /// Fails if an era's files are damaged. Remote ones are only opened, since reading them would take long.
    fn check(&self, era: &Era, name: &str, transaction: &Transaction) -> Result<()> {
        let table = transaction.open(era.since(name, 0))?;
        if self.database.0.store.storage().is_remote() {
            return Ok(());
        }
        table.verify_checksums(&mut self.options.control.stage("checking the replaced rows", None))
    }
}
