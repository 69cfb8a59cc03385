//! What the syntax alone says of a parameter, in the places where binding needs a constant.

use std::ops::ControlFlow;

use arrow::datatypes::{DataType, TimeUnit};
use ciss_sql_generics::VisitMut;
use datafusion::sql::sqlparser::ast::{
    self, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, LimitClause, Query, Statement, TableFactor,
    VisitorMut, WindowFrameBound, WindowType,
};

use super::{Slots, Value, stand_in};
use crate::syntax::at::{AtClause, AtUnit};
use crate::syntax::tree::name_of;

/// What is known of a parameter before the statement is bound.
#[derive(Debug, Clone, Default)]
pub(crate) struct Hint {
    pub sample: Option<Sample>,
    /// Whether it is the operand of ANY or ALL.
    pub is_list: bool,
}

pub(crate) fn hints_of(statement: &mut Statement, slots: &Slots) -> Vec<Hint> {
    let mut finder = Finder { slots, hints: vec![Hint::default(); slots.len()] };
    let _ = statement.visit(&mut finder);
    finder.hints
}

/// How a parameter is spelled, if the expression is one.
pub(super) fn spelling_of(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Nested(inner) => spelling_of(inner),
        Expr::Value(literal) if let ast::Value::Placeholder(spelling) = &literal.value => Some(spelling),
        _ => None,
    }
}

/// A parameter's type, and a value that its place accepts.
#[derive(Debug, Clone)]
pub(crate) struct Sample {
    pub kind: DataType,
    pub value: Value,
}

fn any(kind: DataType) -> Sample {
    Sample { value: stand_in(&kind), kind }
}

fn words(sample: &str) -> Sample {
    Sample { kind: DataType::Utf8, value: sample.into() }
}

fn timestamp() -> Sample {
    any(DataType::Timestamp(TimeUnit::Microsecond, None))
}

/// A sample of a function's argument.
fn argument_of(function: &str, place: usize) -> Option<Sample> {
    Some(match (function, place) {
        ("date_trunc" | "datetrunc" | "date_part" | "datepart" | "date_diff" | "datediff", 0) => words("day"),
        ("date_trunc" | "datetrunc", 1) => timestamp(),
        ("strftime" | "strptime", 1) => words("%Y-%m-%d"),
        ("timezone", 0) | ("time_bucket", 2) => words("UTC"),
        ("time_bucket", 0) => any(DataType::Interval(arrow::datatypes::IntervalUnit::MonthDayNano)),
        ("round" | "trunc" | "lag" | "lead" | "nth_value", 1) | ("ntile", 0) => any(DataType::Int64),
        _ if function.contains("quantile") || function.contains("percentile") => {
            Sample { kind: DataType::Decimal128(38, 6), value: Value::Number("0.5".into()) }
        }
        _ => return None,
    })
}

struct Finder<'a> {
    slots: &'a Slots,
    hints: Vec<Hint>,
}

impl Finder<'_> {
    fn hint_of(&mut self, expr: &Expr) -> Option<&mut Hint> {
        self.hints.get_mut(self.slots.place_of(spelling_of(expr)?)?)
    }

    fn note(&mut self, expr: &Expr, sample: Sample) {
        if let Some(hint) = self.hint_of(expr) {
            hint.sample.get_or_insert(sample);
        }
    }

    fn note_counts<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        for expr in exprs {
            self.note(expr, any(DataType::Int64));
        }
    }

    fn note_call(&mut self, function: &Function) {
        if let Some(WindowType::WindowSpec(window)) = &function.over
            && let Some(frame) = &window.window_frame
        {
            for bound in frame.end_bound.iter().chain([&frame.start_bound]) {
                if let WindowFrameBound::Preceding(count) | WindowFrameBound::Following(count) = bound {
                    self.note_counts(count.as_deref());
                }
            }
        }
        let (Some(name), FunctionArguments::List(list)) = (name_of(function), &function.args) else { return };
        let name = name.to_lowercase();
        for (place, argument) in list.args.iter().enumerate() {
            if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument
                && let Some(sample) = argument_of(&name, place)
            {
                self.note(expr, sample);
            }
        }
    }
}

impl VisitorMut for Finder<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                self.note_counts(limit.iter().chain(offset.iter().map(|offset| &offset.value)));
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => self.note_counts([offset, limit]),
            None => {}
        }
        self.note_counts(query.fetch.iter().flat_map(|fetch| &fetch.quantity));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { args: Some(arguments), .. } = table
            && let Some(AtClause { unit, value }) = AtClause::of(&arguments.args)
        {
            let sample = match unit {
                AtUnit::Version => any(DataType::Int64),
                AtUnit::Tag => words(""),
                AtUnit::Timestamp => any(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))),
            };
            self.note(&value, sample);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        match &*expr {
            Expr::AnyOp { right, .. } | Expr::AllOp { right, .. } => {
                if let Some(hint) = self.hint_of(right) {
                    hint.is_list = true;
                }
            }
            Expr::Like { pattern, escape_char, .. } | Expr::ILike { pattern, escape_char, .. } => {
                self.note(pattern, words(""));
                if let Some(escape) = escape_char {
                    self.note(escape, words("\\"));
                }
            }
            Expr::Interval(interval) if interval.leading_field.is_some() => self.note_counts([&*interval.value]),
            Expr::Interval(interval) => self.note(&interval.value, words("1 day")),
            Expr::AtTimeZone { time_zone, .. } => self.note(time_zone, words("UTC")),
            Expr::Extract { expr, .. } => self.note(expr, timestamp()),
            Expr::Function(function) => self.note_call(function),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
