//! The tables that a SELECT names.

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins,
};

/// The tables of a FROM clause, and whether any join shares columns between them.
#[derive(Default)]
pub(crate) struct Tables<'a> {
    pub factors: Vec<&'a mut TableFactor>,
    /// What follows each ON.
    pub conditions: Vec<&'a mut Expr>,
    pub has_using: bool,
    pub has_natural: bool,
    pub has_left_join: bool,
    /// Whether any join is a right or a full one.
    pub adds_right_rows: bool,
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
        use JoinOperator::{Anti, FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter, Semi};
        self.add_table(&mut tables.relation);
        for join in &mut tables.joins {
            self.add_table(&mut join.relation);
            self.has_left_join |= matches!(join.join_operator, Left(_) | LeftOuter(_));
            self.adds_right_rows |= matches!(join.join_operator, Right(_) | RightOuter(_) | FullOuter(_));
            match &mut join.join_operator {
                Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on) => {
                    match on {
                        JoinConstraint::On(condition) => self.conditions.push(condition),
                        JoinConstraint::Using(_) => self.has_using = true,
                        JoinConstraint::Natural => self.has_natural = true,
                        JoinConstraint::None => {}
                    }
                }
                Semi(JoinConstraint::On(condition)) | Anti(JoinConstraint::On(condition)) => {
                    self.conditions.push(condition)
                }
                _ => {}
            }
        }
    }

    fn add_table(&mut self, table: &'a mut TableFactor) {
        match table {
            TableFactor::NestedJoin { table_with_joins, .. } => self.add(table_with_joins),
            table => self.factors.push(table),
        }
    }
}

pub(crate) fn alias_of(factor: &TableFactor) -> Option<Ident> {
    match factor {
        TableFactor::Table { alias: Some(alias), .. }
        | TableFactor::Derived { alias: Some(alias), .. }
        | TableFactor::NestedJoin { alias: Some(alias), .. } => Some(alias.name.clone()),
        TableFactor::Table { name, .. } => name.0.last()?.as_ident().cloned(),
        _ => None,
    }
}

/// `AS name`, with no names for the columns.
pub(crate) fn plain_alias(name: Ident) -> TableAlias {
    TableAlias { explicit: true, name, columns: Vec::new(), at: None }
}
