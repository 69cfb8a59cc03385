//! A statement as native scans and a remainder.
//!
//! Each aggregation over a table and its dimensions becomes a *leaf*, and rows that are only listed are read now. What is left
//! becomes a tree of the executor's nodes if it can, and is otherwise run by DataFusion on the leaves' exact results.

mod aggregation;
mod early;
mod inline;
mod leaves;
mod listing;
mod lookup;
mod membership;
mod plans;
mod relation;
mod remainder;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_exec::{Allowance, Execution, Node};
use ciss_scan::{Interrupt, Passes, Scan};
use datafusion::logical_expr::LogicalPlan;

pub(crate) use self::early::aggregated_early;
use self::leaves::LeafView;
use self::plans::{reads_table, stands_alone};
use crate::batches::batch_of;
use crate::declared::Declared;
use crate::dialect::Compiler;
use crate::fit::{Fit, RETURNS_ROWS, reason_or_failure, unfit};
use crate::lower::LeafPlan;
use crate::{Query, Result};

/// A part of a statement that reads more rows than this is not worked out beforehand, unless it gives one row.
const MOST_INPUT_ROWS: u64 = 1 << 16;
/// DataFusion combines more groups than this sooner from the rows than from a scan of its own.
const MOST_COMBINED_GROUPS: u64 = 1 << 18;
const CONSTANT_BYTES: usize = 1 << 26;

/// A statement, split.
#[derive(Debug)]
pub struct Split {
    /// Its native scans.
    pub leaves: Vec<LeafPlan>,
    /// What is done with their groups, or else why DataFusion has to do that.
    pub remainder: Result<Node, String>,
    /// The parts that DataFusion need not work out, if it comes to that.
    pub parts: Vec<Part>,
}

/// A subtree of a statement, and the node that gives its rows.
#[derive(Debug)]
pub struct Part {
    pub(crate) plan: LogicalPlan,
    /// The node.
    pub node: Node,
}

/// Works out the parts of a statement that the rest depends on.
pub trait Answerer {
    /// The exact rows of a part.
    fn answer(&mut self, part: Query) -> Result<RecordBatch>;

    /// A scan for listing rows, and the means to read it.
    fn lister(&mut self, _plan: LeafPlan) -> Result<Option<(Arc<Scan>, &mut Passes)>> {
        Ok(None)
    }
}

impl<F: FnMut(Query) -> Result<RecordBatch>> Answerer for F {
    fn answer(&mut self, part: Query) -> Result<RecordBatch> {
        self(part)
    }
}

pub(crate) struct Splitter<'a> {
    query: &'a Query,
    compiler: Compiler,
    interrupt: &'a Interrupt,
    /// Whether the remainder may have to work on estimates.
    allows_estimates: bool,
    answerer: &'a mut dyn Answerer,
    /// The subtrees that have been worked out exactly.
    answered: Vec<(LogicalPlan, RecordBatch)>,
    views: Vec<LeafView>,
    /// The rows that the statement begins with, until the remainder has been lowered down to them.
    listed: Option<Node>,
    /// Why the first aggregation that is no leaf is none.
    obstacle: Option<String>,
}

impl<'a> Splitter<'a> {
    pub fn new(
        query: &'a Query,
        compiler: Compiler,
        allows_estimates: bool,
        interrupt: &'a Interrupt,
        answerer: &'a mut dyn Answerer,
    ) -> Self {
        Self {
            query,
            compiler,
            interrupt,
            allows_estimates,
            answerer,
            answered: Vec::new(),
            views: Vec::new(),
            listed: None,
            obstacle: None,
        }
    }

    pub fn split(mut self) -> Result<Split> {
        let plan = &self.query.statement.plan;
        let not_listed = match reason_or_failure(self.list(plan))? {
            Ok(node) => {
                self.listed = Some(node);
                RETURNS_ROWS.to_owned()
            }
            Err(reason) => reason,
        };
        let mut leaves = if self.listed.is_some() { Vec::new() } else { self.find_leaves(plan)? };
        let remainder = match leaves.is_empty() && self.listed.is_none() {
            true => unfit(self.obstacle.take().unwrap_or(not_listed)),
            false => remainder::lower(&mut self, plan),
        };
        let mut remainder = reason_or_failure(remainder)?;
        let is_worked_on = |leaf: usize| remainder.as_ref().map_or(true, |node| node.combines_groups_of(leaf));
        if (0..leaves.len()).any(|leaf| is_worked_on(leaf) && leaves[leaf].listed_groups() > MOST_COMBINED_GROUPS) {
            leaves.clear();
            self.views.clear();
            remainder = Err("it goes on working with very many groups".into());
        }
        if let Some((leaf, shortlist)) = remainder.as_ref().ok().and_then(Node::shortlist) {
            leaves[leaf].request.shortlist = Some(shortlist);
        }
        let answered = self.answered.into_iter().map(|(plan, batch)| Part { plan, node: Node::Values(batch) });
        let parts = self.views.into_iter().map(LeafView::into_part).chain(answered).collect();
        Ok(Split { leaves, remainder, parts })
    }

    /// Whether a subtree reads so little, or gives so little, that its rows can be held as constants.
    fn is_small(&self, plan: &LogicalPlan) -> bool {
        match plan {
            LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => true,
            LogicalPlan::TableScan(scan) => {
                let snapshot = Declared::of(scan).and_then(|declared| self.query.snapshot(declared));
                snapshot.is_some_and(|snapshot| snapshot.table().rows() <= MOST_INPUT_ROWS)
            }
            // These may multiply their rows.
            LogicalPlan::Join(_) | LogicalPlan::RecursiveQuery(_) | LogicalPlan::Unnest(_) => false,
            other => other.inputs().into_iter().all(|input| self.is_small(input)),
        }
    }

    fn is_answered(&self, plan: &LogicalPlan) -> bool {
        self.answered.iter().any(|(known, _)| known == plan)
    }

    /// The exact rows of a subtree.
    fn answer(&mut self, plan: &LogicalPlan) -> Fit<RecordBatch> {
        if let Some((_, batch)) = self.answered.iter().find(|(known, _)| known == plan) {
            return Ok(batch.clone());
        }
        if !stands_alone(plan) {
            return unfit("a subquery uses a column of the outer query, or gives another value each time");
        }
        let constant = if reads_table(plan) { None } else { remainder::lower(self, plan).ok() };
        let batch = match constant {
            Some(node) => {
                let mut execution = Execution::exact(Vec::new(), Allowance(CONSTANT_BYTES));
                let (columns, rows) = execution.exactly(&node)?;
                batch_of(columns, rows)?
            }
            None => self.answerer.answer(self.query.part(plan.clone()))?,
        };
        self.answered.push((plan.clone(), batch.clone()));
        Ok(batch)
    }
}
