//! Listing the rows that pass a filter. Their other columns are unpacked only once they have been picked.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{ArrayRef, AsArray, new_empty_array};
use arrow::compute::concat;
use ciss_block_store::Run;
use ciss_plan::{KeyRange, LEVELS, Predicate, Ranking, Sum, Term, Verdict};

use crate::bars::{Bars, NO_BAR};
use crate::block::{self, Picked, Scratch, Selection, Visitor};
use crate::population::Population;
use crate::{Effort, Passes, Reading, Result, Scan, ScanError};

/// A batch is ended once it has this many rows.
const BATCH_ROWS: usize = 7 << 10;
/// The most rows and text that a whole listing may hold.
const MOST_ROWS: usize = 1 << 18;
const MOST_TEXT_BYTES: usize = 1 << 27;

/// Which of the rows that pass are to be listed.
#[derive(Debug, Clone)]
pub enum Wanted {
    /// All of them.
    All,
    /// Those of some strata.
    Strata(Range<usize>),
    /// The first of each group, and perhaps some others.
    Leading(Ranking),
}

/// Some fields of some rows.
#[derive(Debug)]
pub struct Batch {
    /// The values of each field that was asked for.
    pub columns: Vec<ArrayRef>,
    /// How many rows.
    pub rows: usize,
}

/// Notes where rows are.
struct Picker {
    leading: Option<Leading>,
    /// How many more rows may be picked.
    room: AtomicUsize,
}

struct Leading {
    ranking: Ranking,
    bars: Arc<Bars>,
    /// Whether there are groups. One that has only NULLs has no bar, whatever the lowest is.
    is_grouped: bool,
}

impl Leading {
    /// The bar that decides on NULLs for the rows of a group, or of any.
    fn bar_for_nulls(&self, group: Option<u32>) -> i64 {
        if self.is_grouped && group.is_none() { NO_BAR } else { self.bars.of(group) }
    }

    /// Whether rows whose value is NULL may be among the first of a group with this bar.
    fn takes_nulls(&self, bar: i64) -> bool {
        self.ranking.nulls_first || bar == NO_BAR
    }

    /// A cheap condition that all the leading rows meet.
    fn condition(&self) -> Predicate {
        let lowest = self.bars.lowest();
        let takes_nulls = self.takes_nulls(self.bar_for_nulls(None));
        let nulls = Predicate::Constant(takes_nulls).and(self.ranking.present.clone().negate());
        self.bars.reaching(lowest).or(nulls)
    }

    fn keep(&self, rows: &mut Selection<'_, '_>) -> Result<()> {
        let Ranking { operand, present, end, .. } = &self.ranking;
        let mut nulls = rows.mask;
        rows.number_groups()?;
        rows.filter(present)?;
        nulls.remove(&rows.mask);
        rows.retain(operand, |group, key| end.score(key) >= self.bars.scores.get(group))?;
        nulls.retain(|row| self.takes_nulls(self.bars.scores.get(rows.group_of(row))));
        rows.mask.add(&nulls);
        Ok(())
    }
}

impl Visitor for Picker {
    type Found = Vec<Picked>;

    fn wants(&self, group: Option<u32>, ranges: &impl Fn(usize) -> KeyRange) -> bool {
        self.leading.as_ref().is_none_or(|leading| {
            let bar = leading.bars.of(group);
            let has_nulls = || leading.ranking.present.verdict(ranges) != Verdict::All;
            leading.bars.best_in(ranges) >= bar || (leading.takes_nulls(leading.bar_for_nulls(group)) && has_nulls())
        })
    }

    fn visit(&self, rows: &mut Selection<'_, '_>, found: &mut Vec<Picked>) -> Result<()> {
        if let Some(leading) = &self.leading {
            leading.keep(rows)?;
        }
        let count = rows.mask.count();
        if count > 0 {
            let taken = self.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(count));
            taken.map_err(|_| ScanError::TOO_MANY_ROWS)?;
            found.push(rows.picked());
        }
        Ok(())
    }
}

impl Scan {
    /// These fields of some of the rows that pass, in the stored order. It declines if they are too many to hold.
    pub fn list(&self, fields: &[usize], wanted: Wanted, passes: &mut Passes) -> Result<Batch> {
        let picked = self.pick(wanted, passes)?;
        let mut batches = Vec::new();
        let mut text_bytes = 0;
        for batch in self.batches(&picked, fields) {
            let batch = batch?;
            let texts = batch.columns.iter().filter_map(|column| column.as_string_view_opt());
            text_bytes += texts.map(|texts| texts.total_buffer_bytes_used()).sum::<usize>();
            if text_bytes > MOST_TEXT_BYTES {
                return Err(ScanError::TOO_MANY_ROWS);
            }
            if passes.interrupt.is_due() {
                return Err(ScanError::Interrupted);
            }
            batches.push(batch);
        }
        let column = |(place, &field): (usize, &usize)| match &batches[..] {
            [] => Ok(new_empty_array(&self.sources.column(self.request().fields[field]).kind.arrow())),
            [only] => Ok(only.columns[place].clone()),
            all => concat(&all.iter().map(|batch| &*batch.columns[place]).collect::<Vec<_>>()),
        };
        let columns = fields.iter().enumerate().map(column).collect::<Result<_, _>>()?;
        Ok(Batch { columns, rows: batches.iter().map(|batch| batch.rows).sum() })
    }

    fn pick(&self, wanted: Wanted, passes: &mut Passes) -> Result<Vec<Picked>> {
        let strata = if let Wanted::Strata(strata) = &wanted { strata.clone() } else { 0..self.table().strata().len() };
        let mut leading = None;
        if let Wanted::Leading(ranking) = wanted {
            let present = Population::new(self, ranking.present.clone(), false)?;
            let bars = Bars::find(&present, &ranking.operand, ranking.end, ranking.count, passes)?;
            leading = Some(Leading { ranking, bars, is_grouped: !self.request().groups.is_empty() });
        }
        let scan = match &leading {
            Some(leading) => {
                let Ranking { operand, present, .. } = &leading.ranking;
                let used = Sum { condition: present.clone(), term: Term::Number(operand.number.clone()) };
                self.narrowed(leading.condition(), vec![used])?
            }
            None => self.for_visitor(Predicate::Constant(true), &[])?,
        };
        let picker = Arc::new(Picker { leading, room: MOST_ROWS.into() });
        let may_have_rows = |stratum: &usize| {
            let ranges = scan.ranges_in(*stratum);
            scan.request().filter.verdict(&ranges) != Verdict::None && picker.wants(None, &ranges)
        };
        let strata = strata.filter(may_have_rows);
        let readings = strata.map(|stratum| scan.reading(stratum, 0..LEVELS, Vec::new())).collect::<Result<_>>()?;
        let mut picked = Vec::new();
        passes.visit(&scan, readings, picker, |some| {
            picked.extend(some);
            Ok(())
        })?;
        Ok(picked)
    }

    /// These fields of the rows of one piece that pass, and what it took to find them.
    pub fn list_piece(&self, piece: &Run, fields: &[usize]) -> Result<(Vec<Batch>, Effort)> {
        let columns: Vec<usize> =
            self.request().fields.iter().filter(|field| field.join.is_none()).map(|field| field.column).collect();
        if self.lookup.is_none() {
            self.table().read_ahead(piece, &columns)?;
        }
        let picker = Picker { leading: None, room: usize::MAX.into() };
        let reading = Reading::new(0, vec![piece.clone()], Vec::new());
        let (picked, effort) = block::visit(self, &mut Scratch::default(), &[reading], &picker)?;

        let worth_fetching = (picked.len() > 1).then_some(piece);
        self.table().prefetch(worth_fetching.into_iter(), &columns)?;
        Ok((self.batches(&picked, fields).collect::<Result<_>>()?, effort))
    }

    /// The runs that may have rows that pass, in the order of the files or else of these strata.
    pub fn pieces(&self, strata: Option<Range<usize>>) -> Result<Vec<Run>> {
        let may_have_rows = |stratum: &usize| self.request().filter.verdict(&self.ranges_in(*stratum)) != Verdict::None;
        let all = strata.clone().unwrap_or(0..self.table().strata().len()).filter(may_have_rows);
        let mut readings =
            all.map(|stratum| self.reading(stratum, 0..LEVELS, Vec::new())).collect::<Result<Vec<_>>>()?;
        self.sift(&mut readings)?;
        let mut runs: Vec<Run> = readings.into_iter().flat_map(|reading| reading.runs).collect();
        if strata.is_none() {
            runs.sort_unstable_by_key(|run| (run.segment, run.piece, run.rows.start));
        }
        Ok(runs)
    }

    fn batches<'a>(&'a self, mut picked: &'a [Picked], fields: &'a [usize]) -> impl Iterator<Item = Result<Batch>> {
        /// Each block that a batch draws on stays open meanwhile.
        const MOST_BLOCKS: usize = 256;
        std::iter::from_fn(move || {
            let (mut blocks, mut rows) = (0, 0);
            while blocks < picked.len().min(MOST_BLOCKS) && rows < BATCH_ROWS {
                rows += picked[blocks].mask.count();
                blocks += 1;
            }
            let own = picked.split_off(..blocks).filter(|own| !own.is_empty())?;
            Some(block::gather(self, own, fields).map(|columns| Batch { columns, rows }))
        })
    }
}
