use ciss_estimator::models::{ModelKind, Prior};
use rand::RngExt;

use super::*;

const ROWS: u64 = 64;

struct Table {
    strata: Vec<Stratum>,
    blocks: Vec<Vec<Block>>,
}

impl Table {
    /// Whole-number values, so that sums are exact. Each block's hit rate comes from `hit_rate`.
    fn new(seed: u64, hit_rate: impl Fn(&mut Random) -> f64) -> Self {
        let random = &mut Random::seed_from_u64(seed);
        let layout = [(-64, -33, 100), (0, 0, 5), (1, 2, 50), (33, 64, 900), (65, 128, 400), (4_097, 8_192, 2)];
        let mut block = |low: i32, high: i32| {
            let rate = hit_rate(random);
            let mut block = Block { rows: ROWS, ..Block::default() };
            for _ in 0..ROWS {
                if random.random_bool(rate) {
                    let value = f64::from(random.random_range(low..=high));
                    block.hits += 1;
                    block.positive_hits += u64::from(value > 0.0);
                    block.sum += value;
                    block.sum_of_squares += value * value;
                }
            }
            block
        };
        let stratum =
            |(low, high, blocks)| Stratum { low: f64::from(low), high: f64::from(high), rows: blocks * ROWS, blocks };
        Self {
            strata: layout.map(stratum).to_vec(),
            blocks: layout.map(|(low, high, blocks)| (0..blocks).map(|_| block(low, high)).collect()).to_vec(),
        }
    }

    fn total(&self) -> f64 {
        self.blocks.iter().flatten().map(|block| block.sum).sum()
    }

    fn run(&self, kind: ModelKind, width: f64, relative: f64, seed: u64) -> BlockSampler {
        let target = Target::try_new(width, relative, 0.95).unwrap();
        let mut sampler = BlockSampler::new(&self.strata, kind.build(&self.strata, seed), target, seed);
        while let Some(pick) = sampler.pick() {
            let block = self.blocks[pick.stratum][pick.block as usize];
            sampler.record(pick, &block);
        }
        sampler
    }

    /// How many of 100 runs at ±10% end with the total inside their interval.
    fn coverage(&self, kind: ModelKind) -> usize {
        let intervals = (0..100).map(|seed| self.run(kind, 0.0, 0.1, seed).interval());
        intervals.filter(|interval| (interval.low..=interval.high).contains(&self.total())).count()
    }
}

fn blocks_read(sampler: &BlockSampler) -> Vec<u64> {
    sampler.strata().map(|(evidence, _)| evidence.blocks_read).collect()
}

fn all_or_nothing(random: &mut Random) -> f64 {
    f64::from(random.random_bool(0.3))
}

#[test]
fn every_model_ends_at_the_exact_total() {
    for table in [Table::new(1, |_| 0.3), Table::new(2, all_or_nothing), Table::new(3, |_| 1.0)] {
        for kind in ModelKind::ALL {
            let sampler = table.run(kind, 0.0, 0.0, 1);
            let total = table.total();
            assert!(sampler.is_exact());
            assert_eq!(sampler.interval(), NormalInterval { estimate: total, low: total, high: total }, "{kind:?}");
        }
    }
}

#[test]
fn every_model_stops_on_width_having_read_where_the_variance_is() {
    let table = Table::new(4, |_| 0.3);
    for kind in ModelKind::ALL {
        let width = 0.2 * table.total();
        let sampler = table.run(kind, width, 0.0, 1);
        let (interval, read) = (sampler.interval(), blocks_read(&sampler));
        assert!(interval.high - interval.low < width && read.iter().sum::<u64>() < 1_457 / 2, "{kind:?}: {read:?}");
        assert!(read[1] == 0 && read[2] <= 1 && read[5] >= 1, "{kind:?}: {read:?}");
        assert_eq!(interval, table.run(kind, width, 0.0, 1).interval());
    }
}

#[test]
fn row_models_cover_on_independent_rows_and_fail_on_correlated_blocks() {
    let (independent, correlated) = (Table::new(5, |_| 0.3), Table::new(6, all_or_nothing));
    for kind in [ModelKind::Row, ModelKind::Pooled(Prior::JEFFREYS)] {
        assert!(independent.coverage(kind) >= 88, "{kind:?}");
        assert!(correlated.coverage(kind) <= 50, "{kind:?}");
    }
    for kind in [ModelKind::BlockSum, ModelKind::Abc] {
        assert!(correlated.coverage(kind) >= 75, "{kind:?}");
    }
}

#[test]
fn a_filter_that_matches_nothing_reads_everything() {
    let table = Table::new(7, |_| 0.0);
    for kind in ModelKind::ALL {
        let sampler = table.run(kind, 1e12, 0.5, 1);
        assert!(sampler.strata().all(|(evidence, _)| evidence.unread_blocks() == 0), "{kind:?}");
    }
}

#[test]
fn a_stratum_without_bounds_is_read_whole() {
    let mut table = Table::new(8, |_| 0.3);
    table.strata[0].low = f64::NEG_INFINITY;
    table.strata[2].high = f64::NAN;
    for kind in ModelKind::ALL {
        let sampler = table.run(kind, 0.0, 0.2, 1);
        let read = blocks_read(&sampler);
        assert!(read[0] == 100 && read[2] == 50 && !sampler.is_exact(), "{kind:?}: {read:?}");
    }
}

#[test]
fn a_target_gives_the_normal_interval_and_refuses_nonsense() {
    let target = Target::try_new(0.0, 0.1, 0.95).unwrap();
    assert!((target.interval(100.0, 4.0).high - 103.919_928).abs() < 1e-5);
    for (estimate, variance, met) in
        [(100.0, 21.0, true), (-100.0, 21.0, true), (100.0, 22.0, false), (0.0, 0.0, false)]
    {
        assert_eq!(target.is_met(&target.interval(estimate, variance)), met);
    }
    for (width, relative, confidence) in [(-1.0, 0.0, 0.9), (1.0, f64::NAN, 0.9), (1.0, 0.0, 95.0), (1.0, 0.0, 0.0)] {
        assert_eq!(Target::try_new(width, relative, confidence), Err(TargetError));
    }
}
