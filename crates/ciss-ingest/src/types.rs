//! The types that a table can store, and how they combine.

use std::{collections::HashSet, sync::Arc};

use arrow::{
    array::timezone::Tz,
    datatypes::{DataType, Field, Schema, SchemaRef},
};

use crate::{
    ColumnType, ReadOptions,
    error::{IngestError, Result},
    hint::type_hint,
    hint_value, names,
};

/// The most digits that a stored decimal can have.
pub(crate) const MAX_DIGITS: i32 = 38;
/// The most columns that an input can have.
pub(crate) const MAX_COLUMNS: usize = 4096;

/// Binary values of this length are UUIDs, and are stored as their usual text.
pub(crate) const UUID_BYTES: i32 = 16;

/// The stored type that holds every value of `data_type`, if there is one.
pub fn storable(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match data_type {
        Timestamp(unit, Some(zone)) if zone.is_empty() => Timestamp(*unit, None),
        // A zone only says how instants are shown, so UTC can stand in for one that has no known name, such as `Z`.
        Timestamp(unit, Some(zone)) if zone.parse::<Tz>().is_err() => Timestamp(*unit, Some("UTC".into())),
        Boolean | Timestamp(..) => data_type.clone(),
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 | Float32 | Float64 => Float64,
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
            decimal(i32::from(*p) - i32::from(*s), i32::from(*s).max(0))?
        }
        Date32 | Date64 => Date32,
        Null | Utf8 | LargeUtf8 | Utf8View | Time32(_) | Time64(_) | FixedSizeBinary(UUID_BYTES) => Utf8,
        // Older writers do not mark their text as text.
        Binary | LargeBinary | BinaryView => Utf8,
        Dictionary(_, values) => storable(values)?,
        RunEndEncoded(_, values) => storable(values.data_type())?,
        _ => return None,
    })
}

/// The stored type that holds every value of both types without loss, if there is one.
///
/// Integers beside floats become floats, and [`conform`](crate::conform) refuses any that would be rounded.
pub fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    if a == &Null || b == &Null {
        return storable(if a == &Null { b } else { a });
    }
    match (storable(a)?, storable(b)?) {
        (a, b) if a == b => Some(a),
        (Int64, Float64) | (Float64, Int64) => Some(Float64),
        (Date32, time @ Timestamp(_, None)) | (time @ Timestamp(_, None), Date32) => Some(time),
        (Timestamp(a, zone), Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            Some(Timestamp(a.max(b), zone))
        }
        (a, b) => {
            let a = Digits::of(&a)?;
            let b = Digits::of(&b)?;
            decimal(a.whole.max(b.whole), a.scale.max(b.scale))
        }
    }
}

/// `schema` with stored types, every column nullable.
///
/// Fails on a nested column, and on names that are empty or differ only in letter case.
pub fn storable_schema(schema: &Schema) -> Result<SchemaRef> {
    storable_or_advised(schema, |_| "drop it, or convert it to text first".into())
}

/// The same for a file, whose columns options can leave out or convert.
pub(crate) fn storable_file_schema(schema: &Schema) -> Result<SchemaRef> {
    storable_or_advised(schema, |name| {
        format!("leave it out with ‹exclude {}›, or load it with {}", hint_value(name), type_hint(name, "text"))
    })
}

fn storable_or_advised(schema: &Schema, advice_for: fn(&str) -> String) -> Result<SchemaRef> {
    let mut seen = HashSet::new();
    let mut fields = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        let name = field.name();
        let refuse = |problem: String| Err(IngestError::column(name, problem));
        if index == MAX_COLUMNS {
            return refuse(format!("is past the limit of {MAX_COLUMNS} columns"));
        }
        if name.trim().is_empty() {
            return refuse(format!("at position {} has no name; give it one", index + 1));
        }
        if !seen.insert(names::key(name)) {
            return refuse("appears twice (letter case is ignored); rename one".into());
        }
        let Some(data_type) = storable(field.data_type()) else {
            let kind = kind_of_unstorable(field.data_type());
            return refuse(format!("is {kind}, which a table cannot store; {}", advice_for(name)));
        };
        fields.push(Field::new(name, data_type, true));
    }
    Ok(Arc::new(Schema::new(fields)))
}

impl ReadOptions {
    /// Like [`storable_schema`], except that a column of Arrow's `Null` type takes the type that it inherits.
    pub fn stored_schema(&self, schema: &Schema) -> Result<SchemaRef> {
        let typed = |field: &Arc<Field>| {
            let inherited = if field.data_type().is_null() { self.inherited_format(field.name()) } else { None };
            let data_type = inherited.map_or(field.data_type(), |column| &column.data_type);
            Field::new(field.name(), data_type.clone(), true)
        };
        storable_schema(&Schema::new(schema.fields().iter().map(typed).collect::<Vec<_>>()))
    }
}

/// The digits before and after the point that an exact numeric type can hold.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    pub whole: i32,
    pub scale: i32,
}

impl Digits {
    pub fn of(data_type: &DataType) -> Option<Self> {
        match data_type {
            DataType::Int64 => Some(Self { whole: 19, scale: 0 }),
            DataType::Decimal128(p, s) => Some(Self { whole: i32::from(*p) - i32::from(*s), scale: i32::from(*s) }),
            _ => None,
        }
    }
}

fn decimal(whole: i32, scale: i32) -> Option<DataType> {
    let precision = whole.max(0) + scale;
    (precision <= MAX_DIGITS).then(|| DataType::Decimal128(precision.max(1) as u8, scale as i8))
}

fn kind_of_unstorable(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Struct(_) => "a struct",
        DataType::Map(..) => "a map",
        DataType::Union(..) => "a union of types",
        DataType::Duration(_) | DataType::Interval(_) => "an interval",
        DataType::FixedSizeBinary(_) => "raw bytes",
        DataType::Dictionary(_, values) => kind_of_unstorable(values),
        number if number.is_numeric() => "a decimal of over 38 digits",
        _ => "a list",
    }
}

/// A stored type, as users know it.
pub(crate) fn type_name(stored: &DataType) -> String {
    match stored {
        DataType::Decimal128(digits, places) => format!("decimal({digits},{places})"),
        DataType::Timestamp(_, Some(zone)) => format!("timestamp in {zone}"),
        whole if whole.is_integer() => ColumnType::Integer.word().to_owned(),
        float if float.is_floating() => ColumnType::Float.word().to_owned(),
        _ => ColumnType::of(stored).map_or_else(|| stored.to_string(), |kind| kind.word().to_owned()),
    }
}
