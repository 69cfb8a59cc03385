//! What a change must not lose or lay open.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ciss::{CompactOptions, Database, Error, LoadMode, LocalStorage, Settings};

use crate::support::{run, succeed};
use crate::tables::{answer, copy_of, folder_with, load_ledger, names_in};

fn rows_in(path: &Path) -> u64 {
    let database = Database::open(path).unwrap();
    database.verify("t", &Default::default()).unwrap();
    answer(&database, "SELECT COUNT(*) FROM t WHERE entry_id % 1 = 0").unwrap()[0].parse().unwrap()
}

#[test]
fn segments_outlive_a_manifest_that_is_missing_or_older() {
    let folder = folder_with(&[("t.csv", "amount\n1\n")]);
    let (path, manifest) = (folder.path().join("db"), folder.path().join("db/t/ciss.manifest"));
    let database = Database::open(&path).unwrap();
    load_ledger(&database, LoadMode::Create, 500, 1).unwrap();
    let older = fs::read(&manifest).unwrap();
    load_ledger(&database, LoadMode::Append, 400, 2).unwrap();
    let (latest, files) = (fs::read(&manifest).unwrap(), names_in(&path.join("t")));
    for stand_in in [Some(older), None] {
        match &stand_in {
            Some(older) => fs::write(&manifest, older).unwrap(),
            None => fs::remove_file(&manifest).unwrap(),
        }
        let changes = [&["load", "db", "t.csv", "--append"][..], &["load", "db", "t.csv"], &["compact", "db", "t"]];
        for arguments in changes.into_iter().chain([
            &["verify", "db"][..],
            &["verify", "db", "t"],
            &["load", "db", "none.csv", "--table", "t", "--replace"],
        ]) {
            assert_eq!(run(folder.path(), arguments).status, Some(1), "{arguments:?}");
        }
        fs::write(&manifest, &latest).unwrap();
        assert_eq!((names_in(&path.join("t")), rows_in(&path)), (files.clone(), 900));
    }
    fs::remove_file(&manifest).unwrap();
    assert!(run(folder.path(), &["verify", "db"]).stderr.contains("ciss.manifest is damaged: it is missing"));
    succeed(folder.path(), &["drop", "db", "t"]);
    assert!(names_in(&path).is_empty());
}

#[test]
fn verify_finds_rows_that_an_older_manifest_does_not_list_and_a_replacement_clears_them() {
    let folder = tempfile::tempdir().unwrap();
    let (database, manifest) = (Database::open(folder.path()).unwrap(), folder.path().join("t/ciss.manifest"));
    load_ledger(&database, LoadMode::Create, 5000, 1).unwrap();
    let older = fs::read(&manifest).unwrap();
    load_ledger(&database, LoadMode::Append, 10, 2).unwrap();
    fs::write(&manifest, older).unwrap();
    load_ledger(&database, LoadMode::Append, 10, 3).unwrap();
    assert!(database.verify("t", &Default::default()).unwrap_err().to_string().contains("may be older"));
    load_ledger(&database, LoadMode::Replace, 70, 4).unwrap();
    crate::history::vacuum(&database).unwrap();
    assert_eq!((rows_in(folder.path()), names_in(&folder.path().join("t")).len()), (70, 2));
}

#[test]
fn no_segment_is_retired_while_a_newer_manifest_may_need_it() {
    let folder = tempfile::tempdir().unwrap();
    let (database, table) = (Database::open(folder.path()).unwrap(), folder.path().join("t"));
    let manifest = table.join("ciss.manifest");
    load_ledger(&database, LoadMode::Create, 5000, 1).unwrap();
    let (older, older_files) = (fs::read(&manifest).unwrap(), names_in(&table));
    load_ledger(&database, LoadMode::Append, 10, 2).unwrap();
    let (latest, files) = (fs::read(&manifest).unwrap(), names_in(&table));
    let stray = files.iter().find(|name| !older_files.contains(name)).unwrap();

    fs::write(&manifest, &older).unwrap();
    let reshuffle = || database.compact("t", &CompactOptions { reshuffle: true, ..CompactOptions::default() });
    let load = |mode, rows| load_ledger(&database, mode, rows, 3).unwrap_err();
    for refusal in
        [reshuffle().unwrap_err(), load(LoadMode::Append, 5000), load(LoadMode::ReplaceWhere("true".into()), 10)]
    {
        assert!(refusal.to_string().contains(&format!("does not list {stray}")), "{refusal}");
    }
    fs::write(&manifest, latest).unwrap();
    assert_eq!((names_in(&table), rows_in(folder.path())), (files.clone(), 5010));

    fs::write(&manifest, older).unwrap();
    fs::remove_file(table.join(stray)).unwrap();
    reshuffle().unwrap();
    assert_eq!(rows_in(folder.path()), 5000);
}

/// At each step of one append in turn, another takes the lock from under it and runs to its end.
#[test]
fn of_two_writers_that_the_lock_does_not_part_none_succeeds_and_is_lost() {
    for rows_before in [0, 500] {
        let base = tempfile::tempdir().unwrap();
        if rows_before > 0 {
            load_ledger(&Database::open(base.path()).unwrap(), LoadMode::Create, rows_before, 1).unwrap();
        }
        let mut refusals = 0;
        for moment in 0.. {
            let (copy, steps) = (copy_of(base.path()), Arc::new(AtomicUsize::new(0)));
            let (path, counter) = (copy.path().to_owned(), steps.clone());
            let storage = LocalStorage::new(copy.path()).with_hook(move |_| {
                if counter.fetch_add(1, Ordering::Relaxed) == moment {
                    fs::remove_file(path.join("t/ciss.lock"))?;
                    load_ledger(&Database::open(&path).unwrap(), LoadMode::CreateOrAppend, 100, 3).unwrap();
                }
                Ok(())
            });
            let first = Database::in_storage(Arc::new(storage), Settings::default());
            let outcome = load_ledger(&first, LoadMode::CreateOrAppend, 300, 2);
            if steps.load(Ordering::Relaxed) <= moment {
                break;
            }
            assert!(matches!(outcome, Ok(_) | Err(Error::Busy(_))), "step {moment}: {outcome:?}");
            assert_eq!(
                rows_in(copy.path()),
                rows_before + 100 + if outcome.is_ok() { 300 } else { 0 },
                "step {moment}"
            );
            refusals += usize::from(outcome.is_err());
        }
        assert!(refusals > 5);
    }
}

#[test]
#[cfg(unix)]
fn new_files_allow_no_more_than_those_that_they_replace() {
    use std::os::unix::fs::PermissionsExt;

    let folder = folder_with(&[("out.csv", "")]);
    let (database, export) = (Database::open(folder.path()).unwrap(), folder.path().join("out.csv"));
    load_ledger(&database, LoadMode::Create, 500, 1).unwrap();
    let files = || {
        let own = names_in(&folder.path().join("t")).into_iter().map(|name| folder.path().join("t").join(name));
        own.chain([export.clone()]).collect::<Vec<_>>()
    };
    for mode in [0o600, 0o664] {
        files().iter().for_each(|file| fs::set_permissions(file, fs::Permissions::from_mode(mode)).unwrap());
        load_ledger(&database, LoadMode::Append, 10, mode.into()).unwrap();
        database.compact("t", &CompactOptions::default()).unwrap();
        database.export("t", &export, true, &Default::default()).unwrap();
        succeed(folder.path(), &["query", ".", "SELECT SUM(amount) FROM t WHERE policy_id > 3"]);
        assert!(files().iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o777 == mode), "{mode:o}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_query_leaves_no_spilled_rows() {
    let (folder, spills) = (folder_with(&[]), folder_with(&[]));
    load_ledger(&Database::open(folder.path()).unwrap(), LoadMode::Create, 20_000, 1).unwrap();
    let sql = "SELECT MAX(r) FROM (SELECT rank() OVER (ORDER BY a.amount * b.fx_rate) AS r FROM t a, t b)";
    let mut query = crate::support::command(folder.path(), &["query", ".", sql, "--memory", "60M", "--threads", "1"]);
    let mut query = query.env("TMPDIR", spills.path()).spawn().unwrap();
    let is_spilling = |id: u32| {
        let mut open = fs::read_dir(format!("/proc/{id}/fd")).unwrap().flatten();
        open.any(|file| fs::read_link(file.path()).is_ok_and(|target| target.starts_with(spills.path())))
    };
    while !is_spilling(query.id()) {
        assert!(query.try_wait().unwrap().is_none(), "it ended before it spilled");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    query.kill().unwrap();
    query.wait().unwrap();
    assert!(names_in(spills.path()).is_empty());
}
