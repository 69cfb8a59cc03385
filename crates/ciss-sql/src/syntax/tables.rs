//! The tables that a SELECT names.

use datafusion::sql::sqlparser::ast::{Ident, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins};

/// The tables of a FROM clause, and whether any join shares columns between them.
#[derive(Default)]
pub(crate) struct Tables<'a> {
    pub factors: Vec<&'a mut TableFactor>,
    pub has_using: bool,
    pub has_natural: bool,
}

impl<'a> Tables<'a> {
    pub fn of(from: &'a mut [TableWithJoins]) -> Self {
        let mut tables = Self::default();
        for joined in from {
            tables.add(joined);
        }
        tables
    }

    fn add(&mut self, tables: &'a mut TableWithJoins) {
        use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
        for join in &tables.joins {
            if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on) =
                &join.join_operator
            {
                self.has_using |= matches!(on, JoinConstraint::Using(_));
                self.has_natural |= matches!(on, JoinConstraint::Natural);
            }
        }
        for factor in
            std::iter::once(&mut tables.relation).chain(tables.joins.iter_mut().map(|join| &mut join.relation))
        {
            match factor {
                TableFactor::NestedJoin { table_with_joins, .. } => self.add(table_with_joins),
                factor => self.factors.push(factor),
            }
        }
    }
}

pub(crate) fn alias_of(factor: &TableFactor) -> Option<Ident> {
    match factor {
        TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } => {
            Some(alias.name.clone())
        }
        TableFactor::Table { name, .. } => name.0.last()?.as_ident().cloned(),
        _ => None,
    }
}

/// `AS name`, with no names for the columns.
pub(crate) fn plain_alias(name: Ident) -> TableAlias {
    TableAlias { explicit: true, name, columns: Vec::new(), at: None }
}
