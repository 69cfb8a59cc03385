//! The remainder, worked out on the leaves as they stand.
//!
//! Projections, unions, joins, windows and further aggregations only move and combine formulas. Filters, limits and
//! ranks must compare them. What the intervals leave open stays with its row or cell as a [`Call`](crate::value::Call).

mod aggregates;
mod expression;
mod grouping;
mod join;
mod judging;
mod order;
mod places;
mod reduce;
mod sums;
mod window;

use arrow::array::UInt32Array;
use arrow::datatypes::DataType;

pub(crate) use self::judging::Quality;
use crate::aims::Aimer;
use crate::frame::{Column, Frame};
use crate::value::{Estimate, Samples};
use crate::{ExecError, Leaf, Node, Result, Tolerance};

/// About how many bytes an estimated cell takes, or one term of a sum of them.
const ESTIMATE_BYTES: usize = 256;

/// How many bytes of cells a remainder may make or go through. That bounds both its memory and its time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Allowance(pub usize);

pub(crate) struct Evaluation<'a> {
    pub leaves: &'a [Leaf],
    pub samples: Samples<'a>,
    pub tolerance: Option<Tolerance>,
    pub aimer: Aimer<'a>,
    pub allowance: Allowance,
    /// Whether every sort key so far is within the tolerance.
    pub are_keys_within: bool,
    /// Whether an estimate has chosen or ordered rows, which are then not exact even if no estimate is shown.
    pub has_compared: bool,
}

impl Evaluation<'_> {
    pub fn frame(&mut self, node: &Node) -> Result<Frame> {
        let inputs = node.inputs().iter().map(|input| self.frame(input)).collect::<Result<Vec<_>>>()?;
        self.apply(node, inputs).map_err(|error| match error {
            ExecError::NeedsExact { leaves, reason } if leaves.is_empty() => {
                ExecError::NeedsExact { leaves: node.leaves(), reason }
            }
            other => other,
        })
    }

    fn apply(&mut self, node: &Node, mut inputs: Vec<Frame>) -> Result<Frame> {
        if let Node::Union(_) = node {
            let parts = inputs.into_iter().map(Frame::settled).collect::<Result<Vec<_>>>()?;
            for part in &parts {
                self.spend_on(part, part.rows)?;
            }
            return Frame::concat(&parts);
        }
        let last = inputs.pop().unwrap_or_default();
        match node {
            Node::Sums(sums) => self.sums(sums),
            Node::Values(batch) => Ok(Frame::of(batch)),
            Node::Unordered(batch) => {
                let mut frame = Frame::of(batch);
                frame.unsorted_keys = batch.columns().to_vec();
                Ok(frame)
            }
            Node::Project(_, expressions) => self.project(last, expressions),
            Node::Filter(_, condition, unseen) => self.filter(last, condition, *unseen),
            Node::Order(_, order) => self.order(last, order),
            Node::Join(_, join) => self.join([inputs.pop().unwrap_or_default().settled()?, last.settled()?], join),
            Node::Window(_, window) => self.window(last.settled()?, window),
            Node::Regroup(_, regroup) => self.regroup(&last.settled()?, regroup),
            Node::Scalar(_) | Node::Union(_) => scalar(&last),
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.allowance.0 = self.allowance.0.checked_sub(bytes).ok_or(ExecError::TooLarge)?;
        Ok(())
    }

    /// Pays for so many cells of a type.
    fn spend_on_cells(&mut self, kind: &DataType, cells: usize) -> Result<()> {
        const TEXT_BYTES: usize = 64;
        self.spend(cells.saturating_mul(kind.primitive_width().unwrap_or(TEXT_BYTES)))
    }

    /// Pays for so many rows like a frame's.
    fn spend_on(&mut self, frame: &Frame, rows: usize) -> Result<()> {
        frame.columns.iter().try_for_each(|column| self.spend_on_cells(column.exact.data_type(), rows))
    }
}

/// The error of an operator that cannot work on the estimates it was given.
fn needs_exact<T>(reason: &'static str) -> Result<T> {
    Err(ExecError::NeedsExact { leaves: Vec::new(), reason })
}

/// The error of a scalar subquery.
pub const SEVERAL_ROWS: &str = "a subquery that is used as a value returned more than one row";
const NO_INTERVAL: &str = "something is done with its sums that has no interval";
const UNLISTED_GROUPS: &str = "it combines groups, and they cannot all be listed beforehand";

fn scalar(frame: &Frame) -> Result<Frame> {
    let mut nulls = frame.take(&UInt32Array::from(vec![None]))?.settled()?;
    if !frame.is_certain() {
        let calls: Vec<_> = (0..frame.rows).flat_map(|row| frame.standing(row).exists.calls.clone()).collect();
        for column in &mut nulls.columns {
            *column = Column::new(column.exact.clone(), vec![Some(Estimate::unknown(calls.clone()).into())]);
        }
        return Ok(nulls);
    }
    match frame.rows {
        0 => Ok(nulls),
        1 => frame.clone().settled(),
        _ => Err(ExecError::Expression(SEVERAL_ROWS.into())),
    }
}
