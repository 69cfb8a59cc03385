//! Joins, from left to right, with each condition tested as soon as its columns are there.

use std::collections::BTreeMap;

use ciss::datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Join, JoinConstraint, JoinOperator, ObjectName, TableFactor, TableWithJoins,
};

use super::from::is_lateral;
use super::scope::{Column, Frame, column_at};
use super::{Origin, Relation, Row, Scalar, Scope, split_name, unsupported};
use crate::failure::{Result, State};
use crate::values::Value;

pub(super) struct Joined {
    pub columns: Vec<Column>,
    steps: Vec<Step>,
    /// The place of the first column after the last comma of `FROM`.
    item_start: usize,
}

/// One more relation beside the rows so far.
struct Step {
    relation: Relation,
    /// The place of its first column.
    start: usize,
    /// Whether its rows depend on the row so far.
    is_correlated: bool,
    keeps_left: bool,
    keeps_right: bool,
    /// What a pair must meet.
    conditions: Vec<Scalar>,
    key: Option<JoinKey>,
    /// What the joined rows must meet.
    filters: Vec<Scalar>,
}

/// Two columns that a condition has equal, each by its place on its own side.
#[derive(Clone, Copy)]
struct JoinKey {
    left: usize,
    right: usize,
}

/// One of the conditions that `AND` joins.
struct Conjunct {
    test: Scalar,
    /// One past the last column that it uses.
    reach: usize,
    equal_columns: Option<[usize; 2]>,
}

fn all_hold(conditions: &[Scalar], frame: &Frame<'_>) -> Result<bool> {
    for condition in conditions {
        if !condition.at(frame)?.is_true() {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Step {
    fn require(&mut self, conjunct: Conjunct) {
        if self.key.is_none()
            && !self.is_correlated
            && let Some([a, b]) = conjunct.equal_columns
        {
            let (left, right) = (a.min(b), a.max(b));
            if left < self.start && right >= self.start {
                self.key = Some(JoinKey { left, right: right - self.start });
            }
        }
        self.conditions.push(conjunct.test);
    }

    fn join(&self, lefts: &[Row], outer: &Frame<'_>) -> Result<Vec<Row>> {
        let is_needed = !self.is_correlated && (self.keeps_right || !lefts.is_empty());
        let shared = if is_needed { (self.relation.rows)(&outer.with(&[]))? } else { Default::default() };
        let mut places_by_key: BTreeMap<Option<&Value>, Vec<usize>> = BTreeMap::new();
        for (place, right) in shared.iter().enumerate() {
            places_by_key.entry(self.key.map(|key| &right[key.right])).or_default().push(place);
        }
        let mut is_matched = vec![false; shared.len()];
        let mut rows = Vec::new();
        let nulls = |count| vec![Value::Null; count];
        for left in lefts {
            let rights = if self.is_correlated { (self.relation.rows)(&outer.with(left))? } else { shared.clone() };
            let every_place: Vec<usize> = if self.is_correlated { (0..rights.len()).collect() } else { Vec::new() };
            let places = places_by_key.get(&self.key.map(|key| &left[key.left])).unwrap_or(&every_place);
            let rows_before = rows.len();
            for &place in places {
                if all_hold(&self.conditions, &Frame { right: &rights[place], ..outer.with(left) })? {
                    rows.push([&left[..], &rights[place]].concat());
                    if !self.is_correlated {
                        is_matched[place] = true;
                    }
                }
            }
            if self.keeps_left && rows.len() == rows_before {
                rows.push([left.clone(), nulls(self.relation.columns.len())].concat());
            }
            outer.catalog.allow(rows.len())?;
        }
        if self.keeps_right {
            let unmatched = shared.iter().zip(is_matched).filter(|(_, is_matched)| !is_matched);
            rows.extend(unmatched.map(|(right, _)| [nulls(self.start), right.clone()].concat()));
        }
        let passing =
            |row: Row| all_hold(&self.filters, &outer.with(&row)).map(|holds| holds.then_some(row)).transpose();
        rows.into_iter().filter_map(passing).collect()
    }
}

impl Joined {
    /// Adds the conditions of `WHERE`.
    pub fn filter(&mut self, condition: &Expr, outer: &Scope<'_>) -> Result<()> {
        let first_allowed = self.steps.iter().rposition(|step| step.keeps_right).unwrap_or(0);
        for conjunct in outer.with(&self.columns).conjuncts(condition)? {
            let ready = self.steps.iter().rposition(|step| step.start < conjunct.reach).unwrap_or(0);
            match &mut self.steps[ready.max(first_allowed)] {
                step if step.keeps_left || step.keeps_right => step.filters.push(conjunct.test),
                step => step.require(conjunct),
            }
        }
        Ok(())
    }

    pub fn rows(&self, outer: &Frame<'_>) -> Result<Vec<Row>> {
        self.steps.iter().try_fold(vec![Row::new()], |rows, step| step.join(&rows, outer))
    }

    pub fn into_relation(self) -> Relation {
        Relation::new(self.columns.clone(), move |frame| self.rows(frame))
    }

    fn step(&mut self, relation: Relation, is_correlated: bool) -> Step {
        let start = self.columns.len();
        self.columns.extend(relation.columns.iter().cloned());
        self.rank_for_star(start, &[]);
        Step {
            relation,
            start,
            is_correlated,
            keeps_left: false,
            keeps_right: false,
            conditions: Vec::new(),
            key: None,
            filters: Vec::new(),
        }
    }

    /// Numbers the columns from `start` on for `*`: those at the `leading` places, and then the others as they were.
    fn rank_for_star(&mut self, start: usize, leading: &[usize]) {
        let lead = |place: usize| leading.iter().position(|&other| other == place).unwrap_or(leading.len());
        let mut places: Vec<usize> = (start..self.columns.len()).collect();
        places.sort_by_key(|&place| (lead(place), self.columns[place].star_rank));
        for (rank, place) in (start..).zip(places) {
            self.columns[place].star_rank = rank;
        }
    }

    fn step_for(&mut self, factor: &TableFactor, outer: &Scope<'_>) -> Result<Step> {
        let scope = outer.with(if is_lateral(factor) { &self.columns } else { &[] });
        let relation = scope.table(factor)?;
        let is_correlated = scope.uses.get() > 0;
        Ok(self.step(relation, is_correlated))
    }

    fn add_join(&mut self, join: &Join, outer: &Scope<'_>) -> Result<()> {
        let (constraint, keeps_left, keeps_right) = match &join.join_operator {
            JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => (on, false, false),
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (on, true, false),
            JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (on, false, true),
            JoinOperator::FullOuter(on) => (on, true, true),
            _ => return Err(unsupported(join)),
        };
        let mut step = Step { keeps_left, keeps_right, ..self.step_for(&join.relation, outer)? };
        let conjuncts = match constraint {
            JoinConstraint::On(condition) => outer.with(&self.columns).conjuncts(condition)?,
            JoinConstraint::Using(names) if !keeps_right => self.using(names, step.start, outer)?,
            JoinConstraint::None => Vec::new(),
            _ => return Err(unsupported(join)),
        };
        for conjunct in conjuncts {
            step.require(conjunct);
        }
        self.steps.push(step);
        Ok(())
    }

    fn using(&mut self, names: &[ObjectName], start: usize, outer: &Scope<'_>) -> Result<Vec<Conjunct>> {
        let mut conjuncts = Vec::new();
        let mut shared = Vec::new();
        for name in names {
            let places = self.places_on_both_sides(&split_name(name).1, start)?;
            let [left, right] = places.map(|place| column_at(place, self.columns[place].kind));
            conjuncts.push(outer.equality(left, right)?);
            shared.push(places[0]);
            self.columns[places[1]].is_hidden = true;
        }
        self.rank_for_star(self.item_start, &shared);
        Ok(conjuncts)
    }

    fn places_on_both_sides(&self, name: &str, start: usize) -> Result<[usize; 2]> {
        let place_in = |mut places: std::ops::Range<usize>| {
            let found = places.find(|&place| self.columns[place].name == name && !self.columns[place].is_hidden);
            found.ok_or_else(|| State::NoColumn.because(format!("column {name:?} of USING is not on both sides")))
        };
        Ok([place_in(self.item_start..start)?, place_in(start..self.columns.len())?])
    }
}

impl Scope<'_> {
    pub fn joined(&self, tables: &[TableWithJoins]) -> Result<Joined> {
        let mut joined = Joined { columns: Vec::new(), steps: Vec::new(), item_start: 0 };
        if tables.is_empty() {
            let step = joined.step(Relation::new(Vec::new(), |_| Ok(vec![Row::new()])), false);
            joined.steps.push(step);
        }
        for table in tables {
            // A right join after a comma must not see the tables before that.
            let keeps_right = |join: &Join| {
                matches!(
                    join.join_operator,
                    JoinOperator::Right(_) | JoinOperator::RightOuter(_) | JoinOperator::FullOuter(_)
                )
            };
            let stands_apart = !joined.steps.is_empty() && table.joins.iter().any(keeps_right);
            let nested =
                stands_apart.then(|| TableFactor::NestedJoin { table_with_joins: table.clone().into(), alias: None });
            joined.item_start = joined.columns.len();
            let step = joined.step_for(nested.as_ref().unwrap_or(&table.relation), self)?;
            joined.steps.push(step);
            if !stands_apart {
                for join in &table.joins {
                    joined.add_join(join, self)?;
                }
            }
        }
        Ok(joined)
    }

    fn conjuncts(&self, condition: &Expr) -> Result<Vec<Conjunct>> {
        let mut conjuncts = Vec::new();
        let mut waiting = vec![condition];
        while let Some(expr) = waiting.pop() {
            self.reach.set(0);
            match expr {
                Expr::BinaryOp { left, op: BinaryOperator::And, right } => waiting.extend([&**right, left]),
                Expr::Nested(inner) => waiting.push(inner),
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                    conjuncts.push(self.equality(self.expression(left)?, self.expression(right)?)?);
                }
                _ => conjuncts.push(Conjunct {
                    test: self.condition(expr)?,
                    reach: self.reach.get(),
                    equal_columns: None,
                }),
            }
        }
        self.expect_no_extras("WHERE and ON")?;
        Ok(conjuncts)
    }

    fn equality(&self, left: Scalar, right: Scalar) -> Result<Conjunct> {
        let [left, right] = self.comparable(left, right)?;
        let equal_columns = match (left.origin, right.origin) {
            (Origin::Column(left), Origin::Column(right)) => Some([left, right]),
            _ => None,
        };
        Ok(Conjunct { test: self.operator(left, &BinaryOperator::Eq, right)?, reach: self.reach.get(), equal_columns })
    }
}
