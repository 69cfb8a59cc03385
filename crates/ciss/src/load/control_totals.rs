//! The count and sum that the input is said to have.

use ciss_block_store::Layout;
use ciss_ingest::ControlTotal;
use ciss_plan::ColumnType;

use super::LoadOptions;
use super::job::Written;
use crate::{Error, MeasureTotal, Result};

/// Refuses new rows that do not match the options' control totals.
pub(super) fn check(options: &LoadOptions, layout: &Layout, new: &Written) -> Result<()> {
    let refuse = |problem: String| Err(Error::Conflict(format!("{problem}, so nothing was loaded")));
    if let Some(expected) = options.expect_rows.filter(|expected| *expected != new.rows) {
        return refuse(format!("the input has {} rows, but ‹expect_rows› is {expected}", new.rows));
    }
    let Some(expected) = &options.expect_total else { return Ok(()) };
    match new.totals.first() {
        None => Err(Error::Invalid("‹expect_total› needs a column to add up; name it with ‹measure›".into())),
        Some(MeasureTotal { column, total: None }) => {
            refuse(format!("the values of {column:?} are too large for ‹expect_total› to be checked"))
        }
        Some(MeasureTotal { total: Some(total), .. }) if agrees(expected, total, layout) => Ok(()),
        Some(MeasureTotal { column, total: Some(total) }) => {
            refuse(format!("the input's total of {column:?} is {total}, but ‹expect_total› is {expected}"))
        }
    }
}

fn agrees(expected: &ControlTotal, total: &str, layout: &Layout) -> bool {
    match layout.columns[layout.measures[0]].kind {
        ColumnType::Float => total.parse().is_ok_and(|total| expected.is_near(total)),
        _ => expected.equals(total),
    }
}
