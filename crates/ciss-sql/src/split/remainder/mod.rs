//! What a statement does with its leaves, as the executor's nodes.

mod combining;
mod expressions;
mod formula;
mod harmless;
mod reducing;
mod slots;

use std::ops::Range;

use arrow::compute::SortOptions;
use arrow::datatypes::FieldRef;
use ciss_exec::{Node, Order, SortKey, UnseenGroups};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr, Values};

use self::slots::{Slot, SlottedNode};
use super::Splitter;
use super::inline::inline;
use super::leaves::LeafView;
use super::plans::{has_node, is_flat, kept_by, reads_table};
use crate::batches::batch_of;
use crate::dialect;
use crate::fit::{Fit, unfit};
use crate::places::slot;

/// The node that gives a plan's columns.
pub(super) fn lower(splitter: &mut Splitter<'_>, plan: &LogicalPlan) -> Fit<Node> {
    let rows = splitter.rows(plan)?;
    let columns = rows.columns.iter().map(|&place| ciss_exec::Expression::Column(place)).collect();
    Ok(Node::Project(Box::new(rows.node), columns))
}

impl Splitter<'_> {
    fn view_of(&self, plan: &LogicalPlan) -> Option<&LeafView> {
        self.views.iter().find(|view| view.plan == *plan)
    }

    fn rows(&mut self, plan: &LogicalPlan) -> Fit<SlottedNode> {
        if let Some(view) = self.view_of(plan) {
            return Ok(leaf_rows(view));
        }
        if let Some(Node::Unordered(batch) | Node::Values(batch)) = &self.listed
            && is_flat(plan)
        {
            let rows = SlottedNode::constant(batch.clone());
            return Ok(SlottedNode { node: self.listed.take().unwrap_or(rows.node), ..rows });
        }
        if self.listed.is_none() && !has_node(plan, |node| self.view_of(node).is_some()) && reads_table(plan) {
            if self.is_small(plan) {
                return Ok(SlottedNode::constant(self.answer(plan)?));
            }
            return unfit(self.obstacle.as_deref().unwrap_or("it combines its sums with the rows of a large table"));
        }
        match plan {
            LogicalPlan::SubqueryAlias(alias) => self.rows(&alias.input),
            LogicalPlan::Values(values) => self.values(values),
            LogicalPlan::EmptyRelation(empty) if empty.schema.fields().is_empty() => {
                Ok(SlottedNode::constant(batch_of(Vec::new(), empty.produce_one_row.into())?))
            }
            LogicalPlan::Projection(projection) => {
                let mut rows = self.rows(&projection.input)?;
                rows.columns = self.add_columns(&mut rows, &projection.expr, projection.input.schema())?;
                Ok(rows)
            }
            LogicalPlan::Filter(filter) => {
                let mut rows = self.rows(&filter.input)?;
                let condition = self.in_slots(&mut rows, &filter.predicate, filter.input.schema())?;
                let unseen = match self.spares_unseen(plan, filter, &condition, &rows.slots) {
                    true => UnseenGroups::Spared,
                    false => UnseenGroups::Settled,
                };
                let condition = self.condition(&rows.slots, condition)?;
                Ok(rows.then(|input| Node::Filter(input, condition, unseen)))
            }
            LogicalPlan::Sort(sort) => {
                let mut rows = self.rows(&sort.input)?;
                let keys = self.sort_keys(&mut rows, &sort.expr, sort.input.schema())?;
                rows.order.clone_from(&keys);
                Ok(rows.then(|input| Node::Order(input, Order { keys, kept: sort.fetch.map(|fetch| 0..fetch) })))
            }
            LogicalPlan::Limit(limit) => {
                let mut rows = self.rows(&limit.input)?;
                match (kept_by(limit)?, last_order(&mut rows.node)) {
                    (Range { start: 0, end }, _) if end >= self.most_rows(&limit.input).unwrap_or(usize::MAX) => {}
                    (kept, Some(order)) => order.kept = Some(kept),
                    (kept, None) => {
                        let keys = rows.order.clone();
                        rows.wrap(|input| Node::Order(input, Order { keys, kept: Some(kept) }));
                    }
                }
                Ok(rows)
            }
            LogicalPlan::Union(union) => self.union(union),
            LogicalPlan::Join(join) => self.join(plan, join),
            LogicalPlan::Window(window) => self.windows(window),
            LogicalPlan::Aggregate(aggregate) => self.regroup(aggregate),
            LogicalPlan::Distinct(_) => unfit("it uses DISTINCT"),
            _ => unfit("something is done with its sums that has no interval"),
        }
    }

    fn values(&self, values: &Values) -> Fit<SlottedNode> {
        let column = |(place, field): (usize, &FieldRef)| {
            let cell = |row: &Vec<Expr>| {
                let expr = dialect::coerce(row[place].clone(), &DFSchema::empty()).ok()?;
                let value = self.compiler.constant(&expr)?;
                let is_plain = value.is_null() || value.data_type() == *field.data_type();
                if is_plain { value.cast_to(field.data_type()).ok() } else { None }
            };
            ScalarValue::iter_to_array(values.values.iter().map(cell).collect::<Option<Vec<_>>>()?).ok()
        };
        match values.schema.fields().iter().enumerate().map(column).collect() {
            Some(columns) => Ok(SlottedNode::constant(batch_of(columns, values.values.len())?)),
            None => unfit("a VALUES list is not made of plain constants"),
        }
    }

    /// An expression of a plan's columns in terms of slots, with a further slot for each scalar subquery.
    fn in_slots(&mut self, rows: &mut SlottedNode, expr: &Expr, schema: &DFSchema) -> Fit<Expr> {
        let columns = rows.columns.clone();
        let add_subquery = |plan: &LogicalPlan| {
            let value = self.rows(plan)?.then(Node::Scalar);
            let place = rows.slots.len() + value.columns[0];
            rows.slots.extend(value.slots);
            rows.wrap(|input| Node::Join(Box::new([*input, value.node]), ciss_exec::Join::default()));
            Ok(slot(place))
        };
        inline(expr.clone(), schema, |place| slot(columns[place]), add_subquery)
    }

    /// The slots of some expressions of a plan's columns, which are added where they are new.
    fn add_columns(&mut self, rows: &mut SlottedNode, exprs: &[Expr], schema: &DFSchema) -> Fit<Vec<usize>> {
        let exprs = exprs.iter().map(|expr| self.in_slots(rows, expr, schema)).collect::<Fit<_>>()?;
        Ok(self.add_slots(rows, exprs)?)
    }

    fn sort_keys(&mut self, rows: &mut SlottedNode, keys: &[SortExpr], schema: &DFSchema) -> Fit<Vec<SortKey>> {
        let mut exprs: Vec<Expr> = keys.iter().map(|key| key.expr.clone()).collect();
        dialect::by_length(&mut exprs, schema);
        let key = |(column, key): (usize, &SortExpr)| SortKey {
            column,
            options: SortOptions { descending: !key.asc, nulls_first: key.nulls_first },
        };
        Ok(self.add_columns(rows, &exprs, schema)?.into_iter().zip(keys).map(key).collect())
    }
}

fn leaf_rows(LeafView { sums, columns, .. }: &LeafView) -> SlottedNode {
    let keys = sums.key_types.iter().map(Slot::exact);
    let aggregates =
        sums.aggregates.iter().map(|aggregate| Slot { kind: aggregate.data_type().clone(), may_be_estimate: true });
    let labels = sums.grouping.iter().flat_map(|grouping| &grouping.labels).map(|label| Slot::exact(label.data_type()));
    SlottedNode::new(Node::Sums(sums.clone()), keys.chain(aggregates).chain(labels).collect(), columns.clone())
}

/// The ORDER BY that a node's rows still follow, if it keeps them all.
fn last_order(node: &mut Node) -> Option<&mut Order> {
    match node {
        Node::Order(_, order) if order.kept.is_none() => Some(order),
        Node::Project(input, _) => last_order(input),
        _ => None,
    }
}
