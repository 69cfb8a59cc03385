//! The database's tables and views, and finding objects by name or number.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use ciss::Session;

use super::Catalog;
use super::names::{parts_of, quoted};
use super::relations::{Definition, PG_CATALOG};
use crate::failure::{Result, State, excerpt};
use crate::values::{Base, Field, Type, Value, field_for};

/// The numbers of the schemas, as `contents.sql` has them.
pub(super) const SCHEMAS: [(&str, u32); 4] =
    [("pg_temp_1", TEMPORARY), (PG_CATALOG, 11), ("public", 2200), ("information_schema", 13_000)];
pub(super) const TEMPORARY: u32 = 13_001;
/// Clients take lower numbers for Postgres's own, and some hold them in a signed integer.
const USERS_OIDS: std::ops::Range<u32> = 1 << 16..1 << 31;

pub(super) fn schema_oid(name: &str) -> Option<u32> {
    SCHEMAS.iter().find(|(known, _)| *known == name).map(|&(_, oid)| oid)
}

/// A table or view of the database or the session.
pub(super) struct Stored {
    pub oid: u32,
    pub name: String,
    pub schema: &'static str,
    pub fields: Vec<Field>,
    pub view_sql: Option<Arc<str>>,
    pub rows: Option<u64>,
    pub bytes: u64,
}

impl Stored {
    /// A number follows from the name, so that it stays the same between statements, processes and loads.
    pub fn all(session: &Session) -> Result<Vec<Self>> {
        let mut taken = HashSet::new();
        let describe = |relation: ciss::Relation| {
            let mut hasher = DefaultHasher::new();
            let oid = loop {
                relation.name.hash(&mut hasher);
                let oid = USERS_OIDS.start + (hasher.finish() % USERS_OIDS.len() as u64) as u32;
                if taken.insert(oid) {
                    break oid;
                }
            };
            let info = if relation.sql.is_none() { session.database().table_info(&relation.name).ok() } else { None };
            Self {
                oid,
                schema: if relation.is_temporary { "pg_temp_1" } else { "public" },
                fields: session
                    .columns_of(&relation)
                    .into_iter()
                    .map(|field| field_for(field.name, &field.kind))
                    .collect(),
                rows: info.as_ref().map(|info| info.rows),
                bytes: info.map_or(0, |info| info.bytes),
                name: relation.name,
                view_sql: relation.sql,
            }
        };
        Ok(session.relations()?.into_iter().map(describe).collect())
    }
}

/// The relation that lists the objects of a type, and its column of their names.
fn listing_of(base: Base) -> (&'static str, &'static str) {
    match base {
        Base::RegClass => ("pg_class", "relname"),
        Base::RegNamespace => ("pg_namespace", "nspname"),
        Base::RegRole => ("pg_roles", "rolname"),
        _ => ("pg_proc", "proname"),
    }
}

impl Catalog {
    /// A column of the first row of a relation whose other columns are as wanted.
    pub(super) fn look_up(&self, relation: &str, column: &str, wanted: &[(&str, &Value)]) -> Result<Value> {
        let Some(definition) = Definition::find(None, relation) else { return Ok(Value::Null) };
        let wanted: Vec<_> = wanted.iter().map(|&(column, value)| (definition.place_of(column), value)).collect();
        let is_same = |own: &Value, value: &Value| match value {
            Value::Text(text) => own.text().to_lowercase() == text.to_lowercase(),
            _ => own == value,
        };
        let rows = self.rows(definition)?;
        let found = rows.iter().find(|row| wanted.iter().all(|&(place, value)| is_same(&row[place], value)));
        Ok(found.map(|row| row[definition.place_of(column)].clone()).into())
    }

    /// The object with a number. One that does not exist is shown as that number.
    pub(super) fn object(&self, base: Base, oid: u32) -> Result<Value> {
        let (relation, column) = listing_of(base);
        let name = match base {
            _ if oid == 0 => Some("-".into()),
            Base::RegType => Type::with_oid(oid).map(|kind| kind.to_string()),
            _ => match self.look_up(relation, column, &[("oid", &oid.into())])? {
                Value::Null => None,
                name => Some(quoted(name.text())),
            },
        };
        Ok(Value::Object(oid, name.unwrap_or(oid.to_string()).into()))
    }

    /// The object with a name, which like the names in a query matches in any letter case.
    pub(super) fn object_named(&self, base: Base, spelling: &str) -> Result<Value> {
        let (relation, column) = listing_of(base);
        let mut parts = parts_of(spelling);
        let name = Value::from(parts.pop());
        let oid = match base {
            Base::RegType => Type::named(spelling).map(Type::oid).into(),
            Base::RegClass => {
                let on_path = SCHEMAS[..3].iter().map(|&(_, oid)| oid).collect();
                let schemas: Vec<u32> = parts.pop().map_or(on_path, |schema| schema_oid(&schema).into_iter().collect());
                let find = |schema: &u32| {
                    self.look_up(relation, "oid", &[(column, &name), ("relnamespace", &(*schema).into())])
                };
                schemas.iter().map(find).find(|oid| !matches!(oid, Ok(Value::Null))).transpose()?.into()
            }
            _ => self.look_up(relation, "oid", &[(column, &name)])?,
        };
        let state = if base == Base::RegClass { State::NoTable } else { State::NoObject };
        let missing = || state.because(format!("{relation} has no {:?}", excerpt(spelling)));
        self.object(base, oid.int().ok_or_else(missing)? as u32)
    }
}
