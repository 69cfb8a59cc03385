//! A join to a few rows with unique keys, as functions of the other side's key.
//!
//! That serves VALUES lists, and keys of several columns. A function of one column with few values is then worked out
//! once for each value, like any other.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow::datatypes::Schema;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{BinaryExpr, Expr, Join, JoinType, LogicalPlan, Operator};

use super::plans::{conditions_of, is_flat, kept_by, reads_table, sides_of};
use super::relation::only_where;
use super::{MOST_INPUT_ROWS, Splitter};
use crate::dialect;
use crate::dialect::columns_of;
use crate::fit::Fit;
use crate::lower::{LookupIndex, Relation};
use crate::places::{slot, slot_name};

/// Whether a LIMIT leaves few rows of a plan, however many it reads.
fn is_short(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Limit(limit) => kept_by(limit).is_ok_and(|kept| kept.end as u64 <= MOST_INPUT_ROWS),
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Projection(_) => is_short(plan.inputs()[0]),
        _ => false,
    }
}

impl Splitter<'_> {
    /// The columns of a join, if one side is better looked up than scanned as a dimension, and can be.
    pub(super) fn look_up(&mut self, join: &Join, relation: &mut Relation) -> Fit<Option<Vec<Expr>>> {
        let sides = [&*join.left, &*join.right];
        let conditions = conditions_of(join);
        let equalities = conditions
            .iter()
            .filter(|condition| sides_of(condition, sides.map(|side| &**side.schema())).is_some())
            .count();
        let may_be_small = |small: &usize| *small == 1 || join.join_type == JoinType::Inner;
        let needs_lookup = |small: &usize| equalities > 1 || (equalities == 1 && !is_flat(sides[*small]));
        for small in [1, 0].into_iter().filter(may_be_small).filter(needs_lookup) {
            let (few, many) = (sides[small], sides[1 - small]);
            if !(self.is_small(few) || is_short(few)) || !reads_table(many) {
                continue;
            }
            let mut extended = relation.clone();
            let own = self.flatten(many, &mut extended)?;
            let batch = self.answer(few)?;
            let slots: Vec<Expr> = (0..batch.num_columns()).map(slot).collect();
            let (mut pairs, mut others) = (Vec::new(), Vec::new());
            for condition in &conditions {
                let Some([foreign, key]) = sides_of(condition, [many.schema(), few.schema()]) else {
                    others.push(condition.clone());
                    continue;
                };
                let foreign = self.inlined(foreign, many.schema(), &own)?;
                let key = self.inlined(key, few.schema(), &slots)?;
                pairs.push(foreign.eq(key));
            }
            let Some((is_found, looked_up)) = self.lookups(pairs, &batch, &extended)? else { continue };
            let in_order = |few: &[Expr]| if small == 1 { [&own[..], few].concat() } else { [few, &own[..]].concat() };
            let others = self.inline_all(&others, &join.schema, &in_order(&looked_up))?;
            *relation = extended;
            if join.join_type == JoinType::Left {
                return Ok(Some(in_order(&only_where(others, looked_up)?)));
            }
            relation.conditions.push(is_found);
            relation.conditions.extend(others);
            return Ok(Some(in_order(&looked_up)));
        }
        Ok(None)
    }

    /// Whether a row has a partner in `batch`, and each column of that, unless a key has several.
    fn lookups(
        &self,
        equalities: Vec<Expr>,
        batch: &RecordBatch,
        relation: &Relation,
    ) -> Fit<Option<(Expr, Vec<Expr>)>> {
        let fields = batch.schema_ref().fields().iter().enumerate();
        let fields: Vec<_> = fields.map(|(place, field)| (**field).clone().with_name(slot_name(place))).collect();
        let own = DFSchema::try_from(Schema::new(fields))?;
        let both = relation.tables.iter().try_fold(own.clone(), |all, table| all.join(&table.schema))?;
        let (mut foreign, mut keys) = (Vec::new(), Vec::new());
        for equality in equalities {
            let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = dialect::coerce(equality, &both)?
            else {
                return Ok(None);
            };
            let used =
                columns_of(&right).into_iter().map(|column| Ok(batch.column(own.index_of_column(column)?).clone()));
            let used = used.collect::<crate::Result<_>>()?;
            keys.push(self.compiler.compile(&right, &own, Vec::new())?.run(used, batch.num_rows())?);
            foreign.push(*left);
        }
        let Some(index) = LookupIndex::new(&keys)? else { return Ok(None) };
        if keys.iter().any(|key| key.data_type().is_null()) {
            return Ok(None);
        }
        let index = Arc::new(index);
        let lookup = |values: ArrayRef| index.call(values, foreign.clone());
        let is_found = lookup(Arc::new(BooleanArray::from(vec![true; batch.num_rows()])));
        Ok(Some((is_found, batch.columns().iter().cloned().map(lookup).collect())))
    }
}
