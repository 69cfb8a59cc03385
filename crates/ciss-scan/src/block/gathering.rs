//! Unpacking the columns of rows that have been picked.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::concat;
use ciss_block_store::{BLOCK_ROWS, Rows, Run};

use super::{OpenRun, Reader, Scratch};
use crate::mask::Mask;
use crate::{Reading, Result, Scan};

/// Some rows of one block.
#[derive(Debug, Clone)]
pub(crate) struct Picked {
    /// Rows of the block, among which they are.
    pub run: Run,
    pub mask: Mask,
}

/// These fields of the rows of at least one block.
pub(crate) fn gather(scan: &Scan, picked: &[Picked], fields: &[usize]) -> Result<Vec<ArrayRef>> {
    let request = scan.request();
    let mut is_wanted = vec![false; request.fields.len()];
    for field in fields.iter().copied().chain(request.joins.iter().map(|join| join.field)) {
        is_wanted[field] = true;
    }
    let own = request.fields.iter().zip(&is_wanted).filter(|(field, is_wanted)| field.join.is_none() && **is_wanted);
    let columns: Vec<usize> = own.map(|(field, _)| field.column).collect();
    scan.table().prefetch_if_remote(picked.iter().map(|rows| &rows.run), &columns)?;

    let readings = [Reading::new(0, picked.iter().map(|rows| rows.run.clone()).collect(), Vec::new())];
    let chunks = scan.table().chunks();
    let runs = OpenRun::all(scan, &chunks, &readings, |field| is_wanted[field])?;
    let mut gatherer = Gatherer { scan, scratch: Scratch::default(), reading: &readings[0], runs: &runs, picked };
    let column = |(place, &field): (usize, &usize)| {
        if let Some(&next) = fields.get(place + 1) {
            gatherer.warm(next);
        }
        gatherer.column(field)
    };
    fields.iter().enumerate().map(column).collect()
}

struct Gatherer<'a> {
    scan: &'a Scan,
    scratch: Scratch,
    reading: &'a Reading,
    runs: &'a [OpenRun<'a>],
    picked: &'a [Picked],
}

impl Gatherer<'_> {
    fn warm(&self, field: usize) {
        for (run, rows) in self.runs.iter().zip(self.picked) {
            if let Some((chunk, _)) = &run.chunks[field] {
                chunk.warm(run.run.rows.start / BLOCK_ROWS, rows.mask.span());
            }
        }
    }

    fn column(&mut self, field: usize) -> Result<ArrayRef> {
        let source = self.scan.request().fields[field];
        let is_keyed = self.scan.sources.summary(source)?.keyed;
        let (mut keys, mut arrays) = (Vec::new(), Vec::new());
        for (run, Picked { mask, .. }) in self.runs.iter().zip(self.picked) {
            let block = run.run.rows.start / BLOCK_ROWS;
            let mut reader = Reader::at(self.scan, &mut self.scratch, self.reading, run, block);
            if !is_keyed {
                arrays.push(compacted(reader.array(field, mask)?));
                continue;
            }
            let unpacked = reader.keys(field, mask)?;
            if *mask == Mask::of(reader.rows.clone()) {
                keys.extend_from_slice(&unpacked.0[reader.rows.clone()]);
            } else {
                mask.for_each(|row| keys.push(unpacked.0[row]));
            }
            reader.recycle(unpacked);
        }
        if is_keyed {
            return Ok(Rows(self.scan.sources.table(source)).values(source.column, keys)?);
        }
        Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }
}

/// A few texts would otherwise keep their whole block in memory.
fn compacted(values: ArrayRef) -> ArrayRef {
    match values.as_string_view_opt() {
        Some(texts) if values.len() < BLOCK_ROWS / 2 => Arc::new(texts.gc()),
        _ => values,
    }
}
