//! The executor on a table that is a list of numbers, with no store behind it.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Int64Type};
use ciss_estimator::hit_rate::{ControlSums, TermSums};
use ciss_plan::{GroupKey, Interval, Partial, Predicate, ScanRequest, Sum, Tally, Term, Totals, level_of};
use ciss_sampler::certified::{Layers, TermFacts};

use crate::*;

const SIZES: [i64; 4] = [100_000, 30_000, 50_000, 20_000];

/// COUNT(*) by group, over one stratum.
#[derive(Debug)]
struct Counts {
    seed: u64,
    /// The group and the level of each row.
    rows: Vec<(u32, usize)>,
}

impl Counts {
    fn leaf(seed: u64) -> Leaf {
        let groups = (0..).zip(SIZES).flat_map(|(group, size)| std::iter::repeat_n(group, size as usize));
        let mut state = seed;
        let mut level = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            level_of(state)
        };
        let sums = [Term::Witness, Term::One].map(|term| Sum { condition: Predicate::Constant(true), term });
        let key = GroupKey::Cases { cases: Vec::new(), values: Arc::new(Int64Array::from_iter_values(0..4)) };
        let request = ScanRequest { groups: vec![key], sums: sums.into(), ..ScanRequest::default() };
        Leaf::new(
            Box::new(Self { seed, rows: groups.map(|group| (group, level().into())).collect() }),
            Totals::new(&request),
        )
    }

    fn read(&self, levels: std::ops::Range<usize>) -> Partial {
        let mut counts = [0; SIZES.len()];
        self.rows
            .iter()
            .filter(|(_, level)| levels.contains(level))
            .for_each(|&(group, _)| counts[group as usize] += 1);
        let found = || (0..).zip(counts).filter(|(_, count)| *count > 0);
        let mut partial = Partial { groups: found().map(|(group, _)| group).collect(), ..Partial::default() };
        partial.tallies = found().flat_map(|(_, count)| [Tally::rows(count); 2]).collect();
        partial.effort.rows_read = counts.iter().sum();
        partial
    }
}

impl Source for Counts {
    fn table(&self) -> TableFacts {
        TableFacts {
            identity: std::ptr::from_ref(self).addr(),
            seed: self.seed,
            stratum_rows: vec![self.rows.len() as u64],
        }
    }

    fn is_open(&self, _: usize, _: usize) -> bool {
        true
    }

    fn bounds(&mut self, _: usize) -> Result<StratumBounds> {
        let sum = |kind| SumBounds {
            kind,
            facts: vec![TermFacts::count(self.rows.len() as f64)],
            control: Control { measure: None, test: None },
            tests: Vec::new(),
            counted_by: None,
        };
        Ok(StratumBounds {
            sums: vec![sum(SumKind::Witness), sum(SumKind::Count)],
            groups: Some(vec![0, 1, 2, 3]),
            most_groups: 4.0,
            exact_rows: self.rows.len() as f64,
        })
    }

    fn caps(&self, _: usize, _: Option<u32>) -> Option<Vec<Interval>> {
        None
    }

    fn read_layers(&self, layers: &[Layers], _: bool) -> Result<LayersRead> {
        let partial = self.read(layers[0].levels.clone());
        Ok(LayersRead {
            controls: vec![ControlSums::ones(partial.effort.rows_read as f64); 2],
            partials: vec![partial],
        })
    }

    fn read_exactly(&self, layers: &[Layers], _: &[u32], found: &mut dyn FnMut(Partial) -> Result<()>) -> Result<()> {
        layers.iter().try_for_each(|layers| found(self.read(layers.levels.clone())))
    }

    fn is_looked_up(&self) -> bool {
        false
    }

    fn term_sums(&self, _: usize, tally: &Tally) -> TermSums {
        let count = tally.count as f64;
        TermSums { total: count, squares: count, cross: count }
    }

    fn keys(&self, groups: &[u32]) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(groups.iter().map(|&group| i64::from(group)).collect::<Int64Array>())])
    }
}

fn counts(leaf: usize, grouping: Option<Grouping>) -> Node {
    let count = Summed {
        kind: SummedKind::Count,
        total: 1,
        adds_ones: true,
        count: 1,
        scale: Some(0),
        data_type: DataType::Int64,
    };
    Node::Sums(Sums { leaf, key_types: vec![DataType::Int64], aggregates: vec![Aggregate::Summed(count)], grouping })
}

fn finished(leaves: Vec<Leaf>, node: &Node) -> (Progress, Execution) {
    let accuracy = Accuracy {
        tolerance: Some(Tolerance { share: 0.1, amount: 0.0 }),
        alpha: 0.001,
        is_hurried: false,
        is_remote: false,
    };
    let mut execution = Execution::sampled(leaves, node, accuracy, Allowance(1 << 20)).unwrap();
    let last =
        std::iter::repeat_with(|| execution.step(node).unwrap()).find(|&progress| progress != Progress::Narrowed);
    (last.unwrap(), execution)
}

fn numbers(array: &ArrayRef) -> Vec<Option<i64>> {
    array.as_primitive::<Int64Type>().iter().collect()
}

const LARGEST_FIRST: SortKey = SortKey { column: 1, options: SortOptions { descending: true, nulls_first: false } };

#[test]
fn subtotals_are_estimated_from_a_small_sample() {
    let rollup = counts(0, Some(Grouping { sets: vec![vec![true], vec![false]], labels: Vec::new() }));
    let (progress, execution) = finished(vec![Counts::leaf(1)], &rollup);
    assert_eq!(progress, Progress::WithinTolerance);
    assert!(execution.effort().rows_read < 50_000);
    let columns = execution.cells().unwrap().columns;
    assert_eq!(numbers(&columns[0].values), [Some(0), Some(1), Some(2), Some(3), None]);
    let bounds = columns[1].bounds.as_ref().unwrap();
    for (row, truth) in SIZES.into_iter().chain([200_000]).enumerate() {
        assert!((numbers(&bounds.low)[row]..=numbers(&bounds.high)[row]).contains(&Some(truth)), "{row}");
    }
}

#[test]
fn ranks_and_limits_are_decided_and_not_estimated() {
    let function = WindowFunction::Rank(RankKind::Rank, DataType::Int64);
    let ranked =
        Node::Window(Box::new(counts(0, None)), Window { partition: Vec::new(), order: vec![LARGEST_FIRST], function });
    let middle = Node::Order(Box::new(ranked), Order { keys: vec![LARGEST_FIRST], kept: Some(1..3) });
    let (progress, execution) = finished(vec![Counts::leaf(2)], &middle);
    let columns = execution.cells().unwrap().columns;
    assert_eq!(progress, Progress::WithinTolerance);
    assert_eq!(numbers(&columns[0].values), [Some(2), Some(1)]);
    assert_eq!(numbers(&columns[2].values), [Some(2), Some(3)]);
    assert!(columns[2].bounds.is_none());
}

#[test]
fn of_two_tables_with_one_seed_only_one_is_sampled() {
    let estimated_rows = |seeds: [u64; 2]| {
        let both = Node::Union(vec![counts(0, None), counts(1, None)]);
        let cells = finished(seeds.map(Counts::leaf).into(), &both).1.cells().unwrap();
        cells.columns[1].bounds.as_ref().unwrap().estimated.iter().filter(|&&is_estimate| is_estimate).count()
    };
    assert_eq!(estimated_rows([3, 4]), 8);
    assert_eq!(estimated_rows([3, 3]), 4);
}

#[test]
fn a_join_on_estimates_makes_them_exact_and_says_why() {
    let join = Node::Join(Box::new([counts(0, None), counts(0, None)]), Join { keys: vec![[1, 1]], ..Join::default() });
    let (progress, execution) = finished(vec![Counts::leaf(5)], &join);
    assert_eq!(progress, Progress::Exact);
    assert_eq!(numbers(&execution.cells().unwrap().columns[3].values), SIZES.map(Some));
    assert!(execution.reason_for_exact().unwrap().contains("no interval"));
}

#[test]
fn a_remainder_stops_at_its_allowance() {
    let square = |node: Node| Node::Join(Box::new([node.clone(), node]), Join::default());
    let mut execution = Execution::exact(vec![Counts::leaf(6)], Allowance(1 << 20));
    assert_eq!(execution.exactly(&square(square(counts(0, None)))).unwrap().1, 256);
    assert!(matches!(execution.exactly(&square(square(square(counts(0, None))))), Err(ExecError::TooLarge)));
}
