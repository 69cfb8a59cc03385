//! Which changes are in force, given the undos among them.
//!
//! An undo always takes back the last of a *chain*: a change, its undo, the undo of that, and so on.

use std::collections::HashMap;

use super::{Commit, REPLACE};

pub(super) struct Lineage<'a> {
    commits: &'a [Commit],
    /// The undo of each commit that has one.
    undone_by: HashMap<u64, &'a Commit>,
}

impl<'a> Lineage<'a> {
    pub fn new(commits: &'a [Commit]) -> Self {
        Self { commits, undone_by: commits.iter().filter_map(|commit| Some((commit.undoes?, commit))).collect() }
    }

    pub fn get(&self, version: u64) -> Option<&'a Commit> {
        self.commits.binary_search_by_key(&version, |commit| commit.version).ok().map(|place| &self.commits[place])
    }

    /// A commit and the undos that follow from it.
    fn chain(&self, commit: &'a Commit) -> impl Iterator<Item = &'a Commit> {
        std::iter::successors(Some(commit), |last| self.undone_by.get(&last.version).copied())
    }

    pub fn last_of_chain(&self, commit: &'a Commit) -> &'a Commit {
        self.chain(commit).last().unwrap_or(commit)
    }

    pub fn first_of_chain(&self, commit: &'a Commit) -> &'a Commit {
        std::iter::successors(Some(commit), |undo| self.get(undo.undoes?)).last().unwrap_or(commit)
    }

    /// Whether it has not been undone, or has been done again.
    pub fn is_in_force(&self, commit: &'a Commit) -> bool {
        self.chain(commit).count() % 2 == 1
    }

    /// The loads since the table was last replaced that have not been undone.
    pub fn loads_in_force(&self) -> impl Iterator<Item = &'a Commit> {
        let is_start = |commit: &'a Commit| commit.action == REPLACE && self.is_in_force(commit);
        let start = self.commits.iter().rposition(is_start).unwrap_or(0);
        self.commits[start..].iter().filter(|commit| commit.undoes.is_none() && self.is_in_force(commit))
    }

    pub fn after(&self, version: u64) -> impl Iterator<Item = &'a Commit> + use<'a> {
        self.commits.iter().filter(move |commit| commit.version > version)
    }

    /// The changes after a version that have not been cancelled by undos. Without any, the table is as it was then.
    pub fn changes_since(&self, version: u64) -> impl Iterator<Item = &'a Commit> {
        let later = self.after(version).filter(|commit| commit.is_a_change());
        later.filter(move |commit| commit.undoes.is_none_or(|undone| undone <= version) && self.is_in_force(commit))
    }
}
