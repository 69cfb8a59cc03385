use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, StringArray};
use arrow::datatypes::Int64Type;
use ciss_block_store::Rows;
use tempfile::TempDir;

use super::*;

const ROWS: i64 = 4000;

/// Rows that differ only in their ids, so that two tasks with one stream would give the nth row the same level.
fn rows(task: i64) -> RecordBatch {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(task * ROWS..(task + 1) * ROWS));
    let amounts: ArrayRef = Arc::new(Int64Array::from_iter_values((0..ROWS).map(|row| row % 50 - 10)));
    RecordBatch::try_from_iter([("id", ids), ("amount", amounts)]).unwrap()
}

struct Cluster {
    folder: TempDir,
    database: Database,
}

impl Cluster {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { database: Database::open(folder.path()).unwrap(), folder }
    }

    fn plan(&self, seed: Option<u64>) -> LoadPlan {
        let options = LoadOptions { seed, ..LoadOptions::mode(LoadMode::CreateOrAppend) };
        self.database.plan_load("t", &rows(0).schema(), &options).unwrap()
    }

    fn write(&self, plan: &LoadPlan, partition: u64, task: i64) -> LoadPart {
        self.database.write_part(plan, partition, [Ok(rows(task))], &Control::default()).unwrap()
    }

    fn commit(&self, plan: &LoadPlan, parts: &[LoadPart]) -> Result<Receipt> {
        self.database.commit_parts(plan, parts, &Control::default())
    }

    /// The level of each row, in the order of the ids, which must be 0, 1, 2 and so on.
    fn levels(&self) -> Vec<u8> {
        self.database.verify("t", &Control::default()).unwrap();
        let (table, mut found) = (self.database.0.store.open("t").unwrap(), Vec::new());
        for (run, levels) in (0..table.segments().len()).flat_map(|segment| table.levelled_pieces(segment).unwrap()) {
            let ids = Rows(&table).array(&run, 0).unwrap();
            found.extend(ids.as_primitive::<Int64Type>().values().iter().copied().zip(levels));
        }
        found.sort_unstable();
        assert!(found.iter().map(|row| row.0).eq(0..found.len() as i64), "a row is lost or doubled");
        found.into_iter().map(|row| row.1).collect()
    }

    fn files(&self) -> usize {
        std::fs::read_dir(self.folder.path().join("t")).map_or(0, Iterator::count)
    }
}

#[test]
fn loads_planned_at_once_all_commit_and_no_two_tasks_share_a_stream() {
    let cluster = Cluster::new();
    // Two race to create the table, and then two to append to it.
    for first in [0, 4] {
        let plans = [cluster.plan(None), cluster.plan(None)];
        let parts =
            [0, 1].map(|job| [0, 1].map(|at| cluster.write(&plans[job], at, first + 2 * job as i64 + at as i64)));
        plans.iter().zip(parts).for_each(|(plan, parts)| assert_eq!(cluster.commit(plan, &parts).unwrap().rows, 8000));
    }
    let levels = cluster.levels();
    let tasks: Vec<_> = levels.chunks(ROWS as usize).collect();
    assert_eq!(tasks.len(), 8);
    for (one, other) in (0..8).flat_map(|one| (0..one).map(move |other| (one, other))) {
        // Independent levels agree 17.2% of the time, give or take 0.6%.
        let agreeing = tasks[one].iter().zip(tasks[other]).filter(|(a, b)| a == b).count() as f64 / ROWS as f64;
        assert!((0.13..0.21).contains(&agreeing), "tasks {one} and {other}: {agreeing}");
    }
}

#[test]
fn a_given_seed_repeats_the_sample_and_is_never_used_twice_in_a_table() {
    let load = |cluster: &Cluster| {
        let plans = [cluster.plan(Some(7)), cluster.plan(Some(7))];
        let parts = [cluster.write(&plans[0], 0, 0), cluster.write(&plans[1], 0, 1)];
        cluster.commit(&plans[0], &parts[..1]).unwrap();
        assert!(cluster.commit(&plans[1], &parts[1..]).unwrap_err().to_string().contains("fixed seed"));
        cluster.levels()
    };
    assert_eq!(load(&Cluster::new()), load(&Cluster::new()));
}

#[test]
fn repeated_tasks_and_commits_neither_double_rows_nor_leave_files() {
    for tasks in [1, 3] {
        let cluster = Cluster::new();
        let plan = cluster.plan(None);
        let attempt = || (0..tasks).map(|task| cluster.write(&plan, task, task as i64)).collect::<Vec<_>>();
        let (first, second) = (attempt(), attempt());
        assert!(cluster.commit(&plan, &[first, second.clone()].concat()).unwrap_err().to_string().contains("twice"));
        assert!(cluster.commit(&cluster.plan(None), &second).is_err());
        cluster.commit(&plan, &second).unwrap();
        assert_eq!(cluster.files(), 2, "the manifest and one merged head");
        assert!(cluster.commit(&plan, &second).is_err());
        cluster.database.abandon_load(&plan, &Control::default()).unwrap();
        assert_eq!(cluster.levels().len(), tasks as usize * ROWS as usize);
    }
}

#[test]
fn a_table_that_was_given_other_strata_meanwhile_refuses_the_parts() {
    let cluster = Cluster::new();
    let plan = cluster.plan(None);
    let part = cluster.write(&plan, 0, 1);
    let options = LoadOptions { bounds: vec![5.0], ..LoadOptions::default() };
    cluster.database.load("t", rows(0).schema(), [Ok(rows(0))], &options).unwrap();
    assert!(cluster.commit(&plan, &[part]).unwrap_err().to_string().contains("strata changed"));
    cluster.database.abandon_load(&plan, &Control::default()).unwrap();
    assert_eq!((cluster.levels().len(), cluster.files()), (ROWS as usize, 2));
}

#[test]
fn tasks_code_text_alike_in_whatever_order_they_meet_it() {
    let rows = |kinds: [&str; 3]| {
        let kinds: ArrayRef = Arc::new(StringArray::from(kinds.to_vec()));
        RecordBatch::try_from_iter([("kind", kinds)]).unwrap()
    };
    let (cluster, tasks) = (Cluster::new(), [rows(["fee", "claim", "tax"]), rows(["tax", "fee", "claim"])]);
    let (database, control) = (&cluster.database, Control::default());
    let plan = database.plan_load("t", &tasks[0].schema(), &LoadOptions::default()).unwrap();
    let parts = [0, 1].map(|at| database.write_part(&plan, at as u64, [Ok(tasks[at].clone())], &control).unwrap());
    let segments = parts.iter().flat_map(|part| part.segments.clone()).collect();
    let unmerged = Manifest { segments, ..Manifest::new("t", parts[0].layout.clone().unwrap()) };
    let table = database.0.store.open_state(unmerged).unwrap();
    let dictionary = table.column(0).unwrap().dictionary.as_ref().unwrap();
    assert!(!dictionary.recodes(0) && !dictionary.recodes(1));
}
