//! Whole queries: `WITH`, set operations, `VALUES` and `LIMIT`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use ciss::datafusion::sql::sqlparser::ast::{
    Cte, Expr, LimitClause, OrderByExpr, OrderByKind, Query, SetExpr, SetOperator, SetQuantifier, Values,
};

use super::casts::common_type;
use super::order::Order;
use super::scope::{Column, Frame, column_at};
use super::{Relation, Row, Rows, Scalar, Scope, folded, unsupported, values_at};
use crate::failure::{Failure, Result, State};
use crate::values::{Base, Type};

/// A clause of `WITH`.
pub(super) struct NamedQuery {
    name: String,
    relation: Relation,
    /// That of the scope in which it was bound, and in whose frame it runs.
    level: usize,
    dependence: Dependence,
}

/// What the rows of a clause of `WITH` vary with.
#[derive(Clone, Copy)]
enum Dependence {
    Nothing,
    OuterQuery,
    /// It stands for the rows that a recursive query found last.
    Recursion,
}

fn without_repeats(mut rows: Vec<Row>, seen: &mut BTreeSet<Row>) -> Vec<Row> {
    rows.retain(|row| seen.insert(row.clone()));
    rows
}

impl Scope<'_> {
    pub fn query(&self, query: &Query) -> Result<Relation> {
        let named_before = self.binder.named_queries.borrow().len();
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            let may_recur = query.with.as_ref().is_some_and(|with| with.recursive);
            let uses_before = self.outside_uses();
            let relation = self.cached(|| self.binder.deeper(|| self.with_clause(cte, may_recur)))?;
            let dependence =
                if self.outside_uses() == uses_before { Dependence::Nothing } else { Dependence::OuterQuery };
            let named = NamedQuery { name: folded(&cte.alias.name), relation, level: self.level(), dependence };
            self.binder.named_queries.borrow_mut().push(named);
        }
        let order_by = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(items)) => &items[..],
            Some(OrderByKind::All(_)) => return Err(unsupported("ORDER BY ALL")),
            None => &[],
        };
        let relation = match &*query.body {
            SetExpr::Select(select) => self.binder.deeper(|| self.select(select, order_by))?,
            body => self.sorted(self.body(body)?, order_by)?,
        };
        self.binder.named_queries.borrow_mut().truncate(named_before);
        self.limited(relation, query)
    }

    pub fn named_query(&self, name: &str) -> Option<Relation> {
        let named_queries = self.binder.named_queries.borrow();
        let named = named_queries.iter().rfind(|named| named.name == name)?;
        match named.dependence {
            Dependence::Nothing => {}
            Dependence::OuterQuery => self.binder.correlated_names.update(|count| count + 1),
            Dependence::Recursion => self.binder.recursions.update(|count| count + 1),
        }
        let levels_out = self.level() - named.level;
        let Relation { columns, rows } = named.relation.clone();
        Some(Relation { columns, rows: Rc::new(move |frame| rows(frame.further_out(levels_out))) })
    }

    fn with_clause(&self, cte: &Cte, may_recur: bool) -> Result<Relation> {
        let plain = || Ok(self.query(&cte.query)?.aliased(None, Some(&cte.alias)));
        let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } = &*cte.query.body else {
            return plain();
        };
        if !may_recur || cte.query.with.is_some() {
            return plain();
        }
        let first = self.body(left)?.aliased(None, Some(&cte.alias));
        let kinds: Vec<Type> = first.columns.iter().map(|column| column.kind.or_text()).collect();
        let first = self.converted(first, &kinds)?;
        let latest: Rc<RefCell<Rows>> = Rc::default();
        let found = latest.clone();
        let relation = Relation { columns: first.columns.clone(), rows: Rc::new(move |_| Ok(found.borrow().clone())) };
        let recursions_before = self.binder.recursions.get();
        self.binder.named_queries.borrow_mut().push(NamedQuery {
            name: folded(&cte.alias.name),
            relation,
            level: self.level(),
            dependence: Dependence::Recursion,
        });
        let next = self.body(right)?;
        self.binder.named_queries.borrow_mut().pop();
        if self.binder.recursions.replace(recursions_before) == recursions_before {
            return plain();
        }
        let next = self.converted(next, &kinds)?;
        let keeps_repeats = *set_quantifier == SetQuantifier::All;
        Ok(Relation::new(first.columns, move |frame| {
            let mut all = Vec::new();
            let mut seen = BTreeSet::new();
            let mut found = (first.rows)(frame)?.to_vec();
            loop {
                found = if keeps_repeats { found } else { without_repeats(found, &mut seen) };
                if found.is_empty() {
                    return Ok(all);
                }
                all.extend(found.iter().cloned());
                frame.catalog.allow(all.len())?;
                latest.replace(Rc::new(found));
                found = (next.rows)(frame)?.to_vec();
            }
        }))
    }

    fn body(&self, body: &SetExpr) -> Result<Relation> {
        self.binder.deeper(|| match body {
            SetExpr::Select(select) => self.select(select, &[]),
            SetExpr::Query(query) => self.query(query),
            SetExpr::Values(values) => self.values(values),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                self.set_operation([self.body(left)?, self.body(right)?], *op, *set_quantifier == SetQuantifier::All)
            }
            SetExpr::Table(_) => Err(unsupported(body)),
            _ => Err(Failure::read_only()),
        })
    }

    fn values(&self, values: &Values) -> Result<Relation> {
        let rows = values.rows.iter().map(|row| self.expressions(&row.content)).collect::<Result<Vec<_>>>()?;
        let width = rows.first().map_or(0, Vec::len);
        if rows.iter().any(|row| row.len() != width) {
            return Err(State::Syntax.because("the rows of VALUES must be of one length"));
        }
        let unify = |place: usize| self.unify(rows.iter().map(|row| row[place].clone()).collect());
        let (cells, kinds): (Vec<Vec<Scalar>>, Vec<Type>) = (0..width).map(unify).collect::<Result<_>>()?;
        let columns = (1..).zip(kinds).map(|(number, kind)| Column::new(format!("column{number}"), kind)).collect();
        Ok(Relation::new(columns, move |frame| {
            (0..rows.len()).map(|row| values_at(cells.iter().map(|column| &column[row]), frame)).collect()
        }))
    }

    fn converted(&self, relation: Relation, kinds: &[Type]) -> Result<Relation> {
        if relation.columns.len() != kinds.len() {
            return Err(State::Syntax.because("the queries of a set operation must have as many columns as each other"));
        }
        let convert = |(place, (column, &kind)): (usize, (&Column, &Type))| {
            (Column { kind, ..column.clone() }, self.coerce(column_at(place, column.kind), kind))
        };
        let (columns, values): (_, Vec<Scalar>) = relation.columns.iter().zip(kinds).enumerate().map(convert).unzip();
        Ok(Relation::new(columns, move |frame| {
            (relation.rows)(frame)?.iter().map(|row| values_at(&values, &frame.with(row))).collect()
        }))
    }

    fn set_operation(
        &self,
        [left, right]: [Relation; 2],
        operator: SetOperator,
        keeps_repeats: bool,
    ) -> Result<Relation> {
        if keeps_repeats && operator != SetOperator::Union {
            return Err(unsupported(format!("{operator} ALL")));
        }
        let pairs = left.columns.iter().zip(&right.columns);
        let kinds = pairs.map(|(left, right)| common_type(left.kind, right.kind)).collect::<Result<Vec<_>>>()?;
        let (left, right) = (self.converted(left, &kinds)?, self.converted(right, &kinds)?);
        Ok(Relation::new(left.columns, move |frame| {
            let mut rows = (left.rows)(frame)?.to_vec();
            let others = (right.rows)(frame)?;
            if operator == SetOperator::Union {
                rows.extend(others.iter().cloned());
                frame.catalog.allow(rows.len())?;
            } else {
                let others: BTreeSet<&Row> = others.iter().collect();
                rows.retain(|row| others.contains(row) == (operator == SetOperator::Intersect));
            }
            Ok(if keeps_repeats { rows } else { without_repeats(rows, &mut BTreeSet::new()) })
        }))
    }

    fn sorted(&self, relation: Relation, order_by: &[OrderByExpr]) -> Result<Relation> {
        let output = |(place, column): (usize, &Column)| (column.name.clone(), column_at(place, column.kind));
        let outputs: Vec<_> = relation.columns.iter().enumerate().map(output).collect();
        let order =
            Order::new(order_by, |item| self.with(&relation.columns).output_or_expression(&item.expr, &outputs))?;
        Ok(Relation::new(relation.columns, move |frame| {
            Ok(order.sort((relation.rows)(frame)?.iter(), frame)?.into_iter().map(|(_, row)| row.clone()).collect())
        }))
    }

    fn limited(&self, relation: Relation, query: &Query) -> Result<Relation> {
        let (limit, offset) = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(other) => return Err(unsupported(other)),
            None if query.fetch.is_none() => return Ok(relation),
            None => (None, None),
        };
        let bind_count = |expr: &Expr| self.expression(expr).map(|count| self.coerce(count, Base::Int8));
        let fetch = query.fetch.as_ref().map(|fetch| match &fetch.quantity {
            Some(quantity) => bind_count(quantity),
            None => Ok(Scalar::constant(Base::Int8, 1.into())),
        });
        let limit = limit.map(bind_count).or(fetch).transpose()?;
        let offset = offset.map(bind_count).transpose()?;
        Ok(Relation::new(relation.columns, move |frame| {
            let rows = (relation.rows)(frame)?;
            let skipped = row_count(offset.as_ref(), frame)?.unwrap_or(0);
            let most = row_count(limit.as_ref(), frame)?.unwrap_or(usize::MAX);
            Ok(rows.iter().skip(skipped).take(most).cloned().collect())
        }))
    }
}

/// The value of a `LIMIT` or `OFFSET`, unless it is left out or NULL.
fn row_count(count: Option<&Scalar>, frame: &Frame<'_>) -> Result<Option<usize>> {
    let Some(count) = count else { return Ok(None) };
    let Some(count) = count.at(frame)?.int() else { return Ok(None) };
    usize::try_from(count).map(Some).map_err(|_| State::BadValue.because("LIMIT and OFFSET cannot be negative"))
}
