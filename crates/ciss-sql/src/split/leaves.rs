//! Finding the aggregations that are leaves, and the scans that they share.

use ciss_exec::{Expression, Grouping, Node, Sums};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::{Aggregate, Distinct, Expr, LogicalPlan};

use super::aggregation::{Aggregation, check_keys, without_subtotals};
use super::plans::{has_node, is_flat};
use super::{Part, Splitter};
use crate::Result;
use crate::fit::{Fit, unfit};
use crate::lower::{self, CallKind, LeafPlan, Lowered, Relation};

/// Subtotals need every group to be listed, so only a scan with at most this many serves others.
const MOST_SHARED_GROUPS: usize = 4096;

/// An aggregation of the statement, as the groups of a leaf.
#[derive(Debug)]
pub(super) struct LeafView {
    pub plan: LogicalPlan,
    pub sums: Sums,
    /// The place in those of each of the plan's columns.
    pub columns: Vec<usize>,
    /// The most rows that it can have, if its keys' values are known.
    pub most_rows: Option<usize>,
}

impl LeafView {
    pub(super) fn into_part(self) -> Part {
        let columns = self.columns.into_iter().map(Expression::Column).collect();
        Part { plan: self.plan, node: Node::Project(Box::new(Node::Sums(self.sums)), columns) }
    }
}

/// Aggregations of the same rows by the same keys, which one scan serves.
struct SharedScan {
    relation: Relation,
    keys: Vec<Expr>,
    users: Vec<User>,
}

/// One aggregation that a scan serves.
#[derive(Clone)]
struct User {
    plan: LogicalPlan,
    calls: Vec<Expr>,
    grouping: Option<Grouping>,
    columns: Vec<usize>,
    /// Whether each of its calls can be worked out from the groups of a scan by more keys.
    has_subtotals: bool,
}

impl SharedScan {
    fn serves(&self, other: &Self) -> bool {
        // A repeated key could be in a set under one of its names and not under the other.
        let is_own = |key: &Expr| {
            [&self.keys, &other.keys].iter().all(|keys| keys.iter().filter(|&known| known == key).count() == 1)
        };
        other.users.iter().all(|user| user.has_subtotals)
            && other.keys.iter().all(is_own)
            && other.relation == self.relation
    }

    /// The scan with the users of those others that it can serve, if there are any.
    fn with_subtotals(&self, others: &[Self]) -> Option<Self> {
        let served = others.iter().filter(|other| self.serves(other));
        let mut users: Vec<User> =
            served.flat_map(|other| other.users.iter().map(|user| user.rekeyed(&other.keys, &self.keys))).collect();
        if users.is_empty() {
            return None;
        }
        users.extend(self.users.iter().cloned());
        Some(Self { relation: self.relation.clone(), keys: self.keys.clone(), users })
    }
}

impl User {
    /// The same aggregation as subtotals of a scan by more keys.
    fn rekeyed(&self, own: &[Expr], all: &[Expr]) -> Self {
        let mut grouping = self.grouping.clone().unwrap_or_else(|| without_subtotals(own.len()));
        for set in &mut grouping.sets {
            *set = all.iter().map(|key| own.iter().zip(&*set).any(|(own, &has)| has && own == key)).collect();
        }
        let moved = |&place: &usize| match own.get(place) {
            Some(key) => all.iter().position(|other| other == key).unwrap_or(0),
            None => place - own.len() + all.len(),
        };
        Self { grouping: Some(grouping), columns: self.columns.iter().map(moved).collect(), ..self.clone() }
    }
}

fn has_few_groups(lowered: &Lowered) -> bool {
    lowered.plan.most_groups().is_some_and(|groups| groups <= MOST_SHARED_GROUPS)
}

impl Splitter<'_> {
    /// Lowers the leaves of a plan, and adds a view for each aggregation that they answer.
    pub(super) fn find_leaves(&mut self, plan: &LogicalPlan) -> Result<Vec<LeafPlan>> {
        let mut scans = self.shared_scans(plan)?;
        let mut leaves = Vec::new();
        // A scan by more keys can serve those by fewer as its subtotals, in the same pass.
        scans.sort_by_key(|scan| scan.keys.len());
        while let Some(scan) = scans.pop() {
            if let Some(merged) = scan.with_subtotals(&scans)
                && let Some((lowered, users)) = self.lower_scan(merged)?
                && has_few_groups(&lowered)
            {
                scans.retain(|other| !scan.serves(other));
                leaves.push(self.add_views(leaves.len(), lowered, users));
                continue;
            }
            if let Some((lowered, users)) = self.lower_scan(scan)? {
                leaves.push(self.add_views(leaves.len(), lowered, users));
            }
        }
        Ok(leaves)
    }

    /// The outermost aggregations that may be leaves, by the scan that each needs.
    fn shared_scans(&mut self, plan: &LogicalPlan) -> Result<Vec<SharedScan>> {
        let mut scans: Vec<SharedScan> = Vec::new();
        let mut failure = None;
        plan.apply_with_subqueries(|node| {
            let has_scan = || scans.iter().flat_map(|scan| &scan.users).any(|user| user.plan == *node);
            if matches!(node, LogicalPlan::RecursiveQuery(_)) || self.is_answered(node) || has_scan() {
                return Ok(TreeNodeRecursion::Jump);
            }
            let added = match node {
                LogicalPlan::Aggregate(aggregate) => self.add_aggregation(node, aggregate, &mut scans),
                LogicalPlan::Distinct(Distinct::All(input)) if is_flat(input) => {
                    self.add_distinct(node, input, &mut scans)
                }
                _ => return Ok(TreeNodeRecursion::Continue),
            };
            Ok(match self.note(added) {
                Ok(Some(())) => TreeNodeRecursion::Jump,
                Ok(None) => TreeNodeRecursion::Continue,
                Err(error) => {
                    failure = Some(error);
                    TreeNodeRecursion::Stop
                }
            })
        })?;
        failure.map_or(Ok(scans), Err)
    }

    fn lower_scan(
        &mut self,
        SharedScan { relation, keys, mut users }: SharedScan,
    ) -> Result<Option<(Lowered, Vec<User>)>> {
        let calls = users.iter_mut().map(|user| std::mem::take(&mut user.calls)).collect();
        let lowered = lower::lower(&self.compiler, relation, keys, calls, self.interrupt);
        Ok(self.note(lowered)?.map(|lowered| (lowered, users)))
    }

    fn add_views(&mut self, leaf: usize, lowered: Lowered, users: Vec<User>) -> LeafPlan {
        for (User { plan, grouping, columns, .. }, aggregates) in users.into_iter().zip(lowered.aggregates) {
            let sets = grouping.as_ref().map_or(1, |grouping| grouping.sets.len());
            let most_rows = lowered.plan.most_groups().and_then(|groups| groups.max(1).checked_mul(sets));
            let sums = Sums { leaf, key_types: lowered.key_types.clone(), aggregates, grouping };
            self.views.push(LeafView { plan, sums, columns, most_rows });
        }
        lowered.plan
    }

    fn add_aggregation(&mut self, plan: &LogicalPlan, aggregate: &Aggregate, scans: &mut Vec<SharedScan>) -> Fit<()> {
        let Aggregation { keys, calls, grouping, columns } = Aggregation::of(aggregate)?;
        let kinds = calls.iter().map(|call| CallKind::of(call)).collect::<Fit<Vec<_>>>()?;
        let has_subtotals = kinds.iter().all(|kind| kind.has_subtotals());
        if grouping.is_some() && !has_subtotals {
            return unfit("it has subtotals of an aggregate that does not add up");
        }
        let has_ties = kinds.iter().any(|kind| matches!(kind, CallKind::AtExtreme(_)));
        if has_ties && has_node(&aggregate.input, |node| matches!(node, LogicalPlan::Sort(_))) {
            return unfit("it takes first values from sorted rows");
        }
        let calls: Vec<Expr> = calls.into_iter().cloned().map(Expr::AggregateFunction).collect();
        let mut relation = Relation::default();
        let inputs = self.flatten(&aggregate.input, &mut relation)?;
        let keys = self.inline_all(&keys, aggregate.input.schema(), &inputs)?;
        let calls = self.inline_all(&calls, aggregate.input.schema(), &inputs)?;
        add_user(User { plan: plan.clone(), calls, grouping, columns, has_subtotals }, relation, keys, scans);
        Ok(())
    }

    /// DISTINCT is an aggregation with every column as a key.
    fn add_distinct(&mut self, plan: &LogicalPlan, input: &LogicalPlan, scans: &mut Vec<SharedScan>) -> Fit<()> {
        let selected: Vec<Expr> = input.schema().iter().map(Expr::from).collect();
        check_keys(&selected, input.schema())?;
        let mut relation = Relation::default();
        let keys = self.flatten(input, &mut relation)?;
        let columns = (0..keys.len()).collect();
        let user = User { plan: plan.clone(), calls: Vec::new(), grouping: None, columns, has_subtotals: false };
        add_user(user, relation, keys, scans);
        Ok(())
    }
}

fn add_user(user: User, relation: Relation, keys: Vec<Expr>, scans: &mut Vec<SharedScan>) {
    match scans.iter_mut().find(|scan| scan.keys == keys && scan.relation == relation) {
        Some(scan) => scan.users.push(user),
        None => scans.push(SharedScan { relation, keys, users: vec![user] }),
    }
}
