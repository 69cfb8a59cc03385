//! The tables, subqueries and functions of `FROM`.

use std::rc::Rc;

use ciss::datafusion::sql::sqlparser::ast::{Expr, ObjectName, TableAlias, TableFactor};

use super::calls::{plain_arguments, record_fields};
use super::scope::Column;
use super::{Relation, Row, Scalar, Scope, folded, split_name, unsupported};
use crate::catalog::relations::Definition;
use crate::failure::{Result, State};
use crate::values::{Base, Value};

impl Relation {
    pub fn aliased(mut self, own_name: Option<String>, alias: Option<&TableAlias>) -> Self {
        let table = alias.map(|alias| folded(&alias.name)).or(own_name);
        if table.is_some() {
            for column in &mut self.columns {
                column.table.clone_from(&table);
            }
        }
        for (column, new) in self.columns.iter_mut().zip(alias.iter().flat_map(|alias| &alias.columns)) {
            column.name = folded(&new.name);
        }
        self
    }
}

pub(super) fn is_lateral(factor: &TableFactor) -> bool {
    match factor {
        TableFactor::Derived { lateral, .. } => *lateral,
        TableFactor::Table { args, .. } => args.is_some(),
        _ => !matches!(factor, TableFactor::NestedJoin { .. }),
    }
}

impl Scope<'_> {
    pub fn table(&self, factor: &TableFactor) -> Result<Relation> {
        match factor {
            TableFactor::Table { name, alias, args: None, sample: None, .. } => {
                Ok(self.named_table(name)?.aliased(Some(split_name(name).1), alias.as_ref()))
            }
            TableFactor::Table { name, alias, args: Some(list), with_ordinality, .. } => {
                self.function_table(&split_name(name).1, plain_arguments(&list.args)?, *with_ordinality, alias.as_ref())
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                self.function_table(&split_name(name).1, plain_arguments(args)?, *with_ordinality, alias.as_ref())
            }
            TableFactor::UNNEST { alias, array_exprs, with_ordinality, .. } => {
                self.function_table("unnest", array_exprs.iter().collect(), *with_ordinality, alias.as_ref())
            }
            TableFactor::Derived { subquery, alias, sample: None, .. } => {
                Ok(self.cached(|| self.query(subquery))?.aliased(None, alias.as_ref()))
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let join = || Ok(self.joined(std::slice::from_ref(table_with_joins))?.into_relation());
                Ok(self.cached(|| self.binder.deeper(join))?.aliased(None, alias.as_ref()))
            }
            _ => Err(unsupported(factor)),
        }
    }

    fn named_table(&self, name: &ObjectName) -> Result<Relation> {
        let (schema, table) = split_name(name);
        if let Some(named) = self.named_query(&table)
            && schema.is_none()
        {
            return Ok(named);
        }
        let Some(definition) = Definition::find(schema.as_deref(), &table) else {
            let rule = "a statement on the catalogue cannot read stored tables too";
            return Err(State::NoTable.because(format!("the catalogue has no relation {name}; {rule}")));
        };
        let columns = definition.fields.iter().map(|field| Column::new(&field.name, field.kind)).collect();
        Ok(Relation { columns, rows: Rc::new(move |frame| frame.catalog.rows(definition)) })
    }

    fn function_table(
        &self,
        name: &str,
        arguments: Vec<&Expr>,
        is_numbered: bool,
        alias: Option<&TableAlias>,
    ) -> Result<Relation> {
        let (call, is_set) = self.listed_call(name, self.expressions(arguments)?)?;
        self.expect_no_extras("FROM")?;
        let fields = record_fields(name);
        let mut columns: Vec<Column> = fields.iter().map(|&(name, base)| Column::new(name, base)).collect();
        if columns.is_empty() {
            let column_name = match alias {
                _ if name == "pg_partition_ancestors" => "relid".into(),
                Some(alias) => folded(&alias.name),
                None => name.into(),
            };
            columns.push(Column::new(column_name, call.kind));
        }
        if is_numbered {
            columns.push(Column::new("ordinality", Base::Int8));
        }
        let row = move |(number, item): (i64, &Value)| -> Row {
            let values = if fields.is_empty() { std::slice::from_ref(item) } else { item.items() };
            values.iter().cloned().chain(is_numbered.then_some(Value::Int(number))).collect()
        };
        let list =
            if is_set { call } else { Scalar::new(call.kind, move |frame| Ok(Value::from_iter([call.at(frame)?]))) };
        let relation = Relation::new(columns, move |frame| Ok((1..).zip(list.at(frame)?.items()).map(row).collect()));
        Ok(relation.aliased(Some(name.into()), alias))
    }
}
