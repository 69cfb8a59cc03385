//! `*` in a statement that has a join with USING or NATURAL.
//!
//! Of a shared column, DataFusion keeps the copy whose table's name sorts first, where SQL keeps the leftmost. It also
//! takes a subquery's tables for those of the same names outside it. So the tables under a `*` are given names that no
//! others have, and that sort as they stand. Such a name has a schema, which a reference may leave out.

use std::collections::HashMap;

use datafusion::common::{Result, TableReference};
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::sql::sqlparser::ast::{
    Ident, Select, SelectItem, SelectItemQualifiedWildcardKind, TableAlias, TableFactor, TableWithJoins,
};

use crate::error::UNSHOWN_SCHEMA;
use crate::syntax::tables::{Tables, alias_of, plain_alias};

/// Marks the tables that need such a name. It must see each SELECT after its subqueries and WITH clauses.
#[derive(Default)]
pub(crate) struct TableOrder {
    has_seen_sharing: bool,
    marked: usize,
    /// The schema of each table of the latest SELECT.
    schemas: HashMap<String, Ident>,
}

impl TableOrder {
    pub fn mark(&mut self, select: &mut Select) {
        let tables = Tables::of(&mut select.from);
        self.has_seen_sharing |= tables.has_using || tables.has_natural;
        let has_star = select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_)));
        if self.has_seen_sharing && has_star && tables.factors.len() > 1 {
            self.schemas.clear();
            select.from.iter_mut().for_each(|chain| self.mark_chain(chain));
            select.projection.iter_mut().for_each(|item| self.add_schema(item));
        }
    }

    /// Unlike a column, `table.*` cannot leave the schema out.
    fn add_schema(&self, item: &mut SelectItem) {
        if let SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) = item
            && let Some(table) = name.0.last().and_then(|table| table.as_ident())
            && let Some(schema) = self.schemas.get(&table.value)
        {
            *name = vec![schema.clone(), table.clone()].into();
        }
    }

    fn mark_chain(&mut self, chain: &mut TableWithJoins) {
        self.mark_table(&mut chain.relation);
        chain.joins.iter_mut().for_each(|join| self.mark_table(&mut join.relation));
    }

    /// The schema goes in the alias's AT, which this dialect has no other use for.
    fn mark_table(&mut self, table: &mut TableFactor) {
        if let TableFactor::NestedJoin { table_with_joins, alias: None } = table {
            return self.mark_chain(table_with_joins);
        }
        if let (Some(name), Some(alias)) = (alias_of(table), alias_in(table)) {
            self.marked += 1;
            let schema = Ident::new(format!("{UNSHOWN_SCHEMA}{:06}", self.marked));
            self.schemas.insert(name.value.clone(), schema.clone());
            alias.get_or_insert(plain_alias(name)).at = Some(schema);
        }
    }
}

fn alias_in(factor: &mut TableFactor) -> Option<&mut Option<TableAlias>> {
    match factor {
        TableFactor::Table { alias, .. }
        | TableFactor::Derived { alias, .. }
        | TableFactor::NestedJoin { alias, .. } => Some(alias),
        _ => None,
    }
}

/// Gives the marked tables their names.
#[derive(Debug)]
pub(crate) struct OrderedTables;

impl RelationPlanner for OrderedTables {
    fn plan_relation(
        &self,
        mut table: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        let name = alias_in(&mut table).and_then(Option::as_mut).and_then(|alias| {
            let schema = alias.at.take_if(|schema| schema.value.starts_with(UNSHOWN_SCHEMA))?;
            Some(TableReference::partial(schema.value, alias.name.value.as_str()))
        });
        let Some(name) = name else { return Ok(RelationPlanning::Original(Box::new(table))) };
        let plan = LogicalPlanBuilder::from(context.plan(table)?).alias(name)?.build()?;
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, None))))
    }
}
