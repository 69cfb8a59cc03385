//! The library, as a program that embeds it uses it.

use std::sync::Arc;

use ciss::arrow::array::{AsArray, Int64Array, RecordBatch, StringArray};
use ciss::arrow::compute::cast;
use ciss::arrow::datatypes::{DataType, Int64Type};
use ciss::datafusion::prelude::SessionContext;
use ciss::{Answer, Cell, Database, Error, Estimate, LoadMode, LoadOptions, QueryOptions, Rounds, Stop};
use serde::Deserialize;
use tempfile::TempDir;

const ROWS: i64 = 600_000;
const SAMPLED: &str = "SELECT kind, SUM(amount) AS total FROM books WHERE id % 3 = 0 GROUP BY kind ORDER BY kind";
/// Only DataFusion can run this.
const GENERAL: &str = "SELECT COUNT(DISTINCT amount) FROM books";

fn amount(id: i64) -> i64 {
    1 + id * 7919 % 1000
}

fn batch(ids: std::ops::Range<i64>) -> RecordBatch {
    let kinds: StringArray = ids.clone().map(|id| Some(["even", "odd"][id as usize % 2])).collect();
    let amounts: Int64Array = ids.clone().map(amount).collect();
    let columns = [Arc::new(Int64Array::from_iter_values(ids)) as _, Arc::new(kinds) as _, Arc::new(amounts) as _];
    RecordBatch::try_from_iter(["id", "kind", "amount"].into_iter().zip(columns)).unwrap()
}

fn load(database: &Database, batch: RecordBatch) {
    let options =
        LoadOptions { measures: vec!["amount".into()], seed: Some(1), ..LoadOptions::mode(LoadMode::CreateOrAppend) };
    database.load("books", batch.schema(), [Ok(batch)], &options).unwrap();
}

fn books() -> (TempDir, Database) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(folder.path()).unwrap();
    load(&database, batch(0..ROWS));
    (folder, database)
}

fn truth(parity: i64) -> i64 {
    (0..ROWS).filter(|id| id % 3 == 0 && id % 2 == parity).map(amount).sum()
}

fn within(tolerance: &str) -> QueryOptions {
    QueryOptions::within(tolerance.parse().unwrap())
}

const _: () = {
    const fn can_be_shared<T: Send + Sync + 'static>() {}
    can_be_shared::<(Database, Answer, Rounds, QueryOptions, LoadOptions, Error)>();
};

fn load_query_and_drop() {
    let (_folder, database) = books();
    assert_eq!(database.query(SAMPLED, &within("5%")).unwrap().stop, Some(Stop::Tolerance));
    assert_eq!(database.query(GENERAL, &QueryOptions::default()).unwrap().estimate(0, 0).unwrap().value, 1000.0);
}

#[test]
fn calls_work_outside_tokio_and_inside_either_kind_of_runtime() {
    load_query_and_drop();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async { load_query_and_drop() });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(runtime.spawn(async { load_query_and_drop() })).unwrap();
}

#[test]
fn results_come_as_structs_and_as_arrow() {
    #[derive(Debug, Deserialize)]
    struct Row<T> {
        total: T,
        kind: String,
    }
    let (_folder, database) = books();
    let exact = database.query(SAMPLED, &QueryOptions::default()).unwrap();
    let totals: Vec<_> = exact.rows::<Row<i64>>().unwrap().into_iter().map(|row| (row.kind, row.total)).collect();
    assert_eq!(totals, [("even".to_owned(), truth(0)), ("odd".to_owned(), truth(1))]);
    assert_eq!(exact.rows::<Row<Estimate>>().unwrap()[1].total.high, truth(1) as f64);
    assert_eq!(exact.columns[0].cell(2), Cell::Null);

    let estimated = database.query(SAMPLED, &within("5%")).unwrap();
    let Estimate { low, high, .. } = estimated.rows::<Row<Estimate>>().unwrap()[0].total;
    assert!(low < truth(0) as f64 && (truth(0) as f64) < high);
    assert!(matches!(estimated.rows::<Row<f64>>(), Err(Error::Invalid(_))), "an estimate must not pass as exact");
    let batch = estimated.to_arrow().unwrap();
    let bound = |name| cast(&batch[name], &DataType::Int64).unwrap().as_primitive::<Int64Type>().value(0) as f64;
    assert_eq!((bound("total_low"), bound("total_high")), (low, high));
}

#[test]
fn another_thread_cancels_an_exact_query_with_an_error_and_a_sampled_one_with_its_interval() {
    let (_folder, database) = books();
    let options = QueryOptions::default();
    let endless = database.rounds("SELECT MAX(a.id - b.id) FROM books a, books b", &options);
    let running = std::thread::spawn(move || endless.unwrap().finish());
    std::thread::sleep(std::time::Duration::from_millis(50));
    options.cancel.cancel();
    assert!(matches!(running.join().unwrap(), Err(Error::Cancelled)));

    let options = within("0.1%");
    let mut rounds = database.rounds(SAMPLED, &options).unwrap();
    let first = rounds.next().unwrap().unwrap();
    assert_eq!(first.stop, None);
    assert!(rounds.explain(first.clone()).unwrap().strata.iter().any(|stratum| stratum.rate < 1.0));
    let guard = options.cancel.cancel_on_drop();
    std::thread::spawn(move || drop(guard)).join().unwrap();
    let last = rounds.next().unwrap().unwrap();
    assert_eq!((last.stop, last.estimate(0, 1)), (Some(Stop::Cancelled), first.estimate(0, 1)));
    assert!(rounds.next().is_none());
}

#[test]
fn a_result_with_too_much_text_is_refused() {
    let (folder, _) = books();
    let settings = ciss::Settings { memory: 1 << 20, ..Default::default() };
    let database = Database::open_with(folder.path(), settings).unwrap();
    let refused = database.query("SELECT repeat(kind, 200) FROM books", &QueryOptions::default());
    assert!(matches!(refused, Err(Error::Limit(reason)) if reason.contains("bytes of text")));
}

#[test]
fn readers_see_whole_appends() {
    let (_folder, database) = books();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..5).for_each(|n| load(&database, batch(ROWS + n * 600..ROWS + (n + 1) * 600))));
        while !writer.is_finished() {
            let answer = database.query("SELECT COUNT(*) FROM books WHERE id % 3 = 0", &Default::default()).unwrap();
            assert_eq!(answer.estimate(0, 0).unwrap().value as u64, 200_000 + 200 * (answer.tables[0].version - 1));
        }
    });
    assert_eq!(database.table_info("books").unwrap().rows, 603_000);
}

#[tokio::test]
async fn a_table_works_in_the_callers_own_datafusion_context() {
    let (_folder, database) = books();
    let context = SessionContext::new();
    context.register_table("books", database.table_provider("books").unwrap()).unwrap();
    context.register_batch("wanted", batch(10..20)).unwrap();
    load(&database, batch(10..20));
    let sql = "SELECT SUM(books.amount) FROM books JOIN wanted USING (id) WHERE books.kind = 'odd'";
    let batches = context.sql(sql).await.unwrap().collect().await.unwrap();
    let expected: i64 = (11..20).step_by(2).map(amount).sum();
    assert_eq!(batches[0].column(0).as_primitive::<Int64Type>().value(0), expected, "it keeps its snapshot");
}
