//! Calls of functions.

use ciss::datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments,
};

use super::scope::Extra;
use super::{Scalar, Scope, split_name, unsupported, values_at};
use crate::catalog::functions::{self, Call, Returns};
use crate::failure::{Result, State};
use crate::values::{Base, Type, Value};

/// The fields of the records that functions return.
pub(super) fn record_fields(function: &str) -> &'static [(&'static str, Base)] {
    match function {
        "_pg_expandarray" => &[("x", Base::Int4), ("n", Base::Int4)],
        "pg_get_keywords" => &[("word", Base::Text), ("catcode", Base::Char), ("catdesc", Base::Text)],
        "pg_options_to_table" => &[("option_name", Base::Text), ("option_value", Base::Text)],
        "aclexplode" => &[
            ("grantor", Base::Oid),
            ("grantee", Base::Oid),
            ("privilege_type", Base::Text),
            ("is_grantable", Base::Bool),
        ],
        _ => &[],
    }
}

/// No two of those records have a field's name in common, so the name alone finds it.
pub(super) fn field_of(record: Scalar, name: &str) -> Result<Scalar> {
    let mut fields = functions::all().flat_map(|function| record_fields(function.name).iter().enumerate());
    match fields.find(|(_, (known, _))| *known == name) {
        Some((place, &(_, base))) if record.kind == Base::Record.into() => {
            Ok(record.map(base, move |record, _| Ok(record.items().get(place).cloned().into())))
        }
        _ => Err(State::NoColumn.because(format!("type {} has no field {name:?}", record.kind))),
    }
}

/// The arguments of a call. `*` counts as none.
pub(super) fn plain_arguments(arguments: &[FunctionArg]) -> Result<Vec<&Expr>> {
    let is_star = |argument: &&FunctionArg| matches!(argument, FunctionArg::Unnamed(FunctionArgExpr::Wildcard));
    let expressions = arguments.iter().filter(|argument| !is_star(argument)).map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
        _ => Err(unsupported(format!("the argument {argument}"))),
    });
    expressions.collect()
}

impl Scope<'_> {
    pub fn call(&self, function: &Function) -> Result<Scalar> {
        let (_, name) = split_name(&function.name);
        let list = match &function.args {
            FunctionArguments::Subquery(query) if name == "array" => return self.array_of(query),
            FunctionArguments::Subquery(_) => return Err(unsupported(function)),
            FunctionArguments::None => return self.call_with(&name, Vec::new()),
            FunctionArguments::List(list) => list,
        };
        let arguments = self.expressions(plain_arguments(&list.args)?)?;
        match (self.aggregate(&name, &arguments, list, function)?, &function.over) {
            (aggregate, Some(window)) => self.window(&name, aggregate, window),
            (Some(aggregate), None) => Ok(self.add_extra(aggregate.kind, Extra::Aggregate(aggregate))),
            (None, None) => self.call_with(&name, arguments),
        }
    }

    pub fn call_with(&self, name: &str, arguments: Vec<Scalar>) -> Result<Scalar> {
        match (name, &arguments[..]) {
            ("coalesce" | "greatest" | "least", [_, ..]) => self.choice(name, arguments),
            ("nullif", [value, other]) => {
                let value = self.coerce(value.clone(), value.kind.or_text());
                let is_equal = self.operator(value.clone(), &BinaryOperator::Eq, other.clone())?;
                Ok(Scalar::new(value.kind, move |frame| {
                    if is_equal.at(frame)?.is_true() { Ok(Value::Null) } else { value.at(frame) }
                }))
            }
            _ => Ok(match self.listed_call(name, arguments)? {
                (list, true) => self.add_extra(list.kind, Extra::Set(list)),
                (value, false) => value,
            }),
        }
    }

    /// A call of one of the catalogue's functions, and whether it returns a set. That is then a list of the given type.
    pub fn listed_call(&self, name: &str, arguments: Vec<Scalar>) -> Result<(Scalar, bool)> {
        let Some(function) = functions::all().find(|function| function.takes(name, arguments.len())) else {
            if let (Some(kind), [only]) = (Type::named(name), &arguments[..]) {
                return Ok((self.coerce(only.clone(), kind), false));
            }
            let kinds: Vec<String> = arguments.iter().map(|argument| argument.kind.to_string()).collect();
            return Err(
                State::NoFunction.because(format!("the catalogue has no function {name}({})", kinds.join(", ")))
            );
        };
        let prepare = |(place, argument): (usize, Scalar)| match function.parameters.get(place) {
            Some(&base) if base != Base::Unknown => self.coerce(argument, base),
            _ => self.coerce(argument.clone(), argument.kind.or_text()),
        };
        let arguments: Vec<Scalar> = arguments.into_iter().enumerate().map(prepare).collect();
        let kinds: Vec<Type> = arguments.iter().map(|argument| argument.kind).collect();
        let kind = match function.returns {
            Returns::Value(base) | Returns::Set(base) => base.into(),
            Returns::Array(base) => Type::Array(base),
            Returns::Operand => kinds[0],
            Returns::Items => kinds[0].item().unwrap_or(Base::Text).into(),
        };
        let call = Scalar::new(kind, move |frame| {
            let arguments = values_at(&arguments, frame)?;
            if function.is_strict && arguments.iter().any(Value::is_null) {
                return Ok(Value::Null);
            }
            (function.body)(&Call { arguments: &arguments, kinds: &kinds, catalog: frame.catalog })
        });
        Ok((call, matches!(function.returns, Returns::Set(_) | Returns::Items)))
    }

    fn choice(&self, name: &str, arguments: Vec<Scalar>) -> Result<Scalar> {
        let (arguments, kind) = self.unify(arguments)?;
        let name = name.to_owned();
        Ok(Scalar::new(kind, move |frame| {
            let mut known =
                arguments.iter().map(|argument| argument.at(frame)).filter(|value| !matches!(value, Ok(Value::Null)));
            Ok(match name.as_str() {
                "coalesce" => known.next().transpose()?,
                "greatest" => known.collect::<Result<Vec<_>>>()?.into_iter().max(),
                _ => known.collect::<Result<Vec<_>>>()?.into_iter().min(),
            }
            .into())
        }))
    }
}
