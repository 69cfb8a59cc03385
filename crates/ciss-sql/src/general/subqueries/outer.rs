//! Joining the answers of subqueries to the rows that ask for them.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result, ScalarValue};
use datafusion::functions::expr_fn::r#struct;
use datafusion::functions_aggregate::expr_fn::{count, max, min};
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison, SetQuantifier, in_subquery_tuple_values};
use datafusion::logical_expr::{
    Expr, ExprSchemable, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, binary_expr, in_subquery, lit, not, when,
};

use super::domain::{Domain, outer_columns, refuse};
use super::subquery_of;
use crate::dialect::{self, Meeting};
use crate::general::plans::{FreshNames, all_columns, filtered, join_on, or_zero, project};

/// The rows that subqueries are answered for.
pub(super) struct Outer<'a> {
    rows: LogicalPlan,
    /// The same, with the answers so far beside them.
    pub joined: LogicalPlan,
    /// Each subquery so far, and what replaced it. DISTINCT ON needs its keys to stay those of its ORDER BY.
    answers: Vec<(Expr, Expr)>,
    names: &'a FreshNames,
}

impl<'a> Outer<'a> {
    pub fn new(rows: LogicalPlan, names: &'a FreshNames) -> Self {
        Self { joined: rows.clone(), rows, answers: Vec::new(), names }
    }

    pub fn rewrite(&mut self, expr: Expr) -> Result<Transformed<Expr>> {
        expr.transform_up(|node| self.replace(node))
    }

    /// Replaces one node, if it is a subquery, by an expression of the columns that are joined for it.
    pub fn replace(&mut self, node: Expr) -> Result<Transformed<Expr>> {
        let Some(subquery) = subquery_of(&node) else { return Ok(Transformed::no(node)) };
        if let Some((_, answer)) = self.answers.iter().find(|(asked, _)| *asked == node) {
            return Ok(Transformed::yes(answer.clone()));
        }
        let negated_if = |negated: bool, condition: Expr| if negated { not(condition) } else { condition };
        let answer = match &node {
            Expr::Exists(Exists { negated, .. }) => negated_if(*negated, self.exists(subquery)?),
            Expr::InSubquery(InSubquery { expr, negated, .. }) => negated_if(*negated, self.is_in(expr, subquery)?),
            Expr::SetComparison(SetComparison { expr, op, quantifier, .. }) => match (quantifier, op.negate()) {
                (SetQuantifier::Any, _) => self.any(expr, *op, subquery)?,
                (SetQuantifier::All, Some(opposite)) => not(self.any(expr, opposite, subquery)?),
                (SetQuantifier::All, None) => return refuse("is compared by an operator that has no opposite"),
            },
            _ if outer_columns(subquery).is_empty() => return Ok(Transformed::no(node)),
            _ => self.only_value(subquery)?,
        };
        self.answers.push((node, answer.clone()));
        Ok(Transformed::yes(answer))
    }

    fn only_value(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        let value = all_columns(subquery).remove(0);
        let [rows, value] = self.summarize(subquery, [count(lit(1)), max(value)])?;
        when(dialect::at_most_one(rows), value).end()
    }

    fn exists(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        let [rows] = self.summarize(subquery, [count(lit(1))])?;
        Ok(or_zero(rows).gt(lit(0i64)))
    }

    /// Each value that is compared with the subquery, and its column there, in types that go together.
    fn pairs(&self, value: &Expr, subquery: &LogicalPlan) -> Result<Vec<(Expr, Expr)>> {
        let unified = |(mut value, mut item): (Expr, Expr)| {
            let types = [value.get_type(self.joined.schema())?, item.get_type(subquery.schema())?];
            dialect::unify_typed(Meeting::Ordered, vec![&mut value, &mut item], &types)?;
            Ok((value, item))
        };
        compared_values(value, subquery)?.into_iter().zip(all_columns(subquery)).map(unified).collect()
    }

    /// `value IN (subquery)`, which is NULL where no row matches but a NULL might.
    fn is_in(&mut self, value: &Expr, subquery: &LogicalPlan) -> Result<Expr> {
        let pairs = self.pairs(value, subquery)?;
        if outer_columns(subquery).is_empty() {
            return self.is_in_fixed_rows(pairs, subquery);
        }
        let equal = |(value, item): &(Expr, Expr)| Ok(self.seen_from_inside(value)?.eq(item.clone()));
        let equalities: Vec<Expr> = pairs.iter().map(equal).collect::<Result<_>>()?;
        let has_match = self.exists(&filtered(subquery.clone(), equalities.clone())?)?;
        let is_unknown = match &pairs[..] {
            [(value, item)] => {
                let counts = self.summarize(subquery, [count(lit(1)), count(item.clone())])?;
                meets_null(value, counts)
            }
            _ => self.exists(&filtered(subquery.clone(), equalities.into_iter().map(Expr::is_not_false).collect())?)?,
        };
        three_valued(has_match, is_unknown)
    }

    /// The same for a subquery that uses no outer column. In a select list, DataFusion makes one hash join of that.
    fn is_in_fixed_rows(&mut self, pairs: Vec<(Expr, Expr)>, subquery: &LogicalPlan) -> Result<Expr> {
        let (mut values, items): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let value = if values.len() == 1 { values.remove(0) } else { r#struct(values) };
        let items = items.into_iter().map(|item| item.alias(self.names.fresh().name)).collect();
        let items = LogicalPlanBuilder::from(project(subquery.clone(), items)?).alias(self.names.fresh().name)?;
        let answer = self.names.fresh();
        let mut columns = all_columns(&self.joined);
        columns.push(in_subquery(value, items.build()?.into()).alias(&answer.name));
        self.joined = project(self.joined.clone(), columns)?;
        Ok(Expr::Column(answer))
    }

    /// `value operator ANY (subquery)`. Apart from equality, it holds for some item if it does for the least or greatest.
    fn any(&mut self, value: &Expr, operator: Operator, subquery: &LogicalPlan) -> Result<Expr> {
        if operator == Operator::Eq {
            return self.is_in(value, subquery);
        }
        let (value, item) = self.pairs(value, subquery)?.remove(0);
        let aggregates = [count(lit(1)), count(item.clone()), min(item.clone()), max(item)];
        let [rows, items, least, greatest] = self.summarize(subquery, aggregates)?;
        let holds_for = |item| binary_expr(value.clone(), operator, item);
        three_valued(holds_for(least).or(holds_for(greatest)), meets_null(&value, [rows, items]))
    }

    fn seen_from_inside(&self, value: &Expr) -> Result<Expr> {
        let seen = value.clone().transform_up(|node| match node {
            Expr::Column(column) => {
                let field = self.joined.schema().qualified_field_from_column(&column)?.1.clone();
                Ok(Transformed::yes(Expr::OuterReferenceColumn(field, column)))
            }
            other => Ok(Transformed::no(other)),
        });
        Ok(seen?.data)
    }

    /// Joins aggregates of the subquery's rows, and gives their columns. Where it has no rows, those may be NULL.
    fn summarize<const N: usize>(&mut self, subquery: &LogicalPlan, aggregates: [Expr; N]) -> Result<[Expr; N]> {
        // An answer that was joined earlier can be an operand of IN.
        let needs_answers =
            |column: &Column| !self.rows.schema().has_column(column) && self.joined.schema().has_column(column);
        let rows = if outer_columns(subquery).iter().any(needs_answers) { &self.joined } else { &self.rows };
        let domain = Domain::of(subquery, rows, self.names)?;
        let dependent = domain.push_into(subquery)?;
        let names = [(); N].map(|()| self.names.fresh());
        let aggregates = aggregates.into_iter().zip(&names).map(|(aggregate, name)| aggregate.alias(&name.name));
        let keys = dependent.keys.iter().cloned().map(Expr::Column);
        let summary = LogicalPlanBuilder::from(dependent.plan).aggregate(keys, aggregates)?.build()?;
        self.joined = join_on(self.joined.clone(), summary, JoinType::Left, domain.matches(&dependent.keys))?;
        Ok(names.map(Expr::Column))
    }
}

/// The items of a tuple that stands before a subquery of several columns, or else the one value.
pub(super) fn compared_values(value: &Expr, subquery: &LogicalPlan) -> Result<Vec<Expr>> {
    Ok(in_subquery_tuple_values(value, subquery)?.map_or_else(|| vec![value.clone()], |items| items.into_owned()))
}

/// Whether comparing a value with a subquery's rows involves a NULL, given how many there are and how many are not NULL.
fn meets_null(value: &Expr, counts: [Expr; 2]) -> Expr {
    let [rows, items] = counts.map(or_zero);
    items.lt(rows.clone()).or(value.clone().is_null().and(rows.gt(lit(0i64))))
}

fn three_valued(has_match: Expr, is_unknown: Expr) -> Result<Expr> {
    when(has_match, lit(true)).when(is_unknown, lit(ScalarValue::Boolean(None))).otherwise(lit(false))
}
