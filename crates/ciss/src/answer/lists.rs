//! The executor's columns as those of an answer, with the items of each list put together.

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use ciss_exec::{Bounds, ResultColumn};
use ciss_sql::list_of;

use super::AnswerColumn;
use crate::{Result, Tolerance};

/// One for each of the statement's columns, unless the executor has left that out.
pub(crate) fn named_columns(
    abouts: &[ciss_sql::ResultColumn],
    columns: impl IntoIterator<Item = Option<ResultColumn>>,
    tolerance: Option<Tolerance>,
) -> Result<Vec<AnswerColumn>> {
    let mut columns = columns.into_iter();
    let mut named = Vec::with_capacity(abouts.len());
    for about in abouts {
        let name = |ResultColumn { values, bounds }| AnswerColumn {
            name: about.name.clone(),
            estimable: about.estimable,
            values,
            bounds,
            tolerance,
            items: Vec::new(),
        };
        let own: Vec<AnswerColumn> = columns.by_ref().take(about.items.max(1)).flatten().map(name).collect();
        if about.items > 0 && !own.is_empty() {
            let whole = name(list(&own)?);
            named.push(AnswerColumn { items: own, ..whole });
            continue;
        }
        for mut column in own {
            let items = exact_items(&column.values)?;
            column.items = items.into_iter().map(|values| name(ResultColumn { values, bounds: None })).collect();
            named.push(column);
        }
    }
    Ok(named)
}

fn list(items: &[AnswerColumn]) -> Result<ResultColumn> {
    let ends = |end: fn(&Bounds) -> &ArrayRef| {
        list_of(&items.iter().map(|item| item.bounds.as_ref().map_or(&item.values, end).clone()).collect::<Vec<_>>())
    };
    let values = list_of(&items.iter().map(|item| item.values.clone()).collect::<Vec<_>>())?;
    let estimated: Vec<bool> =
        (0..values.len()).map(|row| items.iter().any(|item| item.bounds_at(row).is_some())).collect();
    if !estimated.contains(&true) {
        return Ok(ResultColumn { values, bounds: None });
    }
    Ok(ResultColumn {
        values,
        bounds: Some(Bounds { estimated, low: ends(|all| &all.low)?, high: ends(|all| &all.high)? }),
    })
}

/// A column for each place in lists that are all as long. Other values have none.
fn exact_items(values: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let Some(lists) = values.as_list_opt::<i32>() else { return Ok(Vec::new()) };
    let rows = || (0..values.len()).map(|row| values.is_valid(row).then_some(row));
    let mut lengths = rows().flatten().map(|row| lists.value_length(row));
    let length = lengths.next().unwrap_or(0);
    if lengths.any(|other| other != length) {
        return Ok(Vec::new());
    }
    let item = |place: i32| {
        let places: UInt32Array = rows().map(|row| Some((lists.value_offsets()[row?] + place) as u32)).collect();
        take(lists.values(), &places, None)
    };
    Ok((0..length).map(item).collect::<Result<_, _>>()?)
}
