//! Random changes, held against a model that keeps every version whole.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ciss::{CompactOptions, Error, TagOptions};
use rand::prelude::*;

use super::*;
use crate::tables::{answer, names_in};

/// Each row by its id, with the version that loaded it, unless an undo has added it again since.
type Rows = BTreeMap<i64, (Entry, Option<u64>)>;

struct Model {
    /// The rows of each version, from 0.
    versions: Vec<Rows>,
    undos: BTreeSet<u64>,
    /// The versions that no vacuum was allowed to erase.
    promised: BTreeSet<u64>,
    tags: BTreeMap<String, u64>,
    next_id: i64,
}

impl Model {
    fn latest(&self) -> u64 {
        self.versions.len() as u64 - 1
    }

    fn rows(&self, version: u64) -> &Rows {
        &self.versions[version as usize]
    }

    fn commit(&mut self, rows: Rows) {
        self.versions.push(rows);
        self.promised.insert(self.latest());
    }

    /// The rows that one version has and another lacks.
    fn only_in(&self, version: u64, other: u64) -> Rows {
        let rows = self.rows(version).iter().filter(|(id, _)| !self.rows(other).contains_key(id));
        rows.map(|(id, row)| (*id, row.clone())).collect()
    }

    fn load(&mut self, database: &Database, random: &mut StdRng, mode: LoadMode, month: Option<i64>) {
        let count = *[0, 1, 5, 40, 300].choose(random).unwrap();
        let entry = |id: i64| Entry {
            id,
            month: month.unwrap_or_else(|| random.random_range(1..=4)),
            memo: format!("memo-{}-", id / 20),
            amount: random.random_range(-3..12) * random.random_range(1..100),
        };
        let entries: Vec<Entry> = (self.next_id..self.next_id + count).map(entry).collect();
        self.next_id += count;
        let mut rows = self.rows(self.latest()).clone();
        rows.retain(|_, (entry, _)| mode != LoadMode::Replace && Some(entry.month) != month);
        let receipt = load(database, batch_of(&entries), mode, random.random());
        assert_eq!(receipt.rows_removed as usize, self.rows(self.latest()).len() - rows.len());
        rows.extend(entries.into_iter().map(|entry| (entry.id, (entry, Some(self.latest() + 1)))));
        self.commit(rows);
    }

    /// Says whether the undo was made.
    fn undo(&mut self, database: &Database, version: u64) -> bool {
        let (added, removed) = (self.only_in(version, version - 1), self.only_in(version - 1, version));
        let mut rows = self.rows(self.latest()).clone();
        if let Err(error) = undo(database, version) {
            assert!(matches!(error, Error::Conflict(_)), "{error}");
            let is_change = !added.is_empty() || !removed.is_empty();
            let is_last = version == self.latest() && self.promised.contains(&(version - 1));
            let is_untouched = added.keys().all(|id| rows.get(id).is_some_and(|row| row.1 == Some(version)));
            let is_plain_append = removed.is_empty() && !self.rows(version - 1).is_empty() && is_untouched;
            assert!(!(is_change && (is_last || is_plain_append)), "{error}");
            return false;
        }
        assert!(added.keys().all(|id| rows.remove(id).is_some()), "a row that was gone has been taken back");
        for (id, (entry, _)) in removed {
            assert!(rows.insert(id, (entry, None)).is_none(), "row {id} is there twice");
        }
        self.commit(rows);
        self.undos.insert(self.latest());
        true
    }

    fn vacuum(&mut self, database: &Database, path: &Path) {
        vacuum(database).unwrap();
        self.promised = self.tags.values().copied().chain([self.latest()]).collect();
        let needed = self.promised.iter().flat_map(|&version| self.rows(version).values());
        let memos: BTreeSet<&str> = needed.map(|(entry, _)| entry.memo.as_str()).collect();
        for memo in (0..=self.next_id / 20).map(|number| format!("memo-{number}-")) {
            assert_eq!(is_stored(path, &memo), memos.contains(&*memo), "{memo}");
        }
        if self.tags.is_empty() {
            let info = database.table_info("t").unwrap();
            assert_eq!((info.history_rows, info.history_bytes), (0, 0));
        }
    }

    fn check(&self, database: &Database, version: u64, is_kept: bool) {
        let at = format!("t AT (VERSION => {version})");
        let found = match answer(database, &format!("SELECT *, _version FROM {at}")) {
            Err(error) if !is_kept && !self.promised.contains(&version) => {
                return assert!(error.to_string().contains("no longer kept"), "{error}");
            }
            found => found.unwrap(),
        };
        let rows = self.rows(version);
        assert!(is_kept && found.len() == rows.len(), "{at} has {} rows, not {}", found.len(), rows.len());
        let mut ids = BTreeSet::new();
        for row in found {
            let [id, month, memo, amount, stamp] = row.split('|').collect::<Vec<_>>()[..] else { panic!("{row}") };
            let [id, month, amount, stamp] = [id, month, amount, stamp].map(|cell| cell.parse::<i64>().unwrap());
            let (entry, loaded_by) = &rows[&id];
            assert!(ids.insert(id) && *entry == Entry { id, month, memo: memo.into(), amount }, "{at}: {row}");
            assert!(loaded_by.map_or(self.undos.contains(&(stamp as u64)), |load| load == stamp as u64), "{at}: {row}");
        }
        let mut sums = BTreeMap::new();
        rows.values().for_each(|(entry, _)| *sums.entry(entry.month).or_insert(0) += entry.amount);
        let sums: Vec<String> = sums.iter().map(|(month, sum)| format!("{month}|{sum}")).collect();
        let present = (version == self.latest()).then(|| "t".to_owned());
        let tags = self.tags.iter().filter(|tag| *tag.1 == version).map(|tag| format!("t AT (TAG => '{}')", tag.0));
        for table in [at].into_iter().chain(present).chain(tags) {
            assert_eq!(answer(database, &format!("SELECT month, SUM(amount) FROM {table} GROUP BY 1")).unwrap(), sums);
        }
    }
}

/// Returns how many undos of a version in the middle were made, and how many refused.
fn change_at_random(seed: u64, steps: usize) -> [usize; 2] {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(seed));
    let database = Database::open(folder.path()).unwrap();
    let (undos, promised, tags) = Default::default();
    let mut model = Model { versions: vec![Rows::new()], undos, promised, tags, next_id: 0 };
    model.load(&database, &mut random, LoadMode::Create, None);
    let mut middle_undos = [0; 2];
    for step in 1..=steps {
        let latest = model.latest();
        let recent = random.random_range(latest.saturating_sub(5).max(1)..=latest);
        let month = random.random_range(1..=4);
        match random.random_range(0..24) {
            0..5 => model.load(&database, &mut random, LoadMode::Append, None),
            5..9 => model.load(&database, &mut random, LoadMode::ReplaceWhere(format!("month = {month}")), Some(month)),
            9 => model.load(&database, &mut random, LoadMode::Replace, None),
            10..12 => _ = model.undo(&database, latest),
            12..18 => middle_undos[usize::from(!model.undo(&database, recent))] += usize::from(recent < latest),
            18..20 if model.promised.contains(&recent) => {
                let options = TagOptions { version: Some(recent), ..TagOptions::default() };
                model.tags.insert(database.tag("t", &format!("step {step}"), &options).unwrap().name, recent);
            }
            20 if let Some((name, _)) = model.tags.pop_first() => _ = database.untag("t", &name).unwrap(),
            21 => model.vacuum(&database, folder.path()),
            22 => assert_eq!(database.vacuum("t", &VacuumOptions::default()).unwrap().rows_erased, 0),
            _ => {
                let options = CompactOptions { reshuffle: random.random(), seed: Some(seed), ..Default::default() };
                database.compact("t", &options).unwrap();
                model.commit(model.rows(latest).clone());
            }
        }
        let listed = database.versions("t", None, None).unwrap().versions;
        assert!(listed.iter().map(|version| version.commit.version).eq((1..=model.latest()).rev()));
        for version in listed.iter().take(if step % 10 == 0 { usize::MAX } else { 2 }) {
            assert_eq!(version.commit.rows as usize, model.rows(version.commit.version).len());
            model.check(&database, version.commit.version, version.kept);
        }
    }
    database.verify("t", &Default::default()).unwrap();
    database.force_drop_table("t").unwrap();
    assert!(names_in(&folder.path().join("t")).is_empty());
    middle_undos
}

#[test]
fn every_kept_version_has_the_rows_of_the_model() {
    let [made, refused] = (0..8).map(|seed| change_at_random(seed, 50)).fold([0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    assert!(made >= 10 && refused >= 10, "{made} undos made and {refused} refused");
}

#[test]
#[ignore = "slow"]
fn so_it_has_in_many_longer_histories() {
    (100..140).for_each(|seed| _ = change_at_random(seed, 130));
}
