use std::path::PathBuf;

use ciss_synth::{Ledger, Shape};

use super::server::Fault;
use super::*;

const SCAN: &str = "SELECT SUM(amount) FROM t WHERE amount % 3 = 1";

fn load_ledger(database: &Database, rows: u64) {
    let (ledger, options) =
        (Ledger { rows, seed: 4, shape: Shape::LogNormal }, LoadOptions { seed: Some(9), ..LoadOptions::default() });
    database.load("ledger", Ledger::schema(), ledger.batches().map(Ok), &options).unwrap();
}

fn cached_files(lake: &Lake, cache: &str) -> Vec<PathBuf> {
    let inside = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    inside(lake.caches.path().join(cache)).flat_map(inside).collect()
}

#[test]
fn answers_are_those_of_a_directory_and_do_not_depend_on_the_cache() {
    let (lake, folder) = (Lake::new(), tempfile::tempdir().unwrap());
    let local = Database::open(folder.path()).unwrap();
    [&local, &lake.open("writer")].into_iter().for_each(|database| load_ledger(database, 400_000));
    let cramped = Database::in_storage(lake.storage("cramped".as_ref(), 100_000), Settings::default());
    for sql in [
        "SELECT product, SUM(amount) FROM ledger WHERE kind = 'claim' AND policy_id % 2 = 0 GROUP BY 1 ORDER BY 1",
        "SELECT SUM(amount), COUNT(*) FROM ledger WHERE posted BETWEEN DATE '2018-03-01' AND DATE '2018-03-09'",
        "SELECT SUM(amount) FROM ledger WHERE broker_id IN (3, 40, 41, 700)",
        "SELECT * FROM ledger WHERE kind = 'fee' ORDER BY amount, policy_id, posted LIMIT 5",
    ] {
        let expected = rows(&local, sql).unwrap();
        assert_eq!(rows(&lake.open(&sql.len().to_string()), sql).unwrap(), expected, "{sql}");
        assert_eq!(rows(&cramped, sql).unwrap(), expected, "{sql}");
    }

    let sampled = "SELECT SUM(amount) FROM ledger WHERE kind = 'premium' AND policy_id % 2 = 0 ERROR WITHIN 5%";
    let cold = rows(&lake.open("shared"), sampled).unwrap();
    assert!(cold[0][0]["estimate"].is_number(), "{cold}");
    lake.open("shared").verify("ledger", &Control::default()).unwrap();
    let before = lake.server.state().requests;
    assert_eq!(rows(&lake.open("shared"), sampled).unwrap(), cold);
    assert_eq!(lake.server.state().requests - before, 1, "with everything cached, only the manifest is read");
    assert_eq!(rows(&cramped, sampled).unwrap(), cold);
}

#[cfg(unix)]
#[test]
fn the_cache_is_private_and_a_scan_stays_within_its_limit() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    const LIMIT: u64 = 4_000_000;
    let lake = Lake::new();
    load_ledger(&lake.open("writer"), 1_500_000);
    let database = Database::in_storage(lake.storage("small".as_ref(), LIMIT), Settings::default());
    let out = lake.caches.path().join("out.parquet");
    assert_eq!(database.export("ledger", &out, false, &Control::default()).unwrap(), 1_500_000);
    assert!(lake.server.state().bytes_sent as u64 > 3 * LIMIT);

    // Evicted files still take space while they are open, and Linux shows which are.
    let open = Path::new("/proc/self/fd").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let ours = |path: &PathBuf| path.read_link().is_ok_and(|file| file.starts_with(lake.caches.path().join("small")));
    let files = open.filter(ours).chain(cached_files(&lake, "small")).filter_map(|path| path.metadata().ok());
    let sizes: std::collections::HashMap<_, _> = files.map(|about| (about.ino(), about.blocks() * 512)).collect();
    assert!(sizes.values().sum::<u64>() < 2 * LIMIT, "{sizes:?}");

    let folder = lake.caches.path().join("small").read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(folder.metadata().unwrap().mode() & 0o777, 0o700);
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
    let refusal = rows(&lake.open("small"), "SELECT COUNT(*) FROM ledger").unwrap_err().to_string();
    assert!(refusal.contains("open to other users"), "{refusal}");
}

#[test]
fn a_damaged_cache_is_mended_and_a_damaged_object_is_reported() {
    let lake = Lake::new();
    load(&lake.open("writer"), 0..50_000, LoadMode::Create).unwrap();
    let expected = serde_json::json!([[(1..50_000).step_by(3).sum::<i64>()]]);
    assert_eq!(rows(&lake.open("cache"), SCAN).unwrap(), expected);
    for file in cached_files(&lake, "cache") {
        let mut bytes = std::fs::read(&file).unwrap();
        let marks = bytes.len() - 100;
        bytes[..marks].fill(0);
        std::fs::write(file, bytes).unwrap();
    }
    for _ in 0..2 {
        assert_eq!(rows(&lake.open("cache"), SCAN).unwrap(), expected);
    }

    let key = lake.segments().remove(0);
    lake.server.state().objects.get_mut(&key).unwrap().bytes[9000] ^= 1;
    let warm = lake.open("cache").verify("t", &Control::default()).unwrap_err();
    for message in [warm.to_string(), rows(&lake.open("empty"), SCAN).unwrap_err().to_string()] {
        assert!(message.starts_with(&format!("s3://lake/{key} is damaged")), "{message}");
    }
}

#[test]
fn a_query_that_fails_at_any_request_says_so_without_credentials_and_can_be_repeated() {
    let lake = Lake::new();
    load(&lake.open("writer"), 0..50_000, LoadMode::Create).unwrap();
    let expected = rows(&lake.open("writer"), SCAN).unwrap();
    for working in 0.. {
        let (database, mut requests) = (lake.open(&working.to_string()), 0..);
        lake.server.fail(move |_| (requests.next() >= Some(working)).then_some(Fault::Refuse(403)));
        let Err(error) = rows(&database, SCAN) else { return assert!(working >= 3) };
        let said = format!("{error} {error:?} {database:?}");
        assert!(said.starts_with("s3://lake/our books/t/") && said.contains("403 Forbidden (Refused)"), "{said}");
        assert!(!said.contains("hush"), "{said}");
        lake.server.fail(|_| None);
        assert_eq!(rows(&database, SCAN).unwrap(), expected);
    }
}

#[test]
fn a_database_can_be_opened_used_and_dropped_inside_tokio() {
    let lake = Lake::new();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let database = lake.open("cache");
        load(&database, 0..10, LoadMode::Create).unwrap();
        assert_eq!(rows(&database, SCAN).unwrap(), serde_json::json!([[12]]));
    });
}

#[test]
fn bad_addresses_and_variables_are_refused_without_being_repeated() {
    let endpoint = ("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
    for (url, variable) in [
        ("s3://me:hush@lake/books", endpoint),
        ("s3://lake/books?token=hush", endpoint),
        ("s3://lake/../books", endpoint),
        ("s3://", endpoint),
        ("gs://lake/books", endpoint),
        ("s3://lake", ("AWS_ENDPOINT_URL", "http://me:hush@127.0.0.1:1")),
        ("s3://lake", ("AWS_SESSION_TOKEN", "hush\n")),
    ] {
        let variables = CREDENTIALS.into_iter().chain([endpoint, variable]);
        let error = S3Storage::new(url, variables, CacheSettings::default()).unwrap_err();
        assert!(error.kind() == std::io::ErrorKind::InvalidInput && !error.to_string().contains("hush"), "{error}");
    }
}
