//! Every commit of a table: the latest in its manifest, and the rest in a few pages.

use std::collections::HashSet;

use ciss_block_store::{Attachment, Transaction};
use serde::{Deserialize, Serialize};

use super::lineage::Lineage;
use super::{Archive, Commit, CommitFile};
use crate::Result;

/// Past this weight, commits leave the manifest until half is left. A commit weighs one, and one more for each file.
const MOST_WEIGHT: usize = 80;
/// So many characters of each fingerprint stand in a page's first line.
const FINGERPRINT_START: usize = 12;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Log {
    /// The latest commits, oldest first.
    commits: Vec<Commit>,
    /// Those before them. Each page has more than twice as many as the next.
    #[serde(default)]
    pages: Vec<Page>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Page {
    first: u64,
    commits: usize,
    attachment: Attachment,
}

fn start_of(fingerprint: &str) -> &str {
    fingerprint.get(..FINGERPRINT_START).unwrap_or(fingerprint)
}

impl Log {
    pub fn latest(&self) -> Option<&Commit> {
        self.commits.last()
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.pages.iter().map(|page| &page.attachment.file)
    }

    /// Fills in what releases before format 2 did not record, and returns how many commits there are.
    pub fn upgrade(&mut self) -> u64 {
        let mut rows_before = 0;
        let mut totals_before = Vec::new();
        for commit in &mut self.commits {
            commit.condition = commit.action.strip_prefix("replace where ").map(String::from);
            commit.totals_before = totals_before;
            commit.rows_before = if commit.action == super::REPLACE { commit.rows_removed } else { rows_before };
            rows_before = commit.rows;
            totals_before = commit.totals.clone();
        }
        self.commits.len() as u64
    }

    /// All the commits, oldest first.
    pub fn all(&self, archive: Archive<'_>) -> Result<Vec<Commit>> {
        self.before(u64::MAX, usize::MAX, archive)
    }

    /// The last `count` commits before a version, oldest first.
    pub fn before(&self, version: u64, count: usize, archive: Archive<'_>) -> Result<Vec<Commit>> {
        let is_earlier = |commit: &Commit| commit.version < version;
        let mut commits: Vec<Commit> = self.commits.iter().filter(|commit| is_earlier(commit)).cloned().collect();
        for page in self.pages.iter().rev().filter(|page| page.first < version) {
            if commits.len() >= count {
                break;
            }
            let older: Vec<Commit> = archive.content(&page.attachment)?;
            commits.splice(..0, older.into_iter().filter(is_earlier));
        }
        Ok(commits.split_off(commits.len().saturating_sub(count)))
    }

    /// The commits whose rows are still in the table and that loaded a file with one of these fingerprints.
    pub fn loads_of(&self, fingerprints: &[&str], archive: Archive<'_>) -> Result<Vec<Commit>> {
        if fingerprints.is_empty() {
            return Ok(Vec::new());
        }
        let starts: HashSet<&[u8]> = fingerprints.iter().map(|whole| start_of(whole).as_bytes()).collect();
        let is_wanted = |file: &CommitFile| starts.contains(start_of(&file.fingerprint).as_bytes());
        let mut is_known = self.commits.iter().flat_map(|commit| &commit.files).any(is_wanted);
        for page in &self.pages {
            let line = archive.line(&page.attachment)?;
            is_known |= line.split(|&byte| byte == b' ').any(|start| starts.contains(start));
        }
        if !is_known {
            return Ok(Vec::new());
        }
        let commits = self.all(archive)?;
        let lineage = Lineage::new(&commits);
        let loads = lineage.loads_in_force().filter(|commit| commit.files.iter().any(is_wanted));
        Ok(loads.cloned().collect())
    }

    /// Whether every load, the first too, has been undone.
    pub fn is_all_undone(&self, archive: Archive<'_>) -> Result<bool> {
        let commits = self.all(archive)?;
        let is_whole = commits.first().is_some_and(|first| first.version == 1);
        Ok(is_whole && Lineage::new(&commits).loads_in_force().all(Commit::is_compaction))
    }

    pub fn push(&mut self, commit: Commit, transaction: &Transaction, archive: Archive<'_>) -> Result<()> {
        self.commits.push(commit);
        let weight = |commit: &Commit| 1 + commit.files.len();
        let mut left: usize = self.commits.iter().map(weight).sum();
        if left <= MOST_WEIGHT || self.commits.len() == 1 {
            return Ok(());
        }
        let mut leaving = 0;
        while left > MOST_WEIGHT / 2 && leaving + 1 < self.commits.len() {
            left -= weight(&self.commits[leaving]);
            leaving += 1;
        }
        let mut commits: Vec<Commit> = self.commits.drain(..leaving).collect();
        while let Some(page) = self.pages.pop_if(|page| page.commits <= 2 * commits.len()) {
            commits.splice(..0, archive.content::<Vec<Commit>>(&page.attachment)?);
        }
        let files = commits.iter().flat_map(|commit| &commit.files);
        let line = files.map(|file| start_of(&file.fingerprint)).collect::<Vec<_>>().join(" ");
        let attachment = Archive::write(transaction, &line, &commits)?;
        self.pages.push(Page { first: commits[0].version, commits: commits.len(), attachment });
        Ok(())
    }

    /// Gives up the pages that are damaged or gone, and says whether there were any.
    pub fn mend(&mut self, is_lost: impl Fn(&Attachment) -> Result<bool>) -> Result<bool> {
        let pages = std::mem::take(&mut self.pages);
        let count = pages.len();
        for page in pages {
            if !is_lost(&page.attachment)? {
                self.pages.push(page);
            }
        }
        Ok(self.pages.len() < count)
    }
}
