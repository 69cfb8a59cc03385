//! Finds what each name after FROM and JOIN stands for.

use std::sync::Arc;

use arrow::array::RecordBatch;
use ciss_scan::Snapshot;

use crate::syntax::scopes::TableName;
use crate::views::{NamedView, expand};
use crate::{Catalog, Engine, Feed, Found, Parsed, Result, SqlError, SqlSize, with_stack_for};

const MAX_VIEW_DEPTH: usize = 32;

/// A statement with its views written out, and with a snapshot of each table that it names.
#[derive(Debug, Clone)]
pub struct Resolved {
    pub(crate) parsed: Parsed,
    pub(crate) tables: Vec<(String, Arc<Snapshot>)>,
    /// The name and query of each view.
    pub(crate) views: Vec<(String, Arc<str>)>,
    pub(crate) feeds: Vec<(String, Arc<dyn Feed>)>,
    /// The rows of each listing, by `schema.name`.
    pub(crate) listings: Vec<(String, RecordBatch)>,
    /// The queries of the views that lie in subqueries.
    pub(crate) enclosed_views: Vec<Arc<str>>,
}

impl Resolved {
    /// Whether it is so small that planning it is sure to be quick. A listing takes work for every table.
    pub fn is_small(&self) -> bool {
        let outline = &self.parsed.outline;
        outline.is_small && !outline.table_names.iter().any(|name| matches!(name, TableName::Listing { .. }))
    }

    /// Its size, for [`with_stack_for`].
    pub fn size(&self) -> SqlSize {
        self.parsed.size
    }

    /// Looks up the names that are new, and gives those that are views'.
    fn look_up(&mut self, catalog: &dyn Catalog) -> Result<Vec<(String, Arc<str>)>> {
        let mut views = Vec::new();
        for name in &self.parsed.outline.table_names {
            let (TableName::Bare(name) | TableName::Qualified(name)) = name else { continue };
            if self.tables.iter().any(|(known, _)| known == name) || self.feeds.iter().any(|(known, _)| known == name) {
                continue;
            }
            match catalog.find(name)? {
                Some(Found::Table(snapshot)) => self.tables.push((name.clone(), snapshot)),
                Some(Found::View(sql)) => views.push((name.clone(), sql)),
                Some(Found::Feed(feed)) => self.feeds.push((name.clone(), feed)),
                // It may be the name of a recursive WITH clause. If not, the binder says what is missing.
                None => {}
            }
        }
        Ok(views)
    }

    /// Adds the rows of the listings that it names. That takes work for every table, so it is a step of its own.
    pub fn add_listings(&mut self, catalog: &dyn Catalog) -> Result<()> {
        for name in &self.parsed.outline.table_names {
            if let TableName::Listing { schema, name } = name
                && let Some(rows) = catalog.listing(schema, name)?
            {
                self.listings.push((format!("{schema}.{name}"), rows));
            }
        }
        Ok(())
    }
}

impl Engine {
    /// Finds a statement's tables, and writes out its views.
    pub fn resolve(&self, parsed: Parsed, catalog: &dyn Catalog) -> Result<Resolved> {
        let mut resolved = Resolved {
            parsed,
            tables: Vec::new(),
            views: Vec::new(),
            feeds: Vec::new(),
            listings: Vec::new(),
            enclosed_views: Vec::new(),
        };
        for depth in 0.. {
            let views = resolved.look_up(catalog)?;
            let Some((name, _)) = views.first() else { break };
            if depth == MAX_VIEW_DEPTH {
                let reason = format!("view {name:?} depends on itself, or lies under {MAX_VIEW_DEPTH} other views");
                return Err(SqlError::Invalid(reason));
            }
            let size = views.iter().fold(resolved.size(), |size, (_, sql)| size + SqlSize::of(sql));
            let (parsed, has_grown) =
                with_stack_for(size, || self.write_out(resolved.parsed, &views, &mut resolved.enclosed_views))?;
            resolved.parsed = parsed;
            resolved.views.extend(views);
            if !has_grown {
                break;
            }
        }
        Ok(resolved)
    }

    fn write_out(
        &self,
        mut parsed: Parsed,
        views: &[(String, Arc<str>)],
        enclosed: &mut Vec<Arc<str>>,
    ) -> Result<(Parsed, bool)> {
        let read = |(name, sql): &(String, Arc<str>)| {
            let parsed = self.parse(sql)?;
            parsed.check_as_view()?;
            Ok(NamedView { name: name.clone(), sql: sql.clone(), parsed })
        };
        let has_grown = expand(&mut parsed, &views.iter().map(read).collect::<Result<Vec<_>>>()?, enclosed)?;
        parsed.check_again()?;
        Ok((parsed, has_grown))
    }
}
