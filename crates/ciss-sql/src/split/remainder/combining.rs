//! Unions and joins of aggregates.

use arrow::datatypes::DataType;
use ciss_exec::{Expression, Node, UnseenGroups};
use datafusion::common::NullEquality;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, ExprSchemable, Join, JoinType, LogicalPlan, Union, cast, lit, when};

use super::slots::{Slot, SlottedNode, schema_of};
use crate::dialect;
use crate::fit::{Fit, unfit};
use crate::places::slot;
use crate::split::Splitter;
use crate::split::early::has_one_partner_at_most;
use crate::split::inline::inline;
use crate::split::plans::{conditions_of, sides_of};

/// The type that two meet in, if it takes no more than a plain cast to get there.
fn common_type(first: &DataType, second: &DataType) -> Fit<Option<DataType>> {
    if first == second || second.is_null() {
        return Ok(Some(first.clone()));
    }
    if first.is_null() {
        return Ok(Some(second.clone()));
    }
    if !(first.is_numeric() && second.is_numeric() || first.is_string() && second.is_string()) {
        return Ok(None);
    }
    let schema = schema_of(&[Slot::exact(first), Slot::exact(second)])?;
    let either = dialect::coerce(when(lit(true), slot(0)).otherwise(slot(1))?, &schema)?;
    Ok(Some(either.get_type(&schema)?))
}

fn slot_as(rows: &SlottedNode, place: usize, kind: &DataType) -> Expr {
    if rows.slots[place].kind == *kind { slot(place) } else { cast(slot(place), kind.clone()) }
}

impl Splitter<'_> {
    pub(super) fn union(&mut self, union: &Union) -> Fit<SlottedNode> {
        let branches = union.inputs.iter().map(|branch| self.rows(branch)).collect::<Fit<Vec<_>>>()?;
        let mut slots = Vec::new();
        for column in 0..union.schema.fields().len() {
            let mut kind = DataType::Null;
            for branch in &branches {
                let Some(common) = common_type(&kind, branch.kind_of(column))? else {
                    return unfit("its UNION mixes types");
                };
                kind = common;
            }
            let may_be_estimate = branches.iter().any(|branch| branch.slots[branch.columns[column]].may_be_estimate);
            slots.push(Slot { kind, may_be_estimate });
        }
        let mut inputs = Vec::new();
        for mut branch in branches {
            let exprs =
                branch.columns.iter().zip(&slots).map(|(&place, to)| slot_as(&branch, place, &to.kind)).collect();
            let columns = self.add_slots(&mut branch, exprs)?.into_iter().map(Expression::Column).collect();
            inputs.push(Node::Project(Box::new(branch.node), columns));
        }
        let columns = (0..slots.len()).collect();
        Ok(SlottedNode::new(Node::Union(inputs), slots, columns))
    }

    pub(super) fn join(&mut self, plan: &LogicalPlan, join: &Join) -> Fit<SlottedNode> {
        let keeps_unpaired = match (join.join_type, join.null_equality) {
            (JoinType::Inner, NullEquality::NullEqualsNothing) => [false, false],
            (JoinType::Left, NullEquality::NullEqualsNothing) => [true, false],
            (JoinType::Right, NullEquality::NullEqualsNothing) => [false, true],
            (JoinType::Full, NullEquality::NullEqualsNothing) => [true, true],
            (JoinType::LeftSemi, NullEquality::NullEqualsNothing) if has_one_partner_at_most(join) => [false, false],
            _ => return unfit("it has a semi-join, an anti-join, INTERSECT or EXCEPT"),
        };
        let schemas = [&**join.left.schema(), &**join.right.schema()];
        let mut sides = [self.rows(&join.left)?, self.rows(&join.right)?];
        let (mut keys, mut others) = (Vec::new(), Vec::new());
        for condition in conditions_of(join) {
            let key = match sides_of(&condition, schemas) {
                Some([left, right]) => {
                    let left = self.add_columns(&mut sides[0], std::slice::from_ref(left), schemas[0])?[0];
                    let right = self.add_columns(&mut sides[1], std::slice::from_ref(right), schemas[1])?[0];
                    self.key(&mut sides, [left, right])?
                }
                None => None,
            };
            match key {
                Some(key) => keys.push(key),
                None => others.push(condition),
            }
        }
        let [left, right] = sides;
        let moved = right.columns.iter().map(|place| left.slots.len() + place);
        let mut columns: Vec<usize> = left.columns.iter().copied().chain(moved).collect();
        let slots = [left.slots, right.slots].concat();
        let condition = match conjunction(others) {
            Some(all) => {
                let all = inline(
                    all,
                    &schemas[0].join(schemas[1])?,
                    |place| slot(columns[place]),
                    |_| unfit("the condition of a join has a subquery"),
                )?;
                Some(self.condition(&slots, all)?)
            }
            None => None,
        };
        let is_semi = join.join_type == JoinType::LeftSemi;
        columns.truncate(join.schema.fields().len());
        let unseen = if is_semi && self.is_outermost(plan) { UnseenGroups::Spared } else { UnseenGroups::Settled };
        let node =
            Node::Join(Box::new([left.node, right.node]), ciss_exec::Join { keys, condition, keeps_unpaired, unseen });
        Ok(SlottedNode::new(node, slots, columns))
    }

    /// Two slots as keys of one type, unless they need more than that to be compared.
    fn key(&self, sides: &mut [SlottedNode; 2], places: [usize; 2]) -> Fit<Option<[usize; 2]>> {
        let [left, right] = [0, 1].map(|side| &sides[side].slots[places[side]]);
        let Some(kind) = common_type(&left.kind, &right.kind)? else { return Ok(None) };
        let mut key = [0; 2];
        for (side, rows) in sides.iter_mut().enumerate() {
            key[side] = self.add_slots(rows, vec![slot_as(rows, places[side], &kind)])?[0];
        }
        Ok(Some(key))
    }
}
