//! Recognises a plan that is one aggregation of joined tables, and flattens it.

use std::collections::HashSet;
use std::sync::Arc;

use ciss_scan::Snapshot;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, DFSchemaRef};

use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Aggregate, Expr, FetchType, JoinType, LogicalPlan, SkipType, SortExpr};

use crate::SqlError;
use crate::general::Provider;

/// Subqueries that each use the last one's column twice would otherwise double an expression at every step.
const MAX_INLINED_NODES: usize = 20_000;

/// Why a query does not become a scan.
#[derive(Debug)]
pub(crate) enum Unfit {
    /// It is valid, and runs on DataFusion, for this reason.
    Because(String),
    /// It cannot run at all.
    Failed(SqlError),
}

impl<E: Into<SqlError>> From<E> for Unfit {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub(crate) type Fit<T> = Result<T, Unfit>;

pub(crate) fn unfit<T>(reason: impl Into<String>) -> Fit<T> {
    Err(Unfit::Because(reason.into()))
}

/// The rows that are aggregated. Expressions use the tables' own columns.
#[derive(Default)]
pub(crate) struct Relation {
    pub tables: Vec<Source>,
    /// The conditions of WHERE and of inner joins.
    pub conditions: Vec<Expr>,
}

pub(crate) struct Source {
    pub snapshot: Arc<Snapshot>,
    pub schema: DFSchemaRef,
    /// The condition on which it is left-joined.
    pub left_join: Option<Expr>,
}

/// What is done with the groups. Expressions use the aggregation's columns.
#[derive(Default)]
pub(crate) struct Tail {
    pub outputs: Vec<Expr>,
    pub having: Vec<Expr>,
    pub order: Vec<SortExpr>,
    /// How many rows to skip, and how many to keep.
    pub limit: Option<(usize, Option<usize>)>,
}

pub(crate) struct Shape {
    pub relation: Relation,
    pub keys: Vec<Expr>,
    pub aggregates: Vec<Expr>,
    pub tail: Tail,
}

/// The name that the tail uses for a key or, counting on, an aggregate.
pub(crate) fn slot_name(slot: usize) -> String {
    slot.to_string()
}

impl Shape {
    pub fn of(plan: &LogicalPlan) -> Fit<Self> {
        let (tail, aggregate) = tail_of(plan)?;
        let mut relation = Relation::default();
        let columns = relation.add(&aggregate.input)?;
        let inline_all = |exprs: &[Expr]| inline_all(exprs, aggregate.input.schema(), &columns);
        // A key that is repeated is one column of the aggregation.
        let mut seen = HashSet::new();
        let keys: Vec<Expr> = aggregate.group_expr.iter().filter(|key| seen.insert(*key)).cloned().collect();
        Ok(Self { keys: inline_all(&keys)?, aggregates: inline_all(&aggregate.aggr_expr)?, relation, tail })
    }
}

fn tail_of(plan: &LogicalPlan) -> Fit<(Tail, &Aggregate)> {
    let input = match (plan, &plan.inputs()[..]) {
        (LogicalPlan::Aggregate(aggregate), _) => {
            let slots = 0..aggregate.schema.fields().len();
            let outputs = slots.map(|slot| Expr::Column(Column::new_unqualified(slot_name(slot)))).collect();
            return Ok((Tail { outputs, ..Tail::default() }, aggregate));
        }
        (LogicalPlan::TableScan(_) | LogicalPlan::EmptyRelation(_) | LogicalPlan::Join(_), _) => {
            return unfit("it returns rows, not sums");
        }
        (_, &[input]) => input,
        _ => return unfit(obstacle(plan)),
    };
    let (mut tail, aggregate) = tail_of(input)?;
    let inline = |expr: &Expr| inline(expr, input.schema(), &tail.outputs);
    match plan {
        LogicalPlan::Projection(projection) => {
            tail.outputs = inline_all(&projection.expr, input.schema(), &tail.outputs)?
        }
        LogicalPlan::SubqueryAlias(_) => {}
        LogicalPlan::Filter(_) | LogicalPlan::Sort(_) | LogicalPlan::Limit(_) if tail.limit.is_some() => {
            return unfit("it goes on working after a LIMIT");
        }
        LogicalPlan::Filter(filter) => tail.having.push(inline(&filter.predicate)?),
        LogicalPlan::Sort(sort) if sort.fetch.is_none() => {
            tail.order = sort.expr.iter().map(|key| Ok(key.with_expr(inline(&key.expr)?))).collect::<Fit<_>>()?;
        }
        LogicalPlan::Limit(limit) => match (limit.get_skip_type()?, limit.get_fetch_type()?) {
            (SkipType::Literal(skip), FetchType::Literal(fetch)) => tail.limit = Some((skip, fetch)),
            _ => return unfit("its LIMIT is not a plain number"),
        },
        other => return unfit(obstacle(other)),
    }
    Ok((tail, aggregate))
}

impl Relation {
    /// Adds the tables and conditions of a plan, and returns its columns.
    fn add(&mut self, plan: &LogicalPlan) -> Fit<Vec<Expr>> {
        match plan {
            LogicalPlan::TableScan(scan) => {
                let Some(provider) = Provider::of(scan) else { return unfit("it is recursive") };
                // One table may come up twice, so later ones get a name that SQL cannot give.
                let schema = match self.tables.len() {
                    0 => scan.projected_schema.clone(),
                    count => Arc::new((*scan.projected_schema).clone().replace_qualifier(format!("#{count}").as_str())),
                };
                let columns = schema.iter().map(Expr::from).collect();
                self.tables.push(Source { snapshot: provider.snapshot().clone(), schema, left_join: None });
                Ok(columns)
            }
            LogicalPlan::SubqueryAlias(alias) => self.add(&alias.input),
            LogicalPlan::Sort(sort) if sort.fetch.is_none() => self.add(&sort.input),
            LogicalPlan::Projection(projection) => {
                inline_all(&projection.expr, projection.input.schema(), &self.add(&projection.input)?)
            }
            LogicalPlan::Filter(filter) => {
                let columns = self.add(&filter.input)?;
                self.conditions.extend(split_conjunction_owned(inline(
                    &filter.predicate,
                    filter.input.schema(),
                    &columns,
                )?));
                Ok(columns)
            }
            LogicalPlan::Join(join) if matches!(join.join_type, JoinType::Inner | JoinType::Left) => {
                let mut columns = self.add(&join.left)?;
                let before = (self.tables.len(), self.conditions.len());
                let right = self.add(&join.right)?;
                let bare = (self.tables.len() - 1, self.conditions.len()) == before
                    && right.iter().all(|column| matches!(column, Expr::Column(_)));
                columns.extend(right);
                let on = join.on.iter().map(|(left, right)| left.clone().eq(right.clone())).chain(join.filter.clone());
                let on = inline_all(&on.collect::<Vec<_>>(), &join.schema, &columns)?;
                match (join.join_type, &on[..]) {
                    (JoinType::Inner, _) => self.conditions.extend(on.into_iter().flat_map(split_conjunction_owned)),
                    (_, [on]) if bare => self.tables[before.0].left_join = Some(on.clone()),
                    _ => return unfit("its left join is not to a whole table on one key"),
                }
                Ok(columns)
            }
            LogicalPlan::Aggregate(_) => unfit("it aggregates the result of another aggregation"),
            other => unfit(obstacle(other)),
        }
    }
}

fn obstacle(plan: &LogicalPlan) -> &'static str {
    match plan {
        LogicalPlan::Window(_) => "it uses a window function",
        LogicalPlan::Distinct(_) => "it uses DISTINCT",
        LogicalPlan::Union(_) => "it uses UNION",
        LogicalPlan::Join(_) => "it has a join that is neither inner nor left",
        LogicalPlan::Limit(_) => "it aggregates after a LIMIT",
        _ => "it is not an aggregation of stored tables",
    }
}

fn inline_all(exprs: &[Expr], schema: &DFSchema, columns: &[Expr]) -> Fit<Vec<Expr>> {
    exprs.iter().map(|expr| inline(expr, schema, columns)).collect()
}

/// Replaces each column of `schema` by the expression at its place, and drops aliases.
fn inline(expr: &Expr, schema: &DFSchema, columns: &[Expr]) -> Fit<Expr> {
    let (mut obstacle, mut nodes) = (None, 0);
    let inlined = expr.clone().transform_up(|node| {
        obstacle = obstacle.or(match &node {
            Expr::Exists(_) | Expr::InSubquery(_) | Expr::ScalarSubquery(_) | Expr::SetComparison(_) => {
                Some("an expression has a subquery")
            }
            Expr::GroupingSet(_) => Some("it uses ROLLUP, CUBE or GROUPING SETS"),
            Expr::Placeholder(_) | Expr::Unnest(_) => Some("an expression cannot be evaluated row by row"),
            _ if node.is_volatile_node() => Some("it uses a function that gives another value each time"),
            _ if nodes > MAX_INLINED_NODES => Some("its expressions are very large"),
            _ => None,
        });
        Ok(match node {
            Expr::Alias(alias) => Transformed::yes(*alias.expr),
            Expr::Column(column) if obstacle.is_none() => {
                let replacement = &columns[schema.index_of_column(&column)?];
                nodes += size(replacement, 0);
                Transformed::yes(replacement.clone())
            }
            other => Transformed::no(other),
        })
    })?;
    obstacle.or((nodes > MAX_INLINED_NODES).then_some("its expressions are very large")).map_or(Ok(inlined.data), unfit)
}

/// The nodes of an expression, with the deep ones weighing so much that depth is bounded too.
fn size(expr: &Expr, depth: usize) -> usize {
    let mut nodes = if depth > 128 { MAX_INLINED_NODES } else { 1 };
    let _ = expr.apply_children(|child| {
        nodes += size(child, depth + 1);
        Ok(datafusion::common::tree_node::TreeNodeRecursion::Continue)
    });
    nodes
}
