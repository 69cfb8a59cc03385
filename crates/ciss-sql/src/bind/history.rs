//! Binding the mentions of a table in a statement that asks about its history.

use std::sync::Arc;

use ciss_scan::Snapshot;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::sql::sqlparser::ast::{self, SelectItem, SetExpr, Statement};
use datafusion::sql::sqlparser::parser::Parser;

use super::{Binder, Tables, Vocabulary};
use crate::dialect::Compiler;
use crate::statement::VersionRead;
use crate::syntax::grammar::Grammar;
use crate::versions::Mention;
use crate::{Catalog, Moment, Result, dialect};

impl Vocabulary {
    /// Adds a source for each mention of one table. If any asks of its history, all go through that, to share a sample.
    pub(super) fn add_mentions(
        &self,
        name: &str,
        present: Arc<Snapshot>,
        mentions: &[Mention],
        catalog: &dyn Catalog,
        tables: &mut Tables,
    ) -> Result<()> {
        let own = || mentions.iter().enumerate().filter(|(_, mention)| mention.table == name);
        if own().all(|(_, mention)| mention.at.is_none() && !mention.shows_version) {
            for (number, _) in own() {
                tables.add_present(Mention::name_of(number), name, present.clone());
            }
            return Ok(());
        }
        let moment = |(_, mention): (usize, &Mention)| match &mention.at {
            Some(clause) => Moment::new(clause.unit, self.constant(&clause.value)),
            None => Ok(Moment::Latest),
        };
        let moments = own().map(moment).collect::<Result<Vec<_>>>()?;
        for ((number, mention), dated) in own().zip(catalog.versions(name, &moments)?) {
            let place = tables.place_of(name, &dated.snapshot);
            tables.sources.push((Mention::name_of(number), dated.view(place, mention.shows_version)?));
            tables.versions.push(VersionRead { place, version: dated.version });
        }
        Ok(())
    }

    /// The value of an expression, if it has one without any table.
    fn constant(&self, expr: &ast::Expr) -> Option<ScalarValue> {
        let mut statement = Parser::parse_sql(&Grammar, "SELECT 0").ok()?.pop()?;
        let Statement::Query(query) = &mut statement else { return None };
        let SetExpr::Select(select) = &mut *query.body else { return None };
        select.projection = vec![SelectItem::UnnamedExpr(expr.clone())];
        let binder = Binder { vocabulary: self, sources: Vec::new(), options: self.options.clone() };
        let bound = ciss_sql_generics::bind(statement, &binder).ok()?.expressions().pop()?.unalias();
        let coerced = dialect::coerce(bound, &DFSchema::empty()).ok()?;
        Compiler::new(self.options.clone()).constant(&coerced)
    }
}
