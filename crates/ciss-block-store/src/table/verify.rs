//! Checks a table against its checksums, and its statistics against its rows.

use std::collections::BTreeMap;

use ciss_plan::{ColumnType, KeyRange, KeySet, LEVELS, NULL_KEY};

use crate::moments::add_each;
use crate::packing::range_of;
use crate::segment::format::Span;
use crate::{BLOCK_ROWS, Moments, Result, Rows, Run, StoreError, Table};

impl Table {
    /// Reads everything, and fails with the name of the first file that is not as it should be.
    ///
    /// `progress` is told how many rows each step has covered, and may stop the check with an error.
    pub fn verify<E: From<StoreError>>(&self, progress: &mut dyn FnMut(usize) -> Result<(), E>) -> Result<(), E> {
        self.verify_checksums(progress)?;
        self.verify_statistics(progress)
    }

    /// The quick part of that, which shows whether the files are as they were written.
    pub fn verify_checksums<E: From<StoreError>>(
        &self,
        progress: &mut dyn FnMut(usize) -> Result<(), E>,
    ) -> Result<(), E> {
        const STEP: usize = 16 << 20;
        for segment in self.segments() {
            // It is the stored file that must be sound, not a cached copy of it.
            if let Some(copy) = &segment.copy {
                copy.current()?.map().evict();
            }
            for start in (0..segment.file.length()).step_by(STEP) {
                let range = start..segment.file.length().min(start + STEP);
                if let Some(copy) = &segment.copy {
                    copy.drop_if_evicted();
                }
                segment.with_blocks(|file| {
                    file.prefetch(std::iter::once(range.clone()))?;
                    file.all::<u8>(Span { offset: start as u64, bytes: range.len() as u64 })?;
                    file.release(range);
                    Ok(())
                })?;
                progress(0)?;
            }
        }
        Ok(())
    }

    fn verify_statistics<E: From<StoreError>>(
        &self,
        progress: &mut dyn FnMut(usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut value_rows = vec![BTreeMap::new(); self.layout().columns.len()];
        for stratum in 0..self.strata().len() {
            self.verify_stratum(stratum, &mut value_rows, progress)?;
        }
        for (column, mut rows) in value_rows.into_iter().enumerate() {
            if self.column(column)?.has_value_totals() {
                self.value_totals(column, &KeySet::default().complement(), |found| {
                    *rows.entry((found.stratum, found.key)).or_default() -= found.rows as i64;
                })?;
                self.ensure(0, rows.values().all(|&left| left == 0), "the totals by value")?;
            }
        }
        Ok(())
    }

    fn verify_stratum<E: From<StoreError>>(
        &self,
        stratum: usize,
        value_rows: &mut [BTreeMap<(usize, i64), i64>],
        progress: &mut dyn FnMut(usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let measures = self.layout().measures.len();
        let columns = Vec::from_iter(0..value_rows.len());
        let mut all_rows = 0;
        let mut all_moments = vec![Moments::default(); measures];
        // The one read last, which gets the blame for a wrong sum.
        let mut segment = 0;
        for level in 0..LEVELS {
            let mut runs = Vec::new();
            let mut stored = vec![Moments::default(); measures];
            self.layers(stratum, level..level + 1, &mut runs, &mut stored)?;
            let mut found = vec![Moments::default(); measures];
            for run in &runs {
                self.prefetch([run].into_iter(), &columns)?;
                for (column, value_rows) in value_rows.iter_mut().enumerate() {
                    let Some(keys) = self.verify_run(run, stratum, column)? else { continue };
                    if let Some(measure) = self.layout().measure_of(column) {
                        found[measure] += Moments::of(&keys, self.is_float(column));
                    }
                    if self.column(column)?.has_value_totals() {
                        for same in keys.chunk_by(i64::eq) {
                            *value_rows.entry((stratum, same[0])).or_default() += same.len() as i64;
                        }
                    }
                }
                all_rows += run.rows.len() as u64;
                segment = run.segment;
                self.release(run)?;
                progress(run.rows.len())?;
            }
            self.ensure(segment, self.agree(&found, &stored)?, "a layer's sums")?;
            add_each(&mut all_moments, &found);
        }
        let expected = &self.strata()[stratum];
        let is_borne_out = all_rows == expected.rows && self.agree(&all_moments, &expected.moments)?;
        Ok(self.ensure(segment, is_borne_out, "a stratum's sums")?)
    }

    /// Checks the statistics of one column of a run, and returns its keys if it has them.
    fn verify_run(&self, run: &Run, stratum: usize, column: usize) -> Result<Option<Vec<i64>>> {
        let summary = self.column(column)?;
        if !summary.keyed {
            return Rows(self).array(run, column).map(|_| None);
        }
        let chunks = self.chunks();
        let keys = Rows(self).keys(run, column)?;
        let chunk = chunks.get(run, column)?;
        let within = |inner: KeyRange, outer: KeyRange| inner.union(outer) == outer;
        self.ensure(run.segment, within(range_of(&keys), summary.strata[stratum]), "a stratum's range")?;
        for (block, rows) in run.blocks() {
            let keys = &keys[block * BLOCK_ROWS + rows.start - run.rows.start..][..rows.len()];
            let stated = match &summary.dictionary {
                Some(text) => text.recode_range(run.segment, chunk.range(block)),
                None => chunk.range(block),
            };
            self.ensure(run.segment, within(range_of(keys), stated) && stated.min > NULL_KEY, "a block's range")?;
            if let Some(stored) = chunk.moments(block)?
                && rows.len() == chunk.rows(block)
            {
                self.ensure(run.segment, alike(&Moments::of(keys, self.is_float(column)), &stored), "a block's sums")?;
            }
        }
        Ok(Some(keys))
    }

    fn is_float(&self, column: usize) -> bool {
        self.layout().columns[column].kind == ColumnType::Float
    }

    fn agree(&self, found: &[Moments], stored: &[Moments]) -> Result<bool> {
        let mut all = true;
        for ((found, stored), &column) in found.iter().zip(stored).zip(&self.layout().measures) {
            all &= !self.column(column)?.keyed || alike(found, stored);
        }
        Ok(all)
    }

    fn ensure(&self, segment: usize, holds: bool, what: &str) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(self.segments()[segment].file.damaged(format!("its rows do not bear out {what}")))
        }
    }
}

/// Floats are added in another order here than on loading, so they may differ by rounding.
fn alike(found: &Moments, stored: &Moments) -> bool {
    let near = |a: f64, b: f64, size: f64| !size.is_finite() || (a - b).abs() <= 1e-9 * size;
    let gross = found.total.float - 2.0 * found.negative;
    found.total.exact() == stored.total.exact()
        && near(found.total.float, stored.total.float, gross)
        && near(found.negative, stored.negative, gross)
        && near(found.squares, stored.squares, found.squares)
}
