//! However a change fails, the table is the old one or the new one, and the next writer clears up.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use ciss::{CompactOptions, Database, Error, LoadMode, LocalStorage, Settings, Step, TagOptions, Version};
use rand::prelude::*;

use crate::history::{undo, vacuum};
use crate::support::{command, succeed};
use crate::tables::{answer, copy_of, folder_with, load_ledger, names_in};

/// A digest of each version of the table `t`, after checking it, or nothing if there is no such table.
fn state(path: &Path) -> Option<Vec<String>> {
    let database = Database::open(path).unwrap();
    match database.verify("t", &Default::default()) {
        Err(Error::NoTable(_)) => return None,
        verified => verified.unwrap(),
    }
    let digest = |table: &str| {
        let sql = format!("SELECT kind, COUNT(*), SUM(amount), SUM(entry_id + policy_id) FROM {table} GROUP BY 1");
        answer(&database, &sql).unwrap()
    };
    let mut state = digest("t");
    for Version { commit, tags, kept, .. } in database.versions("t", Some(8), None).unwrap().versions {
        state.push(format!("{} {} {tags:?}", commit.version, commit.action));
        if kept {
            state.extend(digest(&format!("t AT (VERSION => {})", commit.version)));
        }
    }
    Some(state)
}

/// Asserts that after one more writer the table's folder has only the files that it needs.
fn assert_cleared_by_next_writer(path: &Path) {
    let database = Database::open(path).unwrap();
    load_ledger(&database, LoadMode::CreateOrAppend, 1, 9).unwrap();
    let mut names = names_in(&path.join("t"));
    names.retain(|name| name != "ciss.manifest" && name != "ciss.usage");
    let manifest = std::fs::read_to_string(path.join("t/ciss.manifest")).unwrap();
    assert!(names.iter().all(|name| manifest.contains(&format!("\"{name}\""))), "{names:?}");
}

/// Fails each step of `change` in turn: once, as a full disk does, and for good, as a dying disk does.
fn fail_each_step(base: &Path, change: impl Fn(&Database) -> ciss::Result<()>) {
    let (old, finished) = (state(base), copy_of(base));
    change(&Database::open(finished.path()).unwrap()).unwrap();
    let new = state(finished.path());
    type FailsAfterwards = fn(Step) -> bool;
    let faults: [(ErrorKind, FailsAfterwards); 3] = [
        (ErrorKind::Other, |_| false),
        (ErrorKind::StorageFull, |step| step != Step::Remove),
        (ErrorKind::Other, |_| true),
    ];
    for (kind, fails_afterwards) in faults {
        for failing in 0.. {
            let (copy, steps) = (copy_of(base), Arc::new(AtomicUsize::new(0)));
            let counter = steps.clone();
            let storage = LocalStorage::new(copy.path()).with_hook(move |step| {
                let number = counter.fetch_add(1, Ordering::Relaxed);
                if number == failing || number > failing && fails_afterwards(step) { Err(kind.into()) } else { Ok(()) }
            });
            let outcome = change(&Database::in_storage(Arc::new(storage), Settings::default()));
            let made =
                outcome.as_ref().map_or_else(|error| error.to_string().contains("the change was made"), |()| true);
            assert_eq!(&state(copy.path()), if made { &new } else { &old }, "step {failing}: {outcome:?}");
            if kind == ErrorKind::StorageFull && !made {
                assert_eq!(names_in(&copy.path().join("t")), names_in(&base.join("t")), "the space is given back");
            }
            assert_cleared_by_next_writer(copy.path());
            if steps.load(Ordering::Relaxed) <= failing {
                assert!(failing >= 2 && outcome.is_ok());
                break;
            }
        }
    }
}

#[test]
fn each_write_sync_and_rename_can_fail() {
    let base = tempfile::tempdir().unwrap();
    let load = |mode: LoadMode, rows| move |database: &Database| load_ledger(database, mode.clone(), rows, 5).map(drop);
    fail_each_step(base.path(), load(LoadMode::Create, 300));

    let database = Database::open(base.path()).unwrap();
    load_ledger(&database, LoadMode::Create, 500, 1).unwrap();
    load_ledger(&database, LoadMode::Append, 10, 2).unwrap();
    fail_each_step(base.path(), load(LoadMode::Append, 300));
    fail_each_step(base.path(), load(LoadMode::Replace, 300));
    fail_each_step(base.path(), load(LoadMode::ReplaceWhere("entry_id <= 300".into()), 300));
    fail_each_step(base.path(), |database| database.compact("t", &CompactOptions::default()).map(drop));
    fail_each_step(base.path(), |database| database.drop_table("t"));
}

#[test]
fn so_can_each_step_of_an_undo_a_tag_and_a_vacuum() {
    let base = tempfile::tempdir().unwrap();
    let database = Database::open(base.path()).unwrap();
    let restate = |database: &Database| load_ledger(database, LoadMode::ReplaceWhere("entry_id <= 30".into()), 30, 3);
    load_ledger(&database, LoadMode::Create, 100, 1).unwrap();
    restate(&database).unwrap();
    load_ledger(&database, LoadMode::Append, 10, 2).unwrap();
    fail_each_step(base.path(), |database| restate(database).map(drop));
    fail_each_step(base.path(), |database| undo(database, 2).map(drop));
    fail_each_step(base.path(), |database| vacuum(database).map(drop));
    fail_each_step(base.path(), |database| database.tag("t", "close", &TagOptions::default()).map(drop));

    database.tag("t", "close", &TagOptions { version: Some(2), ..TagOptions::default() }).unwrap();
    load_ledger(&database, LoadMode::Replace, 20, 4).unwrap();
    fail_each_step(base.path(), |database| undo(database, 4).map(drop));
    fail_each_step(base.path(), |database| vacuum(database).map(drop));
    fail_each_step(base.path(), |database| database.untag("t", "close").map(drop));
    fail_each_step(base.path(), |database| database.force_drop_table("t"));
}

#[test]
fn so_can_each_step_of_the_commit_that_moves_old_ones_out_of_the_manifest() {
    let base = tempfile::tempdir().unwrap();
    let append = |database: &Database| load_ledger(database, LoadMode::CreateOrAppend, 0, 1).map(drop);
    // The second page is merged with the first.
    (0..121).for_each(|_| append(&Database::open(base.path()).unwrap()).unwrap());
    fail_each_step(base.path(), append);
    let files = names_in(&base.path().join("t"));
    append(&Database::open(base.path()).unwrap()).unwrap();
    assert!(files.len() == 2 && names_in(&base.path().join("t")) != files);
}

#[test]
#[cfg(unix)]
fn a_write_that_the_system_cuts_short_changes_nothing() {
    let folder = folder_with(&[]);
    succeed(folder.path(), &["generate", "t.parquet", "--rows", "50K"]);
    succeed(folder.path(), &["load", "db", "t.parquet"]);
    let (old, files) = (state(&folder.path().join("db")), names_in(&folder.path().join("db/t")));
    for arguments in ["load db t.parquet --replace", "compact db t", "export db t out.csv", "export db t out.parquet"] {
        let mut shell = std::process::Command::new("sh");
        shell.args([
            "-c",
            &format!("trap '' XFSZ; ulimit -f 100; exec \"$0\" {arguments}"),
            env!("CARGO_BIN_EXE_ciss"),
        ]);
        let output = shell.current_dir(folder.path()).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("File too large"), "{output:?}");
        assert_eq!((&names_in(&folder.path().join("db/t")), &state(&folder.path().join("db"))), (&files, &old));
        assert_eq!(names_in(folder.path()), ["db", "t.parquet"]);
    }
}

/// Kills a load, an append and a compaction at random moments, until each has died `kills` times.
fn kill_at_random(kills: usize) {
    let (folder, mut random) = (folder_with(&[]), StdRng::seed_from_u64(9));
    succeed(folder.path(), &["generate", "t.parquet", "--rows", "30K"]);
    let (empty, base) = (folder.path().join("empty"), folder.path().join("base"));
    load_ledger(&Database::open(&base).unwrap(), LoadMode::Create, 60_000, 2).unwrap();
    load_ledger(&Database::open(&base).unwrap(), LoadMode::Append, 1000, 3).unwrap();
    for (base, verb, rest) in
        [(&empty, "load", &["t.parquet"][..]), (&base, "load", &["t.parquet", "--append"]), (&base, "compact", &["t"])]
    {
        let start = |copy: &Path| {
            let arguments = [&[verb, copy.to_str().unwrap()], rest].concat();
            command(folder.path(), &arguments).stdout(Stdio::null()).spawn().unwrap()
        };
        let (finished, started) = (copy_of(base), Instant::now());
        assert!(start(finished.path()).wait().unwrap().success());
        let (mut usual, old, new) = (started.elapsed(), state(base), state(finished.path()));
        let (mut killed, mut left_files) = (0, 0);
        while killed < kills || left_files == 0 {
            let copy = copy_of(base);
            let mut child = start(copy.path());
            std::thread::sleep(usual.mul_f64(random.random()));
            child.kill().unwrap();
            // Follow the machine's speed, so that the kills keep reaching to the end of the run.
            let died = !child.wait().unwrap().success();
            (killed, usual) = (killed + usize::from(died), usual.mul_f64(if died { 1.02 } else { 0.85 }));
            left_files += usize::from(died && names_in(&copy.path().join("t")) != names_in(&base.join("t")));
            let now = state(copy.path());
            assert!(now == new || died && now == old, "{verb} {rest:?}");
            assert_cleared_by_next_writer(copy.path());
        }
    }
}

#[test]
fn a_killed_writer_leaves_the_old_table_or_the_new() {
    kill_at_random(4);
}

#[test]
#[ignore = "slow"]
fn so_do_two_hundred_killed_writers() {
    kill_at_random(70);
}
