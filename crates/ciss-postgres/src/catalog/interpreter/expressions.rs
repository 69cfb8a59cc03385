//! Binding expressions.

use ciss::datafusion::sql::sqlparser::ast::{
    self, AccessExpr, BinaryOperator, CaseWhen, DataType, Expr, Subscript, TrimWhereField, UnaryOperator,
};

use super::operators::{Pattern, negate};
use super::{Origin, Scalar, Scope, folded, unsupported, values_at};
use crate::failure::{Result, State};
use crate::values::{Base, Type, Value};

impl Scope<'_> {
    pub fn expression(&self, expr: &Expr) -> Result<Scalar> {
        self.binder.deeper(|| self.bind(expr))
    }

    pub fn expressions<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Scalar>> {
        exprs.into_iter().map(|expr| self.expression(expr)).collect()
    }

    pub fn condition(&self, expr: &Expr) -> Result<Scalar> {
        match self.expression(expr)? {
            scalar if matches!(scalar.kind, Type::Plain(Base::Bool | Base::Unknown)) => {
                Ok(self.coerce(scalar, Base::Bool))
            }
            Scalar { kind, .. } => Err(State::TypeMismatch.because(format!("a condition must be boolean, not {kind}"))),
        }
    }

    fn bind(&self, expr: &Expr) -> Result<Scalar> {
        let test = |operand: &Expr, holds: fn(Value) -> bool| {
            let operand = self.expression(operand)?;
            Ok(Scalar::new(Base::Bool, move |frame| Ok(holds(operand.at(frame)?).into())))
        };
        let operate = |left, operator, right| self.operator(self.expression(left)?, operator, self.expression(right)?);
        match expr {
            Expr::Identifier(name) => self.column_or_keyword(name),
            Expr::CompoundIdentifier(parts) => {
                let mut parts = parts.iter().rev().map(folded);
                let name = parts.next().unwrap_or_default();
                self.column_named(parts.next().as_deref(), &name)
            }
            Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            Expr::Value(literal) => self.literal(&literal.value),
            Expr::TypedString(typed) => {
                Ok(self.coerce(self.literal(&typed.value.value)?, type_named(&typed.data_type)?))
            }
            Expr::Cast { expr, data_type, .. } => Ok(self.coerce(self.expression(expr)?, type_named(data_type)?)),
            Expr::Nested(inner) | Expr::Collate { expr: inner, .. } => self.expression(inner),
            Expr::IsNull(operand) | Expr::IsUnknown(operand) => test(operand, |value| value.is_null()),
            Expr::IsNotNull(operand) | Expr::IsNotUnknown(operand) => test(operand, |value| !value.is_null()),
            Expr::IsTrue(operand) => test(operand, |value| value.is_true()),
            Expr::IsNotTrue(operand) => test(operand, |value| !value.is_true()),
            Expr::IsFalse(operand) => test(operand, |value| matches!(value, Value::Bool(false))),
            Expr::IsNotFalse(operand) => test(operand, |value| !matches!(value, Value::Bool(false))),
            Expr::IsDistinctFrom(left, right) => Ok(negate(self.sameness(left, right)?, true)),
            Expr::IsNotDistinctFrom(left, right) => self.sameness(left, right),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => Ok(negate(self.condition(expr)?, true)),
            Expr::UnaryOp { op: UnaryOperator::Plus, expr } => self.expression(expr),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => self.minus(self.expression(expr)?),
            Expr::BinaryOp { left, op, right } => operate(left, op, right),
            Expr::Between { expr, negated, low, high } => {
                let ends = [operate(expr, &BinaryOperator::GtEq, low)?, operate(expr, &BinaryOperator::LtEq, high)?];
                Ok(negate(super::operators::all_of(ends.into()), *negated))
            }
            Expr::InList { expr, list, negated } => {
                let value = self.expression(expr)?;
                let equals = |item| self.operator(value.clone(), &BinaryOperator::Eq, self.expression(item)?);
                Ok(negate(super::operators::any_of(list.iter().map(equals).collect::<Result<_>>()?), *negated))
            }
            Expr::Like { negated, expr, pattern, escape_char, any: false } => {
                self.like(expr, pattern, escape_char.as_deref(), Pattern::Like, *negated)
            }
            Expr::ILike { negated, expr, pattern, escape_char, any: false } => {
                self.like(expr, pattern, escape_char.as_deref(), Pattern::LikeInAnyCase, *negated)
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char } => {
                self.like(expr, pattern, escape_char.as_deref(), Pattern::Similar, *negated)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Array(array) => {
                let (items, kind) = self.unify(self.expressions(&array.elem)?)?;
                let item = kind.plain().ok_or_else(|| unsupported("arrays of arrays"))?;
                Ok(Scalar::new(Type::Array(item), move |frame| Ok(Value::from_iter(values_at(&items, frame)?))))
            }
            Expr::Tuple(fields) => self.call_with("row", self.expressions(fields)?),
            Expr::Function(function) => self.call(function),
            Expr::Position { expr, r#in } => self.call_with("strpos", self.expressions([&**r#in, expr])?),
            Expr::Substring { expr, substring_from, substring_for, .. } => {
                let start = substring_from.as_ref().map(|start| self.expression(start)).transpose()?;
                let mut arguments =
                    vec![self.expression(expr)?, start.unwrap_or(Scalar::constant(Base::Int4, 1.into()))];
                arguments.extend(self.expressions(substring_for.as_deref())?);
                self.call_with("substr", arguments)
            }
            Expr::Trim { expr, trim_where, trim_what, trim_characters } => {
                let name = trim_function(trim_where.as_ref());
                let characters = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.call_with(name, self.expressions([&**expr].into_iter().chain(characters))?)
            }
            _ => self.subquery_expression(expr),
        }
    }

    fn column_or_keyword(&self, name: &ast::Ident) -> Result<Scalar> {
        let is_keyword = name.quote_style.is_none() && crate::catalog::is_bare_function(&folded(name));
        if is_keyword { self.call_with(&folded(name), Vec::new()) } else { self.column_named(None, &folded(name)) }
    }

    fn literal(&self, literal: &ast::Value) -> Result<Scalar> {
        match literal {
            ast::Value::Null => Ok(Scalar::constant(Base::Unknown, Value::Null)),
            ast::Value::Boolean(truth) => Ok(Scalar::constant(Base::Bool, (*truth).into())),
            ast::Value::Number(digits, _) => Ok(match (digits.parse::<i32>(), digits.parse::<i64>()) {
                (Ok(number), _) => Scalar::constant(Base::Int4, number.into()),
                (_, Ok(number)) => Scalar::constant(Base::Int8, number.into()),
                _ => self.coerce(Scalar::constant(Base::Unknown, digits.as_str().into()), Base::Numeric),
            }),
            ast::Value::Placeholder(name) => self.parameter(name),
            _ => match literal.clone().into_string() {
                Some(text) => Ok(Scalar::constant(Base::Unknown, text.into())),
                None => Err(unsupported(literal)),
            },
        }
    }

    fn parameter(&self, name: &str) -> Result<Scalar> {
        let missing = || State::NoParameter.because(format!("there is no parameter {name}"));
        let place = name.strip_prefix('$').and_then(|number| number.parse::<u16>().ok()?.checked_sub(1));
        let place = usize::from(place.ok_or_else(missing)?);
        let mut parameters = self.binder.parameters.borrow_mut();
        if parameters.len() <= place {
            parameters.resize(place + 1, Type::UNKNOWN);
        }
        let value = Scalar::new(parameters[place], move |frame| {
            let missing = || State::NoParameter.because(format!("there is no parameter ${}", place + 1));
            frame.parameters.get(place).cloned().ok_or_else(missing)
        });
        Ok(Scalar { origin: Origin::Parameter(place), ..value })
    }

    fn sameness(&self, left: &Expr, right: &Expr) -> Result<Scalar> {
        let [left, right] = self.comparable(self.expression(left)?, self.expression(right)?)?;
        Ok(Scalar::new(Base::Bool, move |frame| Ok((left.at(frame)? == right.at(frame)?).into())))
    }

    fn case(&self, operand: Option<&Expr>, branches: &[CaseWhen], otherwise: Option<&Expr>) -> Result<Scalar> {
        let operand = operand.map(|operand| self.expression(operand)).transpose()?;
        let condition = |branch: &CaseWhen| match &operand {
            Some(operand) => self.operator(operand.clone(), &BinaryOperator::Eq, self.expression(&branch.condition)?),
            None => self.condition(&branch.condition),
        };
        let conditions = branches.iter().map(condition).collect::<Result<Vec<_>>>()?;
        let (results, kind) =
            self.unify(self.expressions(branches.iter().map(|branch| &branch.result).chain(otherwise))?)?;
        Ok(Scalar::new(kind, move |frame| {
            for (condition, result) in conditions.iter().zip(&results) {
                if condition.at(frame)?.is_true() {
                    return result.at(frame);
                }
            }
            results.get(conditions.len()).map_or(Ok(Value::Null), |otherwise| otherwise.at(frame))
        }))
    }

    /// `a.b[1]` and `(record).field`.
    fn access(&self, root: &Expr, mut steps: &[AccessExpr]) -> Result<Scalar> {
        let mut value = match (root, steps) {
            (Expr::Identifier(table), [AccessExpr::Dot(Expr::Identifier(column)), rest @ ..]) => {
                steps = rest;
                self.column_named(Some(&folded(table)), &folded(column))?
            }
            _ => self.expression(root)?,
        };
        for step in steps {
            value = match step {
                AccessExpr::Subscript(Subscript::Index { index }) => self.item(value, self.expression(index)?)?,
                AccessExpr::Dot(Expr::Identifier(name)) => super::calls::field_of(value, &folded(name))?,
                _ => return Err(unsupported(step)),
            };
        }
        Ok(value)
    }

    fn item(&self, list: Scalar, subscript: Scalar) -> Result<Scalar> {
        let subscript = self.coerce(subscript, Base::Int8);
        if list.kind == Base::Name.into() {
            let place = self.operator(subscript, &BinaryOperator::Plus, Scalar::constant(Base::Int4, 1.into()))?;
            return self.call_with("substr", vec![list, place, Scalar::constant(Base::Int4, 1.into())]);
        }
        let no_array = || State::TypeMismatch.because(format!("type {} has no subscripts", list.kind));
        let item = list.kind.item().ok_or_else(no_array)?;
        Ok(Scalar::new(item, move |frame| {
            let place = subscript.at(frame)?.int().and_then(|place| place.checked_sub(list.kind.first_subscript()));
            let items = list.at(frame)?;
            Ok(place.and_then(|place| items.items().get(usize::try_from(place).ok()?).cloned()).into())
        }))
    }
}

pub(super) fn trim_function(side: Option<&TrimWhereField>) -> &'static str {
    match side {
        Some(TrimWhereField::Leading) => "ltrim",
        Some(TrimWhereField::Trailing) => "rtrim",
        _ => "btrim",
    }
}

pub(super) fn type_named(spelling: &DataType) -> Result<Type> {
    let spelling = spelling.to_string();
    Type::named(&spelling).ok_or_else(|| State::NoObject.because(format!("type {spelling} does not exist")))
}
