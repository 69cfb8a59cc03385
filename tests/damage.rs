//! A damaged file gives the right answer or an error that names it, and never a crash.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use ciss::{CompactOptions, Database, Error, LoadMode, QueryOptions, Settings, Tolerance};
use rand::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{run, succeed};
use crate::tables::{answer, copy_of, folder_with, load_ledger, names_in};

const QUERIES: [&str; 5] = [
    "SELECT COUNT(*), SUM(amount) FROM t",
    "SELECT kind, SUM(amount) FROM t GROUP BY 1",
    "SELECT region, COUNT(broker_id), SUM(amount) FROM t WHERE posted >= DATE '2020-01-01' AND kind <> 'fee' GROUP BY 1",
    "SELECT product, SUM(amount * fx_rate) FROM t WHERE policy_id > 3 GROUP BY 1",
    "SELECT * FROM t ORDER BY amount, entry_id LIMIT 5",
];

/// A table of two segments with a note of its use. The second has values too wide for keys.
fn table(rows: u64) -> TempDir {
    let header = "entry_id,posted,policy_id,kind,product,region,channel,broker_id,reconciled,fx_rate,amount";
    let folder = folder_with(&[("wide.csv", &format!("{header}\n{},2020-01-01,1,odd,p,r,c,,true,1,2.5\n", i64::MIN))]);
    let database = Database::open(folder.path()).unwrap();
    load_ledger(&database, LoadMode::Create, rows, 1).unwrap();
    database
        .load_files(Some("t"), &[folder.path().join("wide.csv")], &ciss::LoadOptions::mode(LoadMode::Append))
        .unwrap();
    answer(&database, QUERIES[2]).unwrap();
    drop(database);
    assert_eq!(names_in(&folder.path().join("t")).len(), 4);
    folder
}

fn open(path: &Path) -> Database {
    Database::open_with(path, Settings { threads: 1, record_usage: false, ..Settings::default() }).unwrap()
}

/// Flips a bit of about one byte in `step` of each file, and cuts each file at a tenth as many places.
fn flip_and_cut(rows: u64, step: usize) {
    let (folder, mut random) = (table(rows), StdRng::seed_from_u64(1));
    let truths = QUERIES.map(|sql| answer(&open(folder.path()), sql).unwrap());
    for name in names_in(&folder.path().join("t")) {
        let path = folder.path().join("t").join(&name);
        let whole = fs::read(&path).unwrap();
        let check = |bytes: &[u8], what: String| {
            fs::write(&path, bytes).unwrap();
            let database = open(folder.path());
            let found = database.verify("t", &Default::default()).expect_err(&what).to_string();
            assert!(found.contains(&name), "{what}: {found}");
            for (sql, truth) in QUERIES.iter().zip(&truths) {
                match answer(&database, sql) {
                    Ok(rows) => assert_eq!(&rows, truth, "{what}"),
                    Err(error) => assert!(error.to_string().contains(&name), "{what}: {sql}: {error}"),
                }
            }
        };
        let ends = (0..40).chain(whole.len() - 8..whole.len());
        for at in (0..whole.len()).filter(|_| random.random_range(0..step) == 0).chain(ends).collect::<Vec<_>>() {
            let mut bytes = whole.clone();
            bytes[at] ^= 1 << random.random_range(0..8);
            check(&bytes, format!("byte {at} of {name} flipped"));
        }
        for length in (0..whole.len()).step_by(10 * step).chain([whole.len() - 1]) {
            check(&whole[..length], format!("{name} cut to {length}"));
        }
        check(&[&whole[..], &[0]].concat(), format!("{name} lengthened"));
        fs::write(&path, whole).unwrap();
    }
}

#[test]
fn flipped_bytes_and_truncations_are_found_and_never_believed() {
    flip_and_cut(2000, 600);
}

#[test]
#[ignore = "slow"]
fn so_is_a_flip_of_every_single_byte() {
    flip_and_cut(12, 1);
}

/// Rewrites a manifest's JSON behind a valid checksum.
fn forge_manifest(path: &Path, version: u32, edit: impl FnOnce(&mut Value)) {
    let mut body = manifest(path);
    edit(&mut body);
    let rest = format!("{version} {:016x}\n{body}\n", 0);
    fs::write(path, format!("ciss-table {:08x} {rest}", crc32fast::hash(rest.as_bytes()))).unwrap();
}

fn manifest(path: &Path) -> Value {
    serde_json::from_str(fs::read_to_string(path).unwrap().split_once('\n').unwrap().1).unwrap()
}

/// Changes a few numbers of a segment, and makes its checksums valid again.
fn forge_segment(folder: &Path, segment: &Value, random: &mut StdRng) {
    let path = folder.join(segment["file"].as_str().unwrap());
    let mut bytes = fs::read(&path).unwrap();
    bytes.truncate(segment["bytes"].as_u64().unwrap() as usize);
    for _ in 0..random.random_range(1..4) {
        // The directory is at the end.
        let from = if random.random() { 0 } else { bytes.len().saturating_sub(1 << random.random_range(8..16)) };
        let width = *[1, 4, 8].choose(random).unwrap();
        let at = random.random_range(from..bytes.len() - 8) / width * width;
        let old = u64::from_le_bytes(*bytes[at..].first_chunk().unwrap());
        let choices = [
            0,
            1,
            u64::MAX,
            1 << 63,
            u64::MAX >> 1,
            old.wrapping_add(1),
            old.wrapping_sub(1),
            old ^ 64,
            random.random(),
        ];
        bytes[at..at + width].copy_from_slice(&choices.choose(random).unwrap().to_le_bytes()[..width]);
    }
    let checksum = |page: &[u8]| {
        let mut hasher = crc32fast::Hasher::new_with_initial(segment["salt"].as_u64().unwrap() as u32);
        hasher.update(page);
        hasher.finalize().to_le_bytes()
    };
    let checksums: Vec<u8> = bytes.chunks(4096).flat_map(checksum).collect();
    fs::write(path, [bytes, checksums].concat()).unwrap();
}

/// Replaces, repeats or removes one value somewhere in `value`.
fn forge_json(value: &mut Value, random: &mut StdRng) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let mut values: Vec<_> = fields.values_mut().collect();
            forge_json(values.choose_mut(random).unwrap(), random);
        }
        Value::Array(items) if !items.is_empty() => match random.random_range(0..6) {
            0 => drop(items.pop()),
            1 => items.push(items[0].clone()),
            _ => forge_json(items.choose_mut(random).unwrap(), random),
        },
        Value::String(text) => *text = (*["", "text", "integer", "float", "date"].choose(random).unwrap()).to_owned(),
        other => *other = (*[0, 1, 3, 39, 100, 255, u64::MAX].choose(random).unwrap()).into(),
    }
}

fn fuzz_decoders(cases: u64) {
    let base = table(3000);
    let sampled = QueryOptions::within(Tolerance::relative(0.5).unwrap());
    let mut crashes = Vec::new();
    for seed in 0..cases {
        let (copy, random) = (copy_of(base.path()), &mut StdRng::seed_from_u64(seed));
        let path = copy.path().join("t/ciss.manifest");
        if seed % 5 == 0 {
            forge_manifest(&path, 1, |body| forge_json(body, random));
        } else {
            forge_segment(
                &copy.path().join("t"),
                manifest(&path)["segments"].as_array().unwrap().choose(random).unwrap(),
                random,
            );
        }
        let outcomes = catch_unwind(AssertUnwindSafe(|| {
            let database = open(copy.path());
            let mut errors = vec![database.verify("t", &Default::default()).err(), database.table_info("t").err()];
            errors.extend(QUERIES.map(|sql| database.query(sql, &QueryOptions::default()).err()));
            errors.push(database.query(QUERIES[2], &sampled).err());
            errors.push(load_ledger(&database, LoadMode::Append, 1, 2).err());
            errors.push(database.compact("t", &CompactOptions::default()).err());
            errors.into_iter().flatten().find(|error| matches!(error, Error::Internal(_)))
        }));
        crashes.extend((!matches!(outcomes, Ok(None))).then(|| (seed, outcomes.ok())));
    }
    assert!(crashes.is_empty(), "{crashes:?}");
}

#[test]
fn nonsense_behind_valid_checksums_does_not_crash_the_decoders() {
    fuzz_decoders(100);
}

#[test]
#[ignore = "slow"]
fn nor_does_much_more_of_it() {
    fuzz_decoders(3000);
}

#[test]
fn a_damaged_table_is_reported_and_can_be_replaced() {
    let folder = folder_with(&[("t.csv", "amount\n1\n")]);
    succeed(folder.path(), &["load", "db", "t.csv"]);
    for index in 0..2 {
        let name = names_in(&folder.path().join("db/t")).remove(index);
        fs::write(folder.path().join("db/t").join(&name), "").unwrap();
        let verify = run(folder.path(), &["verify", "db"]);
        assert!(verify.status == Some(1) && verify.stderr.contains(&name), "{}", verify.stderr);
        succeed(folder.path(), &["load", "db", "t.csv", "--replace"]);
        assert_eq!(succeed(folder.path(), &["verify", "db"]), "t: ok\n");
        assert_eq!(names_in(&folder.path().join("db/t")).len(), 2);
    }
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_alone() {
    let folder = folder_with(&[("t.csv", "amount\n1\n")]);
    succeed(folder.path(), &["load", "db", "t.csv"]);
    forge_manifest(&folder.path().join("db/t/ciss.manifest"), 999, |_| ());
    let files = names_in(&folder.path().join("db/t"));
    let commands: [&[&str]; 5] = [
        &["query", "db", QUERIES[0]],
        &["verify", "db"],
        &["load", "db", "t.csv", "--replace"],
        &["compact", "db", "t"],
        &["drop", "db", "t"],
    ];
    for arguments in commands {
        let refusal = run(folder.path(), arguments).stderr;
        assert!(refusal.contains("ciss.manifest has format version 999"), "{arguments:?}: {refusal}");
        assert_eq!(names_in(&folder.path().join("db/t")), files);
    }
}
