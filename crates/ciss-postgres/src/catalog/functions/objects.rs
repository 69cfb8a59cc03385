//! Functions about tables, types and other objects.

use super::{Call, Function, Returns, function};
use crate::catalog::names::quoted;
use crate::catalog::objects::{Stored, TEMPORARY, schema_oid};
use crate::failure::{Result, State};
use crate::values::Base::{self, Bool, Int4, Int8, Oid, RegClass, RegNamespace, RegType, Text};
use crate::values::{Field, Type, Value};

/// A function about a kind of thing of which there are none.
const fn nothing(name: &'static str, returns: Base) -> Function {
    function(name, &[], returns, |_| Ok(Value::Null)).taking(1, 3)
}

/// Everything may be read, and nothing changed.
const fn privilege(name: &'static str) -> Function {
    function(name, &[], Bool, |call| {
        let wanted = call[call.arguments.len() - 1].text().to_lowercase();
        Ok(wanted
            .split(',')
            .any(|one| matches!(one.trim(), "select" | "usage" | "connect" | "execute" | "member"))
            .into())
    })
    .taking(2, 4)
}

pub(super) const FUNCTIONS: &[Function] = &[
    function("format_type", &[Oid, Int4], Text, format_type).seeing_nulls(),
    function("pg_typeof", &[], RegType, |call| call.catalog.object(RegType, call.kinds[0].oid()))
        .taking(1, 1)
        .seeing_nulls(),
    function("to_regclass", &[Text], RegClass, |call| object_or_null(call, RegClass)),
    function("to_regtype", &[Text], RegType, |call| object_or_null(call, RegType)),
    function("to_regnamespace", &[Text], RegNamespace, |call| object_or_null(call, RegNamespace)),
    function("quote_ident", &[Text], Text, |call| Ok(quoted(call[0].text()).into())),
    function("pg_table_is_visible", &[Oid], Bool, is_visible),
    function("pg_type_is_visible", &[Oid], Bool, |_| Ok(true.into())),
    function("pg_function_is_visible", &[Oid], Bool, |_| Ok(true.into())),
    function("pg_collation_is_visible", &[Oid], Bool, |_| Ok(true.into())),
    function("pg_my_temp_schema", &[], Oid, |_| Ok(TEMPORARY.into())),
    function("pg_is_other_temp_schema", &[Oid], Bool, |_| Ok(false.into())),
    function("pg_relation_is_publishable", &[RegClass], Bool, |_| Ok(false.into())),
    function("pg_get_viewdef", &[RegClass], Text, |call| {
        Ok(stored(call)?.and_then(|view| view.view_sql.as_deref()).map(|sql| format!("{sql};")).into())
    })
    .taking(1, 2),
    function("pg_relation_size", &[RegClass], Int8, size).taking(1, 2),
    function("pg_table_size", &[RegClass], Int8, size),
    function("pg_total_relation_size", &[RegClass], Int8, size),
    function("pg_indexes_size", &[RegClass], Int8, |_| Ok(0.into())),
    function("pg_database_size", &[], Int8, |call| {
        Ok(call.catalog.stored()?.iter().map(|table| table.bytes as i64).sum::<i64>().into())
    })
    .taking(1, 1),
    function("pg_size_pretty", &[Int8], Text, |call| Ok(call[0].int().map(pretty_size).into())),
    function("pg_tablespace_location", &[Oid], Text, |_| Ok("".into())),
    function("_pg_numeric_precision", &[Oid, Int4], Int4, |call| {
        Ok(digits(call).map(|digits| digits.precision).into())
    }),
    function("_pg_numeric_precision_radix", &[Oid, Int4], Int4, |call| {
        Ok(digits(call).map(|digits| digits.radix).into())
    }),
    function("_pg_numeric_scale", &[Oid, Int4], Int4, |call| Ok(digits(call).map(|digits| digits.scale).into())),
    function("_pg_datetime_precision", &[Oid, Int4], Int4, |call| {
        let is_temporal = |base: &Base| (Base::Date..=Base::Interval).contains(base);
        Ok(base_of(call).filter(is_temporal).map(|base| if base == Base::Date { 0 } else { 6 }).into())
    }),
    privilege("has_table_privilege"),
    privilege("has_column_privilege"),
    privilege("has_any_column_privilege"),
    privilege("has_schema_privilege"),
    privilege("has_database_privilege"),
    privilege("has_function_privilege"),
    privilege("has_type_privilege"),
    privilege("has_sequence_privilege"),
    privilege("pg_has_role"),
    nothing("_pg_char_max_length", Int4),
    nothing("acldefault", Base::AclItem).returning(Returns::Array(Base::AclItem)),
    nothing("col_description", Text),
    nothing("obj_description", Text),
    nothing("shobj_description", Text),
    nothing("pg_get_constraintdef", Text),
    nothing("pg_get_expr", Text),
    nothing("pg_get_function_arguments", Text),
    nothing("pg_get_function_identity_arguments", Text),
    nothing("pg_get_function_result", Text),
    nothing("pg_get_functiondef", Text),
    nothing("pg_get_indexdef", Text),
    nothing("pg_get_partkeydef", Text),
    nothing("pg_get_ruledef", Text),
    nothing("pg_get_serial_sequence", Text),
    nothing("pg_get_statisticsobjdef_columns", Text),
    nothing("pg_get_triggerdef", Text),
    nothing("pg_indexam_has_property", Bool),
    nothing("pg_statistics_obj_is_visible", Bool),
    nothing("pg_partition_ancestors", RegClass).returning(Returns::Set(RegClass)),
    nothing("pg_options_to_table", Base::Record).returning(Returns::Set(Base::Record)),
    nothing("aclexplode", Base::Record).returning(Returns::Set(Base::Record)),
];

fn type_of(call: &Call<'_>) -> Option<Type> {
    Type::with_oid(call[0].int()?.try_into().ok()?)
}

fn base_of(call: &Call<'_>) -> Option<Base> {
    type_of(call)?.plain()
}

fn format_type(call: &Call<'_>) -> Result<Value> {
    Ok(match (type_of(call), call[1].int().and_then(Field::digits_in)) {
        (Some(Type::Plain(Base::Numeric)), Some((precision, scale))) => format!("numeric({precision},{scale})").into(),
        (Some(kind), _) => kind.to_string().into(),
        (None, _) => call[0].int().map(|oid| if oid == 0 { "-" } else { "???" }).into(),
    })
}

/// What a type of number holds.
struct Digits {
    precision: Option<i64>,
    /// That in which the precision is counted.
    radix: i64,
    scale: Option<i64>,
}

fn digits(call: &Call<'_>) -> Option<Digits> {
    Some(match base_of(call)? {
        base @ (Base::Int2 | Int4 | Int8) => {
            Digits { precision: Some(8 * i64::from(base.facts().length)), radix: 2, scale: Some(0) }
        }
        Base::Float4 => Digits { precision: Some(24), radix: 2, scale: None },
        Base::Float8 => Digits { precision: Some(53), radix: 2, scale: None },
        Base::Numeric => {
            let (precision, scale) = call[1].int().and_then(Field::digits_in).unzip();
            Digits { precision, radix: 10, scale }
        }
        _ => return None,
    })
}

fn object_or_null(call: &Call<'_>, base: Base) -> Result<Value> {
    match call.catalog.object_named(base, call[0].text()) {
        Err(failure) if matches!(failure.state, State::NoTable | State::NoObject) => Ok(Value::Null),
        object => object,
    }
}

fn is_visible(call: &Call<'_>) -> Result<Value> {
    let schema = call.catalog.look_up("pg_class", "relnamespace", &[("oid", &call[0])])?;
    Ok((!schema.is_null()).then(|| schema != schema_oid("information_schema").into()).into())
}

fn stored<'a>(call: &Call<'a>) -> Result<Option<&'a Stored>> {
    Ok(call.catalog.stored()?.iter().find(|stored| call[0] == stored.oid.into()))
}

fn size(call: &Call<'_>) -> Result<Value> {
    Ok(stored(call)?.map_or(0, |table| table.bytes as i64).into())
}

fn pretty_size(bytes: i64) -> String {
    let mut size = bytes as f64;
    let mut units = ["bytes", "kB", "MB", "GB", "TB", "PB"].as_slice();
    while size.abs() >= 10_240.0 && units.len() > 1 {
        size /= 1024.0;
        units = &units[1..];
    }
    format!("{} {}", size.round(), units[0])
}
