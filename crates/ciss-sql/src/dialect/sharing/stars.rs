//! `*` over a join with USING or NATURAL.
//!
//! Of a shared column, DataFusion keeps the copy whose table's name sorts first, where SQL keeps the leftmost. So the
//! tables are given names that sort as they stand. Such a name has a schema, which a reference may leave out.

use datafusion::common::{Result, TableReference};
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::sql::sqlparser::ast::{Ident, Select, SelectItem, TableAlias, TableFactor};

use crate::syntax::tables::{Tables, alias_of, plain_alias};

/// Marks the tables that need such a name. Its schema goes in the alias's AT, which this dialect has no other use for.
pub(crate) fn order_tables(select: &mut Select) {
    if !select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_))) {
        return;
    }
    let tables = Tables::of(&mut select.from);
    let is_sorted = tables.factors.iter().map(|factor| alias_of(factor).map(|name| name.value)).is_sorted();
    if is_sorted || !(tables.has_using || tables.has_natural) {
        return;
    }
    for (place, factor) in tables.factors.into_iter().enumerate().skip(1) {
        if let (Some(name), Some(alias)) = (alias_of(factor), alias_in(factor)) {
            let alias = alias.get_or_insert(plain_alias(name));
            alias.at = Some(Ident::new(format!("#{place:04}")));
        }
    }
}

fn alias_in(factor: &mut TableFactor) -> Option<&mut Option<TableAlias>> {
    match factor {
        TableFactor::Table { alias, .. } | TableFactor::Derived { alias, .. } => Some(alias),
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
            let schema = alias.at.take_if(|schema| schema.value.starts_with('#'))?;
            Some(TableReference::partial(schema.value, alias.name.value.as_str()))
        });
        let Some(name) = name else { return Ok(RelationPlanning::Original(Box::new(table))) };
        let plan = LogicalPlanBuilder::from(context.plan(table)?).alias(name)?.build()?;
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, None))))
    }
}
