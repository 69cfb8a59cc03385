//! The loop of rounds.

use arrow::array::ArrayRef;
use ciss_plan::Effort;
use ciss_sampler::certified::{Aims, Pace, Sampler};

use crate::aims::Aimer;
use crate::frame::Frame;
use crate::operators::{Evaluation, Quality};
use crate::result::cells;
use crate::sampling::{Families, Start, TOO_MANY_GROUPS};
use crate::value::Samples;
use crate::{Allowance, Cells, ExecError, Leaf, Node, Result, StratumProgress, TableFacts, Tolerance};

/// Estimates are worked out after every round, with no look at the clock, so they may go through only so many bytes.
const ESTIMATED_BYTES: usize = 1 << 27;

/// What an estimate must be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Accuracy {
    /// How near. Without one, rounds go on until the answer is exact or they are interrupted.
    pub tolerance: Option<Tolerance>,
    /// The chance that any interval of any round may miss.
    pub alpha: f64,
    /// Whether there is a time limit, so that any round may be the last.
    pub is_hurried: bool,
    /// Whether a round trip costs more than rows do.
    pub is_remote: bool,
}

impl Accuracy {
    fn pace(&self) -> Pace {
        match Pace::default() {
            pace if self.is_remote => Pace { first_rows: 2048.0, growth: 30.0, ..pace },
            // The round that the limit cuts short is lost, so rounds stay small, and each makes the most of itself.
            pace if self.is_hurried => Pace { growth: 4.0, interim_stake: 0.7, ..pace },
            pace => pace,
        }
    }
}

/// What a step came to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// The intervals hold, and another step will narrow them.
    Narrowed,
    /// Every estimate is within the tolerance.
    WithinTolerance,
    /// Every cell is exact, and no row is missing.
    Exact,
    /// The round was interrupted, and the intervals of the one before it hold.
    Interrupted,
}

/// A statement that is being answered.
///
/// All the leaves of one table read the same layers in each round. Otherwise what one had read would tell the planner
/// of layers that another has not.
#[derive(Debug)]
pub struct Execution {
    leaves: Vec<Leaf>,
    /// For each table that is sampled.
    samplers: Vec<Sampler>,
    /// The same, once the pilot has been judged.
    aims: Option<Vec<Aims>>,
    accuracy: Option<Accuracy>,
    allowance: Allowance,
    rounds: usize,
    frame: Frame,
}

impl Execution {
    /// One that reads its leaves to the end.
    pub fn exact(leaves: Vec<Leaf>, allowance: Allowance) -> Self {
        Self { leaves, samplers: Vec::new(), aims: None, accuracy: None, allowance, rounds: 0, frame: Frame::default() }
    }

    /// One that samples its leaves until `remainder` is as accurate as asked.
    pub fn sampled(leaves: Vec<Leaf>, remainder: &Node, accuracy: Accuracy, allowance: Allowance) -> Result<Self> {
        let mut execution = Self { accuracy: Some(accuracy), ..Self::exact(leaves, allowance) };
        let tables = sampled_tables(&execution.leaves);
        for (table, facts) in tables.iter().enumerate() {
            let alpha = accuracy.alpha / tables.len() as f64;
            let mut sampler = Sampler::new(facts.stratum_rows.clone(), alpha, accuracy.pace());
            let mut families = Families::default();
            for (index, leaf) in execution.leaves.iter_mut().enumerate() {
                if leaf.may_be_sampled() && leaf.source().table().identity == facts.identity {
                    let combines_groups = remainder.combines_groups_of(index);
                    let (sampler, families) = (&mut sampler, &mut families);
                    leaf.follow(Start { table, sampler, families, combines_groups, is_hurried: accuracy.is_hurried })?;
                }
            }
            execution.samplers.push(sampler);
        }
        Ok(execution)
    }

    /// Reads one more round, or all the rest, and works out the remainder.
    pub fn step(&mut self, remainder: &Node) -> Result<Progress> {
        self.finish_unsampled()?;
        let is_interrupted = match self.read_round() {
            Ok(()) => false,
            Err(ExecError::Interrupted) => true,
            Err(error) => return Err(error),
        };
        Ok(match self.judge(remainder)? {
            Quality::Exact => Progress::Exact,
            _ if is_interrupted => Progress::Interrupted,
            Quality::WithinTolerance => Progress::WithinTolerance,
            Quality::Rough => Progress::Narrowed,
        })
    }

    fn finish_unsampled(&mut self) -> Result<()> {
        for leaf in self.leaves.iter_mut().filter(|leaf| leaf.table().is_none()) {
            leaf.finish(&mut self.samplers)?;
        }
        Ok(())
    }

    fn read_round(&mut self) -> Result<()> {
        let is_stuck = self.aims.as_ref().is_some_and(|aims| aims.iter().all(Aims::is_empty));
        let mut has_sampled = false;
        for table in 0..self.samplers.len() {
            let mut leaves: Vec<&mut Leaf> =
                self.leaves.iter_mut().filter(|leaf| leaf.table() == Some(table)).collect();
            let layers = match &self.aims {
                _ if leaves.is_empty() => continue,
                None => self.samplers[table].plan_pilot(),
                Some(aims) if aims[table].is_empty() && !is_stuck => continue,
                Some(aims) => self.samplers[table].plan(&aims[table]),
            };
            let Some(layers) = layers else {
                for leaf in leaves {
                    leaf.finish(&mut self.samplers)?;
                }
                continue;
            };
            let is_pilot = self.aims.is_none();
            // Every leaf is read before any is booked, so that an interrupted round counts for nothing.
            let reads = leaves.iter_mut().map(|leaf| leaf.read_round(&layers, &self.samplers[table], is_pilot));
            let reads = reads.collect::<Result<Vec<_>>>()?;
            for (leaf, read) in leaves.iter_mut().zip(&reads) {
                leaf.absorb(&layers, read, &mut self.samplers)?;
            }
            self.samplers[table].close_round();
            has_sampled = true;
        }
        self.rounds += usize::from(has_sampled);
        Ok(())
    }

    /// Works out the remainder, with those leaves exact that it cannot use estimates of.
    fn judge(&mut self, remainder: &Node) -> Result<Quality> {
        loop {
            self.finish_unsampled()?;
            let mut evaluation = self.evaluation();
            let judged = evaluation
                .frame(remainder)
                .and_then(Frame::settled)
                .and_then(|frame| Ok((evaluation.judge(&frame)?, frame)));
            let sampled: Vec<usize> = (0..self.leaves.len()).filter(|&leaf| !self.leaves[leaf].is_exact()).collect();
            let (mut leaves, reason) = match judged {
                Ok((quality, frame)) => {
                    self.aims = Some(evaluation.aimer.finish());
                    self.frame = frame;
                    return Ok(quality);
                }
                Err(error) if sampled.is_empty() => return Err(error),
                Err(ExecError::NeedsExact { leaves, reason }) => (leaves, reason),
                Err(ExecError::TooLarge) => (Vec::new(), TOO_MANY_GROUPS),
                // It may have failed on a group that has no rows.
                Err(ExecError::Expression(_)) => (Vec::new(), "an expression failed on a group that might have rows"),
                Err(error) => return Err(error),
            };
            leaves.retain(|leaf| sampled.contains(leaf));
            for leaf in if leaves.is_empty() { sampled } else { leaves } {
                self.leaves[leaf].give_up(Some(reason), &mut self.samplers);
            }
        }
    }

    fn evaluation(&self) -> Evaluation<'_> {
        let tolerance = self.accuracy.and_then(|accuracy| accuracy.tolerance);
        let samples = Samples { samplers: &self.samplers, share: tolerance.map_or(0.0, |tolerance| tolerance.share) };
        let is_sampled = self.leaves.iter().any(|leaf| leaf.table().is_some());
        Evaluation {
            leaves: &self.leaves,
            samples,
            tolerance,
            aimer: Aimer::new(samples, tolerance, self.accuracy.is_some_and(|accuracy| accuracy.is_hurried)),
            allowance: if is_sampled { Allowance(self.allowance.0.min(ESTIMATED_BYTES)) } else { self.allowance },
            are_keys_within: true,
            has_compared: false,
        }
    }

    /// The result of the latest step.
    pub fn cells(&self) -> Result<Cells> {
        cells(&self.frame, self.accuracy.and_then(|accuracy| accuracy.tolerance))
    }

    /// The exact columns of any node over the same leaves, and its number of rows.
    pub fn exactly(&mut self, node: &Node) -> Result<(Vec<ArrayRef>, usize)> {
        for leaf in node.leaves() {
            self.leaves[leaf].finish(&mut self.samplers)?;
        }
        let frame = self.evaluation().frame(node)?.settled()?;
        Ok((frame.columns.into_iter().map(|column| column.exact).collect(), frame.rows))
    }

    /// Why leaves were not sampled, if that was for more than the cost of the rows.
    pub fn reason_for_exact(&self) -> Option<&'static str> {
        if let Some(reason) = self.leaves.iter().find_map(Leaf::reason_for_exact) {
            return Some(reason);
        }
        let all = |test: fn(&Leaf) -> bool| !self.leaves.is_empty() && self.leaves.iter().all(test);
        if all(Leaf::is_stored) {
            Some("stored totals answer it")
        } else if all(|leaf| leaf.source().is_looked_up()) {
            Some("an index finds its rows")
        } else if all(Leaf::has_nothing_to_estimate) {
            Some("its aggregates are of kinds that are found exactly")
        } else {
            None
        }
    }

    /// Whether it has any leaf.
    pub fn has_leaves(&self) -> bool {
        !self.leaves.is_empty()
    }

    /// How many rounds have been sampled.
    pub fn rounds(&self) -> usize {
        self.rounds
    }

    /// What all the reading so far has taken.
    pub fn effort(&self) -> Effort {
        self.leaves.iter().map(Leaf::effort).sum()
    }

    /// One stratum's part in a leaf.
    pub fn progress(&self, leaf: usize, stratum: usize) -> StratumProgress {
        self.leaves[leaf].progress(stratum, &self.samplers)
    }
}

/// The tables to sample. Two with one seed have related samples, so of those it is the larger alone.
fn sampled_tables(leaves: &[Leaf]) -> Vec<TableFacts> {
    let mut tables: Vec<TableFacts> =
        leaves.iter().filter(|leaf| leaf.may_be_sampled()).map(|leaf| leaf.source().table()).collect();
    tables.sort_by_key(|table| (table.seed, std::cmp::Reverse(table.stratum_rows.iter().sum::<u64>())));
    tables.dedup_by_key(|table| table.seed);
    tables
}
