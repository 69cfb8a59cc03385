//! How statements are split.

use std::sync::Arc;

use ciss_block_store::{Layout, LocalStorage, Manifest, Store, StoreError};
use ciss_plan::{Column, ColumnType};
use ciss_scan::{Interrupt, Snapshot};

use crate::{Catalog, Engine, Query, Resources, Split, SqlError, SqlSize, with_stack_for};

/// The one table `t`, which has no rows.
struct Empty(Arc<Snapshot>);

impl Catalog for Empty {
    fn table(&self, name: &str) -> Result<Arc<Snapshot>, StoreError> {
        if name == "t" { Ok(self.0.clone()) } else { Err(StoreError::NoTable(name.into())) }
    }

    fn names(&self) -> Vec<String> {
        vec!["t".into()]
    }
}

fn split(sql: &str) -> (Query, Split) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(Arc::new(LocalStorage::new(folder.path())));
    let columns = ["x", "a", "b"].map(|name| Column { name: name.into(), kind: ColumnType::Integer });
    let manifest = Manifest::new("t", Layout::new(columns.into(), vec![0], 7));
    store.begin("t", std::time::Duration::ZERO).unwrap().commit(&manifest).unwrap();
    let catalog = Empty(Arc::new(Snapshot::new(store.open("t").unwrap())));
    let engine = Engine::new(Resources { threads: 1, memory: 1 << 20, spill: 0 });
    with_stack_for(SqlSize::of(sql), || {
        let query = engine.prepare(engine.parse(sql).unwrap(), &catalog).unwrap();
        let split = engine.split(&query, true, &Interrupt::default(), &mut |_| Err(SqlError::Unbounded)).unwrap();
        (query, split)
    })
}

#[test]
fn aggregations_of_the_same_rows_share_a_scan() {
    for (sql, leaves) in [
        ("WITH s AS (SELECT a, sum(x) AS v FROM t GROUP BY a) SELECT p.v - q.v FROM s p JOIN s q ON p.a = q.a + 1", 1),
        ("SELECT a, sum(x) FROM t GROUP BY a UNION ALL SELECT a, count(b) FROM t GROUP BY a", 1),
        ("SELECT a, sum(x) / (SELECT sum(x) FROM t) FROM t GROUP BY a", 1),
        ("SELECT a, sum(x) FROM t GROUP BY a UNION ALL SELECT b, sum(x) FROM t GROUP BY b", 2),
        ("SELECT sum(x) / (SELECT sum(x) FROM t WHERE a > 0) FROM t", 2),
    ] {
        let (_, split) = split(sql);
        assert_eq!((split.leaves.len(), split.remainder.is_ok()), (leaves, true), "{sql}");
    }
}

#[test]
fn a_remainder_for_datafusion_keeps_its_leaf_and_gives_the_reason() {
    let (_, split) = split("SELECT median(v) FROM (SELECT a, sum(x) AS v FROM t GROUP BY a)");
    assert_eq!((split.leaves.len(), split.parts.len()), (1, 1));
    assert_eq!(split.remainder.unwrap_err(), "MEDIAN cannot be estimated");
}

#[test]
fn columns_that_are_made_of_sums_are_estimable() {
    let (query, _) = split(
        "SELECT a, grouping(a), rank() OVER (ORDER BY sum(x)), lag(sum(x)) OVER (ORDER BY a), avg(x) / (SELECT count(*) FROM t) \
         FROM t GROUP BY ROLLUP (a)",
    );
    assert!(query.statement.columns.iter().map(|column| column.estimable).eq([false, false, false, true, true]));
}

#[test]
fn a_pivot_has_a_column_for_each_value_and_aggregate() {
    let (query, split) = split("PIVOT t ON b IN (1, 2 AS Two) USING sum(x) AS s, avg(x) AS m");
    assert!(
        query.statement.columns.iter().map(|column| column.name.as_str()).eq(["a", "1_s", "1_m", "Two_s", "Two_m"])
    );
    assert_eq!(split.leaves.len(), 1);
}
