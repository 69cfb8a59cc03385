//! A query that one of the Bayesian models estimates, a random block at a time.

use std::fmt;
use std::sync::Arc;

use ciss_block_store::Run;
use ciss_estimator::models::{Block, ModelKind, Stratum};
use ciss_exec::{Bounds, Cells, Expression, Grid, Node, Progress, ResultColumn, Summed, SummedKind};
use ciss_plan::{Interval, LEVELS};
use ciss_sampler::blockwise::{BlockSampler, Pick, Target};
use ciss_scan::{Effort, Interrupt, LeafScan, Reading, Scan, ScanError, StoredAnswers, Totals};
use ciss_sql::{Result, SqlError};

use super::StratumReport;
use super::terms::Terms;
use crate::{Database, QueryOptions};

/// The only sum of a request that a model can estimate.
const SUM: usize = 0;
/// The model decides after every block, but an answer is given only each time this share more has been read.
const ROUND_GROWTH: f64 = 1.0 / 24.0;

pub(super) struct Modelled {
    scan: Arc<Scan>,
    stored: StoredAnswers,
    aggregate: Summed,
    totals: Totals,
    /// What each stratum has taken.
    pub efforts: Vec<Effort>,
    sampler: BlockSampler,
    bags: Vec<Bag>,
    /// Chosen a step ahead, so that the round that meets the tolerance is known to be the last.
    next: Option<Pick>,
    blocks: u64,
    pub rounds: usize,
}

/// A stratum's blocks, numbered through all its runs.
#[derive(Default)]
struct Bag {
    runs: Vec<Run>,
    /// How many blocks lie before each run.
    starts: Vec<u64>,
    blocks: u64,
}

impl Bag {
    fn new(runs: Vec<Run>) -> Self {
        let mut bag = Self { runs, ..Self::default() };
        for run in &bag.runs {
            bag.starts.push(bag.blocks);
            bag.blocks += run.blocks().size_hint().0 as u64;
        }
        bag
    }

    fn block(&self, number: u64) -> Option<Run> {
        let place = self.starts.partition_point(|&start| start <= number).checked_sub(1)?;
        let run = &self.runs[place];
        let (block, rows) = run.blocks().nth((number - self.starts[place]) as usize)?;
        let first = block * ciss_block_store::BLOCK_ROWS;
        Some(Run { rows: first + rows.start..first + rows.end, ..run.clone() })
    }
}

impl Modelled {
    /// Takes the leaf of a query that was about to be sampled. One that no model can estimate is left to run exactly.
    pub fn take_over(
        leaves: &mut Vec<(LeafScan, Totals)>,
        remainder: &Node,
        kind: ModelKind,
        options: &QueryOptions,
    ) -> Result<Option<Self>> {
        let is_one_open_sum = |(leaf, _): &mut (LeafScan, Totals)| {
            let request = leaf.scan.request();
            !leaf.stored.covers_all() && request.sums.len() == 1 && request.statistics.is_empty()
        };
        let Some(aggregate) = bare_total(remainder).cloned() else { return Ok(None) };
        let Some((LeafScan { scan, stored, .. }, totals)) = leaves.pop_if(is_one_open_sum) else { return Ok(None) };

        let mut strata = Vec::new();
        let mut bags = Vec::new();
        for stratum in 0..scan.table().strata().len() {
            let mut runs = Vec::new();
            let mut values = Interval::ZERO;
            if stored.is_open(SUM, stratum) {
                scan.table().layers(stratum, 0..LEVELS, &mut runs, &mut [])?;
                values = scan.term_bounds(SUM, stratum);
            }
            let bag = Bag::new(runs);
            let rows = bag.runs.iter().map(|run| run.rows.len() as u64).sum();
            strata.push(Stratum { low: values.low, high: values.high, rows, blocks: bag.blocks });
            bags.push(bag);
        }
        let (amount, share) = options.tolerance.map_or((0.0, 0.0), |tolerance| (tolerance.amount, tolerance.share));
        let target = Target::try_new(2.0 * amount * aggregate.units(), share, options.confidence.level())
            .map_err(|error| SqlError::Invalid(error.to_string()))?;
        let seed = scan.table().layout().seed;
        let mut sampler = BlockSampler::new(&strata, kind.build(&strata, seed), target, seed);
        let settled = &totals.at(0)[SUM];
        sampler.add_known(scan.term_sums(SUM, settled).total, settled.count);
        let efforts = vec![Effort::default(); bags.len()];
        Ok(Some(Self {
            next: sampler.pick(),
            scan,
            stored,
            aggregate,
            totals,
            efforts,
            sampler,
            bags,
            blocks: 0,
            rounds: 0,
        }))
    }

    /// Reads a few more blocks.
    pub fn step(&mut self, Terms { database, options, interrupt }: &Terms) -> Result<Progress> {
        self.rounds += 1;
        for _ in 0..=(self.blocks as f64 * ROUND_GROWTH) as u64 {
            // Without a block for each stratum there is hardly an answer, so until then only cancelling stops it.
            let has_begun = self.blocks >= self.bags.len() as u64;
            if self.next.is_some() && (options.cancel.is_cancelled() || has_begun && interrupt.is_due()) {
                return Ok(Progress::Interrupted);
            }
            let Some(pick) = self.next.take() else { break };
            let block = self.read(&pick, database)?;
            self.sampler.record(pick, &block);
            self.next = self.sampler.pick();
            self.blocks += 1;
        }
        Ok(match self.next {
            Some(_) => Progress::Narrowed,
            None if self.sampler.is_exact() => Progress::Exact,
            None => Progress::WithinTolerance,
        })
    }

    fn read(&mut self, pick: &Pick, database: &Database) -> Result<Block, ScanError> {
        let Self { scan, totals, efforts, .. } = self;
        let run = self.bags[pick.stratum].block(pick.block);
        let run = run.ok_or_else(|| ScanError::Internal("a block was picked that does not exist".into()))?;
        let mut block = Block { rows: run.rows.len() as u64, ..Block::default() };
        let reading = Reading::new(pick.stratum, vec![run], vec![true]);
        database.0.workers.read(scan, vec![reading], true, &Interrupt::default(), |partial| {
            efforts[partial.stratum] += partial.effort;
            for (_, tallies) in partial.groups() {
                let sums = scan.term_sums(SUM, &tallies[SUM]);
                block.hits += tallies[SUM].count;
                block.sum += sums.total;
                block.sum_of_squares += sums.squares;
            }
            Ok(totals.add(&partial)?)
        })?;
        block.positive_hits = positive_hits(&block, scan.term_bounds(SUM, pick.stratum));
        Ok(block)
    }

    /// The one cell, as it stands.
    pub fn cells(&self, options: &QueryOptions) -> Result<Cells> {
        let tally = self.totals.at(0)[SUM];
        if self.sampler.is_exact() {
            let values = self.aggregate.exact_values([Ok(Some([tally; 2]))].into_iter())?;
            return Ok(Cells { columns: vec![ResultColumn { values, bounds: None }], unlisted: None });
        }
        let kind = &self.aggregate.data_type;
        let units = self.aggregate.units();
        let grid = Grid::of(kind);
        let found = self.sampler.interval();
        let estimate = if tally.count > 0 { found.estimate / units } else { f64::NAN };
        let interval = Interval { low: found.low / units, high: found.high / units };
        let interval = if interval.is_finite() { interval } else { Interval::ALL };
        let figure = grid.figure(estimate, interval, options.tolerance.map(Into::into));
        let array = |units: f64| grid.array([units].into_iter(), kind);
        let bounds = Bounds { estimated: vec![true], low: array(figure.bounds.low)?, high: array(figure.bounds.high)? };
        Ok(Cells {
            columns: vec![ResultColumn { values: array(figure.estimate)?, bounds: Some(bounds) }],
            unlisted: None,
        })
    }

    /// Puts the model's beliefs into each stratum's report.
    pub fn describe(&self, reports: &mut [StratumReport]) {
        for (stratum, (report, (evidence, forecast))) in reports.iter_mut().zip(self.sampler.strata()).enumerate() {
            report.settled = self.stored.covers(stratum);
            report.blocks_read = self.efforts[stratum].blocks_read;
            report.blocks_skipped = self.efforts[stratum].blocks_skipped;
            report.rate = evidence.seen.rows as f64 / report.stratum.rows.max(1) as f64;
            if evidence.unread_rows() > 0 && evidence.stratum.is_modelled() {
                report.hit_rate = Some(forecast.hit_rate.mean);
                report.hit_rate_deviation = Some(forecast.hit_rate.variance.sqrt());
                report.variance = Some(forecast.variance(evidence) / self.aggregate.units().powi(2));
            }
        }
    }
}

/// The aggregate, if the result is one SUM or COUNT as it stands.
fn bare_total(remainder: &Node) -> Option<&Summed> {
    let Node::Project(input, columns) = remainder else { return None };
    match (&**input, &columns[..]) {
        (Node::Sums(sums), [Expression::Column(0)]) if sums.key_types.is_empty() && sums.grouping.is_none() => {
            sums.aggregates.first()?.as_summed().filter(|aggregate| aggregate.kind != SummedKind::Average)
        }
        _ => None,
    }
}

/// The scan does not count signs. Where a stratum has both, this is the count that hits of one size would have.
fn positive_hits(block: &Block, values: Interval) -> u64 {
    if values.low >= 0.0 {
        return block.hits;
    }
    if values.high <= 0.0 {
        return 0;
    }
    let hits = block.hits as f64;
    // From -1 if all are negative to 1 if all are positive.
    let balance = block.sum / (hits * block.sum_of_squares).sqrt();
    (hits * (1.0 + balance) / 2.0).round() as u64
}

impl fmt::Debug for Modelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Modelled").field("blocks", &self.blocks).finish_non_exhaustive()
    }
}
