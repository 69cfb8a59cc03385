//! One `SELECT`: its groups, windows, sets, order and list.

use std::collections::{BTreeMap, BTreeSet};

use ciss::datafusion::sql::sqlparser::ast::{
    self, AccessExpr, Distinct, Expr, GroupByExpr, OrderByExpr, Select, SelectItem, SelectItemQualifiedWildcardKind,
    SetExpr,
};

use super::expressions::{trim_function, type_named};
use super::joins::Joined;
use super::order::Order;
use super::scope::{Column, Extra, Frame, column_at};
use super::{Relation, Row, Scalar, Scope, folded, passes, split_name, unsupported, values_at};
use crate::failure::{Failure, Result, State};
use crate::values::Value;

/// A column of the result.
pub(super) type Output = (String, Scalar);

struct Selection {
    from: Joined,
    /// `None` if the rows are not grouped.
    group_keys: Option<Vec<Scalar>>,
    extras: Vec<Extra>,
    having: Option<Scalar>,
    order: Order,
    distinct_keys: Option<Vec<Scalar>>,
    outputs: Vec<Scalar>,
}

impl Scope<'_> {
    pub fn select(&self, select: &Select, order_by: &[OrderByExpr]) -> Result<Relation> {
        if select.into.is_some() {
            return Err(Failure::read_only());
        }
        let mut from = self.joined(&select.from)?;
        if let Some(condition) = &select.selection {
            from.filter(condition, self)?;
        }
        let scope = self.with(&from.columns);
        let outputs = select.projection.iter().map(|item| scope.outputs(item)).collect::<Result<Vec<_>>>()?.concat();
        let GroupByExpr::Expressions(keys, _) = &select.group_by else { return Err(unsupported("GROUP BY ALL")) };
        let group_key = |key| match key {
            &Expr::Identifier(_) => scope.expression(key).or_else(|_| scope.output_or_expression(key, &outputs)),
            _ => scope.output_or_expression(key, &outputs),
        };
        let keys = keys.iter().map(group_key).collect::<Result<Vec<_>>>()?;
        let having = select.having.as_ref().map(|condition| scope.condition(condition)).transpose()?;
        let order = Order::new(order_by, |item| scope.output_or_expression(&item.expr, &outputs))?;
        let distinct_keys = match &select.distinct {
            Some(Distinct::Distinct) => Some(outputs.iter().map(|(_, value)| value.clone()).collect()),
            Some(Distinct::On(keys)) => {
                Some(keys.iter().map(|key| scope.output_or_expression(key, &outputs)).collect::<Result<_>>()?)
            }
            _ => None,
        };
        let extras = scope.extras.take();
        let has_aggregates = extras.iter().any(|extra| matches!(extra, Extra::Aggregate(_)));
        let group_keys = (has_aggregates || having.is_some() || !keys.is_empty()).then_some(keys);
        let (columns, outputs) =
            outputs.into_iter().map(|(name, value)| (Column::new(name, value.kind), value)).unzip();
        let selection = Selection { from, group_keys, extras, having, order, distinct_keys, outputs };
        Ok(Relation::new(columns, move |frame| selection.rows(frame)))
    }

    fn outputs(&self, item: &SelectItem) -> Result<Vec<Output>> {
        let output = |(place, column): (usize, &Column)| (column.name.clone(), column_at(place, column.kind));
        let columns = self.columns.iter().enumerate();
        match item {
            SelectItem::UnnamedExpr(expr) => {
                Ok(vec![(name_of(expr).unwrap_or("?column?".into()), self.expression(expr)?)])
            }
            SelectItem::ExprWithAlias { expr, alias } => Ok(vec![(folded(alias), self.expression(expr)?)]),
            SelectItem::Wildcard(_) => {
                let mut shown: Vec<_> = columns.filter(|(_, column)| !column.is_hidden).collect();
                shown.sort_by_key(|(_, column)| column.star_rank);
                Ok(shown.into_iter().map(output).collect())
            }
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                let table = Some(split_name(name).1);
                let outputs: Vec<_> = columns.filter(|(_, column)| column.table == table).map(output).collect();
                if outputs.is_empty() {
                    return Err(State::NoTable.because(format!("FROM has no table {name}")));
                }
                Ok(outputs)
            }
            _ => Err(unsupported(item)),
        }
    }

    /// The column of the result with this name or number, or else the expression.
    pub fn output_or_expression(&self, expr: &Expr, outputs: &[Output]) -> Result<Scalar> {
        let output = match expr {
            Expr::Identifier(name) => outputs.iter().find(|(known, _)| *known == folded(name)),
            Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) => {
                let output = digits.parse::<usize>().ok().and_then(|number| outputs.get(number.checked_sub(1)?));
                Some(output.ok_or_else(|| State::NoColumn.because(format!("the result has no column {digits}")))?)
            }
            _ => None,
        };
        output.map_or_else(|| self.expression(expr), |(_, value)| Ok(value.clone()))
    }
}

/// The name that Postgres gives a column without an alias.
fn name_of(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(name) => Some(folded(name)),
        Expr::CompoundIdentifier(parts) => parts.last().map(folded),
        Expr::CompoundFieldAccess { root, access_chain } => {
            let field = |step: &AccessExpr| if let AccessExpr::Dot(name) = step { name_of(name) } else { None };
            access_chain.iter().rev().find_map(field).or_else(|| name_of(root))
        }
        Expr::Function(function) => Some(split_name(&function.name).1),
        Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => name_of(inner),
        Expr::Cast { expr, data_type, .. } => {
            name_of(expr).or_else(|| Some(type_named(data_type).ok()?.base().facts().name.into()))
        }
        Expr::Case { else_result, .. } => else_result.as_deref().and_then(name_of).or(Some("case".into())),
        Expr::Position { .. } => Some("position".into()),
        Expr::Substring { shorthand, .. } => Some(if *shorthand { "substr" } else { "substring" }.into()),
        Expr::Trim { trim_where, .. } => Some(trim_function(trim_where.as_ref()).into()),
        Expr::Array(_) => Some("array".into()),
        Expr::Exists { .. } => Some("exists".into()),
        Expr::Subquery(query) => match &*query.body {
            SetExpr::Select(select) => match select.projection.first()? {
                SelectItem::UnnamedExpr(expr) => name_of(expr),
                SelectItem::ExprWithAlias { alias, .. } => Some(folded(alias)),
                _ => None,
            },
            _ => None,
        },
        _ => None,
    }
}

impl Selection {
    fn rows(&self, outer: &Frame<'_>) -> Result<Vec<Row>> {
        let mut rows = self.from.rows(outer)?;
        if let Some(keys) = &self.group_keys {
            rows = self.grouped(rows, keys, outer)?;
        }
        for row in &mut rows {
            row.resize(self.width(), Value::Null);
        }
        for (place, extra) in self.placed_extras() {
            if let Extra::Window(window) = extra {
                let values = window.over(&rows, outer)?;
                for (row, value) in rows.iter_mut().zip(values) {
                    row[place] = value;
                }
            }
        }
        let mut seen = BTreeSet::new();
        let mut result = Vec::new();
        for (_, row) in self.order.sort(self.expanded(rows, outer)?, outer)? {
            let frame = outer.with(&row);
            let key = self.distinct_keys.as_ref().map(|keys| values_at(keys, &frame)).transpose()?;
            if key.is_none_or(|key| seen.insert(key)) {
                result.push(values_at(&self.outputs, &frame)?);
            }
        }
        Ok(result)
    }

    fn width(&self) -> usize {
        self.from.columns.len() + self.extras.len()
    }

    fn placed_extras(&self) -> impl Iterator<Item = (usize, &Extra)> {
        (self.from.columns.len()..).zip(&self.extras)
    }

    /// The first row of each group that passes `HAVING`, with the group's aggregates.
    fn grouped(&self, rows: Vec<Row>, keys: &[Scalar], outer: &Frame<'_>) -> Result<Vec<Row>> {
        let mut groups: BTreeMap<Row, Vec<Row>> = BTreeMap::new();
        if keys.is_empty() {
            // Without keys there is one group, even of no rows.
            groups.insert(Row::new(), Vec::new());
        }
        for row in rows {
            groups.entry(values_at(keys, &outer.with(&row))?).or_default().push(row);
        }
        let mut passing = Vec::new();
        for group in groups.values() {
            let mut row = group.first().cloned().unwrap_or_default();
            row.resize(self.width(), Value::Null);
            for (place, extra) in self.placed_extras() {
                if let Extra::Aggregate(aggregate) = extra {
                    row[place] = aggregate.of(group, outer)?;
                }
            }
            if passes(self.having.as_ref(), &outer.with(&row))? {
                passing.push(row);
            }
        }
        Ok(passing)
    }

    /// Each row once for each item of its longest set. The sets go side by side.
    fn expanded(&self, rows: Vec<Row>, outer: &Frame<'_>) -> Result<Vec<Row>> {
        let sets = self.placed_extras().filter_map(|(place, extra)| match extra {
            Extra::Set(list) => Some((place, list)),
            _ => None,
        });
        let (places, sets): (Vec<usize>, Vec<&Scalar>) = sets.unzip();
        if sets.is_empty() {
            return Ok(rows);
        }
        let mut expanded = Vec::new();
        for mut row in rows {
            let lists = values_at(sets.iter().copied(), &outer.with(&row))?;
            for item in 0..lists.iter().map(|list| list.items().len()).max().unwrap_or(0) {
                for (&place, list) in places.iter().zip(&lists) {
                    row[place] = list.items().get(item).cloned().into();
                }
                expanded.push(row.clone());
            }
            outer.catalog.allow(expanded.len())?;
        }
        Ok(expanded)
    }
}
