//! The rows of the catalogue. Most relations have none, since there are no keys, defaults, triggers or the like.

use super::interpreter::{Plan, cast};
use super::objects::{Stored, TEMPORARY, schema_oid};
use super::relations::{Definition, PG_CATALOG};
use super::{Catalog, Row, functions};
use crate::failure::Result;
use crate::values::{Base, Field, Type, Value};

/// The number of the one role.
const OWNER: u32 = 10;
const FIRST_PROCEDURE: u32 = 8000;
const HEAP: u32 = 2;

impl Catalog {
    pub(super) fn contents(&self, definition: &Definition) -> Result<Vec<Row>> {
        if let Some(query) = definition.query {
            return self.rows_of_query(definition, query);
        }
        Ok(match definition.name {
            "pg_class" => self.classes()?.map(|class| class.row(definition)).collect(),
            "pg_attribute" => self.classes()?.flat_map(|class| class.attributes(definition)).collect(),
            "pg_type" => Type::all().map(|kind| type_row(kind, definition)).collect(),
            "pg_proc" => procedures().map(|(oid, name)| procedure_row(oid, name, definition)).collect(),
            "pg_settings" => {
                let row = |(name, value): (String, String)| {
                    definition.row([("name", name.into()), ("setting", value.into()), ("vartype", "string".into())])
                };
                self.settings.borrow().all().map(row).collect()
            }
            _ => Vec::new(),
        })
    }

    fn rows_of_query(&self, definition: &Definition, query: &str) -> Result<Vec<Row>> {
        let plan = Plan::new(query, &[])?;
        let fields = plan.fields();
        let places: Vec<usize> = fields.iter().map(|field| definition.place_of(&field.name)).collect();
        let complete = |values: Row| {
            let mut row = definition.row([]);
            for ((value, field), &place) in values.into_iter().zip(&fields).zip(&places) {
                row[place] = cast(value, field.kind, definition.fields[place].kind, self)?;
            }
            Ok(row)
        };
        plan.run(self, &[])?.into_iter().map(complete).collect()
    }

    fn classes(&self) -> Result<impl Iterator<Item = Class<'_>>> {
        Ok(Definition::all().iter().map(Class::of_catalog).chain(self.stored()?.iter().map(Class::of_database)))
    }
}

/// A table or view.
struct Class<'a> {
    oid: u32,
    name: &'a str,
    schema: Option<u32>,
    fields: &'a [Field],
    is_view: bool,
    rows: Option<u64>,
}

impl<'a> Class<'a> {
    fn of_catalog(own: &'a Definition) -> Self {
        let schema = schema_oid(own.schema);
        Self { oid: own.oid, name: own.name, schema, fields: &own.fields, is_view: own.is_view(), rows: None }
    }

    fn of_database(stored: &'a Stored) -> Self {
        let Stored { oid, name, fields, rows, .. } = stored;
        Self {
            oid: *oid,
            name,
            schema: schema_oid(stored.schema),
            fields,
            is_view: stored.view_sql.is_some(),
            rows: *rows,
        }
    }

    fn row(&self, pg_class: &Definition) -> Row {
        pg_class.row([
            ("oid", self.oid.into()),
            ("relname", self.name.into()),
            ("relnamespace", self.schema.into()),
            ("relowner", OWNER.into()),
            ("relam", if self.is_view { 0 } else { HEAP }.into()),
            ("reltuples", self.rows.map_or(-1.0, |rows| rows as f64).into()),
            ("relpersistence", if self.schema == Some(TEMPORARY) { "t" } else { "p" }.into()),
            ("relkind", if self.is_view { "v" } else { "r" }.into()),
            ("relnatts", (self.fields.len() as i64).into()),
            ("relispopulated", true.into()),
            ("relreplident", if self.is_view { "n" } else { "d" }.into()),
        ])
    }

    fn attributes(&self, pg_attribute: &Definition) -> Vec<Row> {
        let row = |(number, field): (i32, &Field)| {
            pg_attribute.row([
                ("attrelid", self.oid.into()),
                ("attname", field.name.as_str().into()),
                ("atttypid", field.kind.oid().into()),
                ("attstattarget", (-1).into()),
                ("attlen", field.kind.length().into()),
                ("attnum", number.into()),
                ("attndims", i32::from(field.kind.plain().is_none()).into()),
                ("attcacheoff", (-1).into()),
                ("atttypmod", field.modifier().into()),
                ("attbyval", is_by_value(field.kind).into()),
                ("attalign", alignment(field.kind)),
                ("attstorage", storage(field.kind)),
                ("attislocal", true.into()),
                ("attcollation", collation(field.kind)),
            ])
        };
        (1..).zip(self.fields).map(row).collect()
    }
}

fn is_by_value(kind: Type) -> bool {
    (1..=8).contains(&kind.length())
}

fn alignment(kind: Type) -> Value {
    match kind.length() {
        1 | 64 => "c".into(),
        2 => "s".into(),
        8 | 16 => "d".into(),
        _ => "i".into(),
    }
}

fn storage(kind: Type) -> Value {
    match kind.plain() {
        Some(Base::Numeric) => "m".into(),
        _ if kind.length() == -1 => "x".into(),
        _ => "p".into(),
    }
}

fn collation(kind: Type) -> Value {
    match kind.base() {
        Base::Name => 950.into(),
        Base::Text | Base::VarChar | Base::BpChar => 100.into(),
        _ => 0.into(),
    }
}

/// The columns of `pg_type` that name a type's functions, and how those names end. Drivers tell types apart by them.
const TYPE_FUNCTIONS: [(&str, &str); 4] =
    [("typinput", "in"), ("typoutput", "out"), ("typreceive", "recv"), ("typsend", "send")];

fn type_function(kind: Type, ending: &str) -> String {
    let Some(base) = kind.plain() else { return format!("array_{ending}") };
    let has_underscore = base > Base::Text && ![Base::Bytea, Base::AclItem].contains(&base) && kind.item().is_none();
    let has_underscore = has_underscore || matches!(base, Base::Numeric | Base::NodeTree);
    format!("{}{}{ending}", base.facts().name, if has_underscore { "_" } else { "" })
}

fn procedures() -> impl Iterator<Item = (u32, String)> {
    let kinds = Base::ALL.iter().copied().map(Type::Plain).chain([Type::Array(Base::Text)]);
    let of_types = kinds.flat_map(|kind| TYPE_FUNCTIONS.map(|(_, ending)| type_function(kind, ending)));
    (FIRST_PROCEDURE..).zip(of_types.chain(functions::all().map(|function| function.name.into())))
}

fn procedure_row(oid: u32, name: String, pg_proc: &Definition) -> Row {
    pg_proc.row([
        ("oid", oid.into()),
        ("proname", name.into()),
        ("pronamespace", schema_oid(PG_CATALOG).into()),
        ("proowner", OWNER.into()),
        ("prokind", "f".into()),
    ])
}

fn type_row(kind: Type, pg_type: &Definition) -> Row {
    let facts = kind.base().facts();
    let is_array = kind.plain().is_none();
    let function = |(column, ending): (&'static str, &str)| {
        let name = type_function(kind, ending);
        (column, procedures().find(|(_, known)| *known == name).map(|(oid, _)| Value::Object(oid, name.into())).into())
    };
    let values = [
        ("oid", kind.oid().into()),
        ("typname", format!("{}{}", if is_array { "_" } else { "" }, facts.name).into()),
        ("typnamespace", schema_oid(PG_CATALOG).into()),
        ("typowner", OWNER.into()),
        ("typlen", kind.length().into()),
        ("typbyval", is_by_value(kind).into()),
        ("typtype", if "PX".contains(facts.category) { "p" } else { "b" }.into()),
        ("typcategory", if is_array { 'A' } else { facts.category }.to_string().into()),
        ("typisdefined", true.into()),
        ("typdelim", ",".into()),
        ("typelem", kind.item().map_or(0, |item| item.facts().oid).into()),
        ("typarray", if is_array { 0 } else { facts.array_oid }.into()),
        ("typalign", alignment(kind)),
        ("typstorage", storage(kind)),
        ("typtypmod", (-1).into()),
        ("typcollation", collation(kind)),
    ];
    pg_type.row(values.into_iter().chain(TYPE_FUNCTIONS.map(function)))
}
