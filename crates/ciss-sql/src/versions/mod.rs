//! Earlier versions of tables, and the column `_version`.
//!
//! The catalog gives a snapshot that has the rows of a version among others, each stamped with the versions that added
//! and removed it. The binder sees the version as a view that filters on those stamps, so nothing later knows of it.

mod mentions;
mod moment;
mod stars;

use std::borrow::Cow;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use ciss_block_store::Stamp;
use ciss_scan::Snapshot;
use datafusion::common::Column;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableSource, lit};

pub(crate) use self::mentions::{Mention, take_mentions};
pub use self::moment::Moment;
use crate::Result;
use crate::declared::{Declared, lower_case_schema};
use crate::syntax::at::VERSION_COLUMN;

/// One version of a table.
#[derive(Debug, Clone)]
pub struct Dated {
    /// A snapshot with a column for each [`Stamp`], which has every row of the version.
    pub snapshot: Arc<Snapshot>,
    /// The version.
    pub version: u64,
}

impl Dated {
    /// The version's rows, from the snapshot at this place among a statement's tables.
    pub(crate) fn view(&self, place: usize, shows_version: bool) -> Result<Arc<dyn TableSource>> {
        let table = self.snapshot.table();
        let version = self.version as i64;
        let layout = table.layout();
        let source = Declared { place, schema: lower_case_schema(table) };
        let mut rows = LogicalPlanBuilder::scan(format!("#stamped {place}").as_str(), Arc::new(source), None)?;
        let columns: Vec<Expr> = rows.schema().iter().map(|field| Expr::Column(Column::from(field))).collect();
        let [added, removed] = Stamp::ALL.map(|stamp| layout.column_of(stamp));

        let mut tests = Vec::new();
        if table.column(added)?.range.max > version {
            tests.push(columns[added].clone().lt_eq(lit(version)));
        }
        if table.column(removed)?.range.min <= version {
            tests.push(columns[removed].clone().gt(lit(version)));
        }
        if let Some(condition) = conjunction(tests) {
            rows = rows.filter(condition)?;
        }
        let shown = shows_version && layout.column_named(VERSION_COLUMN).is_none();
        let stamp = shown.then(|| columns[added].clone().alias(VERSION_COLUMN));
        let own = columns[..layout.own_columns()].iter().cloned();
        Ok(Arc::new(View(rows.project(own.chain(stamp))?.build()?)))
    }
}

/// A plan that the binder puts in the place of a table's name.
struct View(LogicalPlan);

impl TableSource for View {
    fn schema(&self) -> SchemaRef {
        self.0.schema().inner().clone()
    }

    fn get_logical_plan(&self) -> Option<Cow<'_, LogicalPlan>> {
        Some(Cow::Borrowed(&self.0))
    }
}
