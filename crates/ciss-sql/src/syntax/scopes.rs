//! What a name after FROM or JOIN stands for, given the WITH clauses around it.

use datafusion::sql::sqlparser::ast::{ObjectName, Query, SetExpr};

/// The schemas that hold every table and view: DuckDB's name for it, and Postgres's.
pub(crate) const OWN_SCHEMAS: [&str; 2] = ["main", "public"];

/// A table's name, in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum TableName {
    /// A WITH clause's, or else a table's or view's.
    Bare(String),
    /// A table's or view's.
    Qualified(String),
    /// That of a listing in another schema, such as `information_schema.tables`.
    Listing { schema: String, name: String },
}

impl TableName {
    pub fn of(name: &ObjectName) -> Option<Self> {
        let mut parts = name.0.iter().rev().map(|part| part.as_ident().map(|part| part.value.to_lowercase()));
        let name = parts.next()??;
        Some(match parts.next().flatten() {
            None => Self::Bare(name),
            Some(schema) if OWN_SCHEMAS.contains(&schema.as_str()) => Self::Qualified(name),
            Some(schema) => Self::Listing { schema, name },
        })
    }
}

/// The WITH clauses of the queries that a walk is within.
#[derive(Default)]
pub(crate) struct WithScopes(Vec<Clause>);

struct Clause {
    name: String,
    query: *const Query,
    is_recursive: bool,
    /// Whether the walk has left its query.
    is_defined: bool,
}

impl WithScopes {
    pub fn enter(&mut self, query: &Query) {
        let Some(with) = &query.with else { return };
        self.0.extend(with.cte_tables.iter().map(|clause| Clause {
            name: clause.alias.name.value.to_lowercase(),
            query: &raw const *clause.query,
            is_recursive: with.recursive && matches!(*clause.query.body, SetExpr::SetOperation { .. }),
            is_defined: false,
        }));
    }

    pub fn leave(&mut self, query: &Query) {
        self.0.truncate(self.0.len() - query.with.as_ref().map_or(0, |with| with.cte_tables.len()));
        for clause in &mut self.0 {
            clause.is_defined |= std::ptr::eq(clause.query, query);
        }
    }

    /// Whether a name is that of a clause which is complete.
    pub fn defines(&self, name: &str) -> bool {
        self.0.iter().any(|clause| clause.is_defined && clause.name == name)
    }

    /// Whether it is that, or the name of a recursive clause within itself.
    pub fn hides(&self, name: &str) -> bool {
        self.0.iter().any(|clause| (clause.is_defined || clause.is_recursive) && clause.name == name)
    }

    /// The table or view that a name stands for, unless it stands for something else.
    pub fn stored(&self, name: &ObjectName) -> Option<String> {
        match TableName::of(name)? {
            TableName::Bare(name) if !self.hides(&name) => Some(name),
            TableName::Qualified(name) => Some(name),
            _ => None,
        }
    }
}
