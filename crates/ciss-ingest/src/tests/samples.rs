//! Real tables, from the folder that `CISS_TEST_DATA` names.

use std::path::PathBuf;

use super::load;
use crate::{ReadOptions, pick_measure};

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CISS_TEST_DATA").expect("CISS_TEST_DATA is not set")).join(path)
}

/// The file's measure, rows and sum in hundredths.
fn facts(path: &str) -> (String, u64, i128) {
    let loaded = load(&[data(path)], &ReadOptions::default()).unwrap();
    let schema = loaded.batches[0].schema();
    let name = schema.field(pick_measure(&schema, &loaded.batches).unwrap()).name();
    (name.clone(), loaded.report.rows, loaded.column(name).iter().map(|amount| hundredths(amount)).sum())
}

fn hundredths(amount: &str) -> i128 {
    amount.replace('.', "").parse().unwrap()
}

#[test]
#[ignore = "needs CISS_TEST_DATA"]
fn with_test_data_real_tables_get_the_right_measure() {
    assert_eq!(facts("real/tfl_spend.parquet"), ("amount".into(), 332_848, hundredths("13616555326.08")));
    assert_eq!(facts("real/online_retail.parquet"), ("amount".into(), 541_909, hundredths("9747747.93")));
    assert_eq!(facts("real/mtpl_claims.parquet"), ("claim_amount".into(), 26_639, hundredths("60697930.68")));
}
