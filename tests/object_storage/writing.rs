use ciss::{Error, Storage};

use super::server::{Fault, Request};
use super::*;

fn is_commit(request: &Request) -> bool {
    request.method == "PUT" && request.key.ends_with("ciss.manifest")
}

fn lake_with(range: Range<i64>) -> Lake {
    let lake = Lake::new();
    load(&lake.open("cache"), range, LoadMode::Create).unwrap();
    lake
}

/// A load during which another writer does something.
fn overtaken(
    lake: &Lake,
    range: Range<i64>,
    options: &LoadOptions,
    other: impl FnOnce(&Database),
) -> ciss::Result<Receipt> {
    let batches = std::iter::once_with(|| {
        other(&lake.open("other"));
        Ok(numbers(range))
    });
    lake.open("cache").load("t", numbers(0..0).schema(), batches, options)
}

#[test]
fn writers_who_race_all_get_their_rows_in() {
    let lake = Lake::new();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let database = lake.open("cache");
            scope.spawn(move || {
                for start in (0..3).map(|turn| 100 * (3 * writer + turn)) {
                    load(&database, start..start + 100, LoadMode::CreateOrAppend).unwrap();
                }
            });
        }
    });
    lake.assert_holds(1200);
    assert_eq!(lake.open("cache").table_info("t").unwrap().version, 12);
    let stamps = rows(&lake.open("cache"), "SELECT _version, COUNT(*) FROM t GROUP BY 1 ORDER BY 1").unwrap();
    assert_eq!(stamps, serde_json::json!((1..=12).map(|version| [version, 100]).collect::<Vec<_>>()));
}

#[test]
fn history_is_kept_undone_and_erased_in_a_bucket() {
    let lake = lake_with(0..100);
    let database = lake.open("cache");
    load(&database, 50..60, LoadMode::ReplaceWhere("amount >= 50".into())).unwrap();
    let tagging = |other: &Database| _ = other.tag("t", "close", &Default::default()).unwrap();
    overtaken(&lake, 60..70, &LoadOptions::mode(LoadMode::Append), tagging).unwrap();
    load(&database, 0..5, LoadMode::Replace).unwrap();
    let count = |at: &str| {
        rows(&lake.open("reader"), &format!("SELECT COUNT(*) FROM t AT ({at})")).map(|rows| rows[0][0].clone())
    };
    assert_eq!(["VERSION => 1", "TAG => 'close'", "VERSION => 3"].map(|at| count(at).unwrap()), [100, 60, 70]);
    crate::history::undo(&database, 4).unwrap();
    lake.assert_holds(70);

    crate::history::vacuum(&database).unwrap();
    assert!(count("VERSION => 1").is_err() && count("TAG => 'close'").unwrap() == 60);
    database.untag("t", "close").unwrap();
    crate::history::vacuum(&database).unwrap();
    assert_eq!(lake.segments().len(), 1);
    lake.assert_holds(70);
}

#[test]
fn only_an_append_with_its_own_random_numbers_goes_on_top_of_the_winner() {
    let lake = lake_with(0..100);
    let append = |range| move |other: &Database| _ = load(other, range, LoadMode::Append).unwrap();
    let receipt = overtaken(&lake, 200..300, &LoadOptions::mode(LoadMode::Append), append(100..200)).unwrap();
    assert_eq!((receipt.previous.unwrap().rows, receipt.commit.unwrap().rows), (200, 300));

    let seeded = LoadOptions { seed: Some(1), ..LoadOptions::mode(LoadMode::Append) };
    let restating = LoadOptions::mode(LoadMode::ReplaceWhere("amount < 5".into()));
    for (options, end) in [(seeded, 400), (restating, 500), (LoadOptions::mode(LoadMode::Replace), 600)] {
        assert!(matches!(overtaken(&lake, 0..3, &options, append(end - 100..end)), Err(Error::Busy(_))));
        lake.assert_holds(end);
    }
    let dropping = |other: &Database| other.drop_table("t").unwrap();
    assert!(overtaken(&lake, 0..3, &LoadOptions::mode(LoadMode::Append), dropping).is_err());
    assert_eq!(lake.server.state().objects.keys().count(), 0);
}

#[test]
fn a_commit_whose_reply_is_lost_is_not_made_twice() {
    let lake = lake_with(0..100);
    let lose_one = |meanwhile: Box<dyn FnOnce() + Send>| {
        let mut meanwhile = Some(meanwhile);
        lake.server.fail(move |request| meanwhile.take_if(|_| is_commit(request)).map(Fault::LoseReply));
    };
    lose_one(Box::new(|| {}));
    load(&lake.open("cache"), 100..200, LoadMode::Append).unwrap();
    lake.assert_holds(200);

    let other = lake.open("other");
    lose_one(Box::new(move || _ = load(&other, 205..206, LoadMode::Append).unwrap()));
    let doubt = load(&lake.open("cache"), 200..205, LoadMode::Append).unwrap_err().to_string();
    assert!(doubt.contains("may or may not"), "{doubt}");
    lake.assert_holds(206);

    let mut refusals = 0..2;
    lake.server.fail(move |request| is_commit(request).then(|| refusals.next())?.map(|_| Fault::Refuse(503)));
    load(&lake.open("cache"), 206..300, LoadMode::Append).unwrap();
    lake.assert_holds(300);
}

#[test]
fn a_server_that_fails_from_any_request_on_leaves_the_table_whole() {
    let lake = lake_with(0..100);
    for working in 0.. {
        let mut requests = 0..;
        lake.server.fail(move |_| (requests.next() >= Some(working)).then_some(Fault::Refuse(400)));
        let outcome = load(&lake.open(&working.to_string()), 100..200, LoadMode::Append);
        lake.server.fail(|_| None);
        lake.assert_holds(if outcome.is_ok() { 200 } else { 100 });
        if outcome.is_ok() {
            return assert!(working > 5);
        }
    }
}

#[test]
fn a_failed_writer_deletes_its_files_and_a_server_without_conditions_is_refused() {
    let lake = lake_with(0..100);
    let before = lake.segments();
    lake.server.state().ignores_conditions = true;
    let refusal = load(&lake.open("cache"), 100..200, LoadMode::Append).unwrap_err().to_string();
    assert!(refusal.contains("ignores conditional writes"), "{refusal}");
    assert_eq!((lake.segments(), lake.server.state().objects.len()), (before, 2));
}

#[test]
fn a_large_file_goes_up_in_parts_and_an_unfinished_one_is_discarded() {
    let lake = Lake::new();
    let storage = lake.storage("cache".as_ref(), 0);
    let bytes = Vec::from_iter(0..251).repeat(140_000);
    let written = |name| {
        let mut sink = storage.create(name).unwrap();
        bytes.chunks(3_000_001).for_each(|some| sink.write(some).unwrap());
        sink
    };
    let unfinished = written("t/unfinished");
    assert_eq!(lake.server.state().uploads.len(), 1);
    drop(unfinished);
    written("t/whole").finish().unwrap();
    let state = lake.server.state();
    assert!(state.uploads.is_empty() && state.objects.len() == 1 && state.objects["our books/t/whole"].bytes == bytes);
}

#[test]
fn replaced_files_outlast_a_running_query_by_an_hour_drafts_a_week_and_strays_stay() {
    let lake = lake_with(0..100_000);
    let age = |hours| {
        lake.server.state().objects.values_mut().for_each(|old| old.modified -= chrono::TimeDelta::hours(hours));
        // Any writer sweeps, even one that then fails.
        load(&lake.open("cache"), 0..1, LoadMode::Create).unwrap_err();
        lake.segments().len()
    };
    assert_eq!(age(1000), 1);
    let running = lake.open("reader").rounds("SELECT COUNT(*) FROM t WHERE amount % 2 = 0", &Default::default());
    lake.open("cache").compact("t", &Default::default()).unwrap();
    assert_eq!(age(0), 2);
    let answer = serde_json::to_value(running.unwrap().finish().unwrap()).unwrap();
    assert_eq!(answer["rows"][0][0], 50_000);
    assert_eq!((age(2), lake.server.state().objects.len()), (1, 2));

    for name in [format!("t/ciss-{:032}.part", 7), format!("t/ciss-{:032}.part.draft", 7)] {
        lake.storage("cache".as_ref(), 0).create(&name).unwrap().finish().unwrap();
    }
    assert_eq!((age(100), age(100)), (2, 1));
    lake.assert_holds(100_000);

    lake.storage("cache".as_ref(), 0).create(&format!("t/ciss-{:032}.part", 8)).unwrap().finish().unwrap();
    assert_eq!(age(1000), 2);
}

#[test]
#[ignore = "slow"]
fn an_upload_may_take_longer_than_a_download_may_stall() {
    let lake = Lake::new();
    lake.server.fail(|request| {
        std::thread::sleep(std::time::Duration::from_secs(if request.method == "PUT" { 33 } else { 0 }));
        None
    });
    let mut sink = lake.storage("cache".as_ref(), 0).create("t/slow").unwrap();
    sink.write(&[7; 1000]).unwrap();
    sink.finish().unwrap();
    assert_eq!(lake.server.state().requests, 1);
}

#[test]
fn views_that_are_saved_at_once_are_all_kept() {
    let lake = Lake::new();
    load(&lake.open("first"), 0..100, LoadMode::Create).unwrap();
    std::thread::scope(|scope| {
        for least in [10, 20, 30] {
            let database = lake.open("first");
            scope.spawn(move || {
                database.save_view(&format!("v{least}"), &format!("FROM t WHERE amount >= {least}")).unwrap()
            });
        }
    });
    let database = lake.open("second");
    database.drop_view("v20").unwrap();
    assert_eq!(super::rows(&database, "SHOW TABLES").unwrap(), serde_json::json!([["t"], ["v10"], ["v30"]]));
    assert_eq!(super::rows(&database, "SELECT COUNT(*) FROM v30").unwrap(), serde_json::json!([[70]]));
}
