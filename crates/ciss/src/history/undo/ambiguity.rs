//! Whether a change can be taken back alone, with the later ones left in place.

use ciss_ingest::conform;

use super::{Swap, Undoing};
use crate::Result;
use crate::columns::ingest_schema;
use crate::history::Commit;

impl<'a> Undoing<'a> {
    /// The rows that a change added and those that it removed, or why swapping them would be wrong.
    pub(super) fn swap_of(&self, step: &'a Commit) -> Result<Result<Swap, String>> {
        let version = step.version;
        let later: Vec<&Commit> = self.lineage.changes_since(version).collect();
        let remedy = match later.last() {
            Some(last) => format!("; undo the later changes first, beginning with version {}", last.version),
            None => String::new(),
        };
        if version < self.era.first {
            return Ok(Err(format!("version {} has replaced the whole table since{remedy}", self.era.first)));
        }
        if version == self.era.first && version > 1 {
            return Ok(Err(format!("it replaced the whole table, and later changes build on that{remedy}")));
        }
        let stamps = self.stamps_of(version)?;
        let swap = self.select(version - 1, |added| stamps.contains(&added), |_, removed| removed == version)?;
        let obstacle = if swap.removed.rows() < step.rows_added {
            let gone = step.rows_added - swap.removed.rows();
            Some(format!(
                "later changes have removed or replaced {gone} of the {} rows that it added{remedy}",
                step.rows_added
            ))
        } else if swap.revived.rows() < step.rows_removed {
            Some("‹vacuum()› has erased rows that it removed".to_owned())
        } else {
            let obstacle = match self.reloaded_file(step, &later) {
                None => self.restated_rows(&swap, &later)?,
                found => found,
            };
            obstacle.map(|obstacle| obstacle + &remedy)
        };
        Ok(obstacle.map_or(Ok(swap), Err))
    }

    /// A version, and each later undo that brought back rows of it and no others.
    fn stamps_of(&self, version: u64) -> Result<Vec<u64>> {
        let mut stamps = vec![version];
        for undo in self.lineage.after(version).filter(|commit| commit.rows_added > 0) {
            let Some(undone) = undo.undoes.filter(|&undone| undone > version) else { continue };
            let own =
                self.select(undone - 1, |_| false, |added, removed| removed == undone && stamps.contains(&added))?;
            if own.revived.rows() == undo.rows_added {
                stamps.push(undo.version);
            }
        }
        Ok(stamps)
    }

    /// The load that a change does or does again, unless the change takes it back.
    fn load_behind(&self, change: &'a Commit) -> Option<&'a Commit> {
        Some(self.lineage.first_of_chain(change)).filter(|load| self.lineage.is_in_force(load))
    }

    /// A file that the undo would bring back, and that has been loaded again meanwhile.
    fn reloaded_file(&self, step: &'a Commit, later: &[&'a Commit]) -> Option<String> {
        if self.load_behind(step).is_some() {
            return None;
        }
        let files = &self.lineage.first_of_chain(step).files;
        later.iter().filter_map(|change| self.load_behind(change)).find_map(|load| {
            let is_loaded = |fingerprint: &str| load.files.iter().any(|file| file.fingerprint == fingerprint);
            let file = files.iter().find(|file| file.rows > 0 && is_loaded(&file.fingerprint))?;
            Some(format!("it would bring back {}, which version {} has loaded again", file.path, load.version))
        })
    }

    /// A later restatement that would have removed a row that the undo brings back.
    fn restated_rows(&self, swap: &Swap, later: &[&'a Commit]) -> Result<Option<String>> {
        if swap.revived.rows() == 0 {
            return Ok(None);
        }
        let shared = &self.database.0;
        let layout = &self.manifest.layout;
        let schema = ingest_schema(&layout.schema());
        for load in later.iter().filter_map(|change| self.load_behind(change)) {
            let Some(condition) = &load.condition else { continue };
            let filter = shared.engine.row_filter(&self.manifest.name, condition, layout, &**shared)?;
            for batch in swap.revived.batches(&swap.source, filter.columns()) {
                if filter.matches(&conform(&batch?, &schema)?)?.true_count() > 0 {
                    let version = load.version;
                    return Ok(Some(format!(
                        "it would bring back rows where {condition}, which version {version} has restated"
                    )));
                }
            }
        }
        Ok(None)
    }
}
