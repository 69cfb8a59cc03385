//! The tables and views that a statement can name, and `information_schema`.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::DataType;
use ciss_block_store::StoreError;
use ciss_sql::{Catalog, Found, SqlError};

use crate::catalog::Names;
use crate::types::portable;
use crate::{QueryOptions, Result, ResultField, Session, View};

const CATALOG: &str = "ciss";
const SCHEMA: &str = "main";

/// A table or a view.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relation {
    /// Its name. That of a table is in lower case.
    pub name: String,
    /// Its query, if it is a view.
    pub sql: Option<Arc<str>>,
    /// Whether it is a view of the session's own, or a registered table.
    pub is_temporary: bool,
}

impl Session {
    /// The tables and views that its statements can name, in order.
    pub fn relations(&self) -> Result<Vec<Relation>> {
        self.names().relations().map_err(|error| self.database.table_names().err().unwrap_or(error.into()))
    }

    /// The columns of one. A view that no longer fits its tables has none, and neither has a damaged table.
    pub fn columns_of(&self, relation: &Relation) -> Vec<ResultField> {
        self.names().columns_of(relation)
    }
}

impl Names<'_> {
    pub(crate) fn relations(&self) -> Result<Vec<Relation>, StoreError> {
        let view =
            |view: &View, is_temporary| Relation { name: view.name.clone(), sql: Some(view.sql.clone()), is_temporary };
        let table = |name| Relation { name, sql: None, is_temporary: false };
        let mut relations: Vec<_> = self.temporary.iter().map(|own| view(own, true)).collect();
        let registered = self.database.0.registered.names();
        let stored = match self.database.0.store.table_names() {
            Err(StoreError::Io { source, .. })
                if source.kind() == std::io::ErrorKind::NotFound && !registered.is_empty() =>
            {
                Vec::new()
            }
            names => names?,
        };
        relations.extend(registered.into_iter().map(|name| Relation { is_temporary: true, ..table(name) }));
        relations.extend(stored.into_iter().map(table));
        relations.extend(self.saved_views()?.iter().map(|saved| view(saved, false)));
        relations.sort_by_cached_key(|relation| relation.name.to_lowercase());
        relations.dedup_by_key(|relation| relation.name.to_lowercase());
        Ok(relations)
    }

    fn columns_of(&self, relation: &Relation) -> Vec<ResultField> {
        if let Some(sql) = &relation.sql {
            let mut names = Names::new(self.database, self.temporary.clone());
            names.is_describing = true;
            let view = View { name: relation.name.clone(), sql: sql.clone() };
            let names = names.with_saved_views(self.saved_views().cloned().unwrap_or_default());
            return names.view_columns(&view, &QueryOptions::default()).unwrap_or_default();
        }
        let schema = match self.find(&relation.name) {
            Ok(Some(Found::Table(snapshot))) => snapshot.table().schema().clone(),
            Ok(Some(Found::Feed(feed))) => feed.schema(),
            _ => return Vec::new(),
        };
        let column = |name: &String, kind| ResultField { name: name.clone(), kind: portable(kind), estimable: false };
        schema.fields().iter().map(|field| column(field.name(), field.data_type())).collect()
    }

    /// The rows of one table of `information_schema`.
    pub(crate) fn information(&self, table: &str) -> Result<Option<RecordBatch>, SqlError> {
        let relations = if self.is_describing { Vec::new() } else { self.relations()? };
        let columns = match table {
            "schemata" => {
                let schemas = ["information_schema", SCHEMA];
                vec![
                    ("catalog_name", texts(&schemas, |_| Some(CATALOG))),
                    ("schema_name", texts(&schemas, |name| Some(*name))),
                ]
            }
            "tables" => {
                let kind = |relation: &Relation| Some(if relation.sql.is_some() { "VIEW" } else { "BASE TABLE" });
                let mut columns = naming(&relations, |relation| relation);
                columns.push(("table_type", texts(&relations, kind)));
                columns
            }
            "views" => {
                let views: Vec<_> = relations.into_iter().filter(|relation| relation.sql.is_some()).collect();
                let mut columns = naming(&views, |view| view);
                columns.push(("view_definition", texts(&views, |view| view.sql.clone())));
                columns
            }
            "columns" => self.column_listing(&relations),
            _ => return Ok(None),
        };
        let nullable = columns.into_iter().map(|(name, values)| (name, values, true));
        Ok(Some(RecordBatch::try_from_iter_with_nullable(nullable)?))
    }

    fn column_listing(&self, relations: &[Relation]) -> Vec<(&'static str, ArrayRef)> {
        struct Row<'a> {
            relation: &'a Relation,
            position: i64,
            field: ResultField,
        }
        let mut rows = Vec::new();
        for relation in relations {
            for (field, position) in self.columns_of(relation).into_iter().zip(1..) {
                rows.push(Row { relation, position, field });
            }
        }
        let numbers = |value: fn(&Row<'_>) -> Option<i64>| Arc::new(rows.iter().map(value).collect::<Int64Array>());
        let mut columns = naming(&rows, |row| row.relation);
        columns.extend([
            ("column_name", texts(&rows, |row| Some(row.field.name.clone()))),
            ("ordinal_position", numbers(|row| Some(row.position))),
            ("column_default", texts(&rows, |_| None::<&str>)),
            ("is_nullable", texts(&rows, |_| Some("YES"))),
            ("data_type", texts(&rows, |row| Some(row.field.sql_type()))),
            ("character_maximum_length", numbers(|_| None)),
            ("numeric_precision", numbers(|row| Some(digits_of(&row.field.kind)?.0))),
            ("numeric_scale", numbers(|row| digits_of(&row.field.kind)?.1)),
        ]);
        columns
    }
}

/// The precision and scale of a number: in bits, except for a decimal.
fn digits_of(kind: &DataType) -> Option<(i64, Option<i64>)> {
    match *kind {
        DataType::Decimal128(precision, scale) => Some((precision.into(), Some(scale.into()))),
        _ if kind.is_integer() => Some((64, Some(0))),
        _ => kind.is_floating().then_some((53, None)),
    }
}

pub(crate) fn texts<T, S: AsRef<str>>(rows: &[T], value: impl Fn(&T) -> Option<S>) -> ArrayRef {
    Arc::new(rows.iter().map(value).collect::<StringArray>())
}

/// The columns that name each row's table.
fn naming<T>(rows: &[T], relation: impl Fn(&T) -> &Relation) -> Vec<(&'static str, ArrayRef)> {
    vec![
        ("table_catalog", texts(rows, |_| Some(CATALOG))),
        ("table_schema", texts(rows, |_| Some(SCHEMA))),
        ("table_name", texts(rows, |row| Some(relation(row).name.clone()))),
    ]
}
