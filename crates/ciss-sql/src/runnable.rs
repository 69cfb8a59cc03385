//! A query's plan with its data in place, for DataFusion to run.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

use crate::declared::Declared;
use crate::general::{FeedProvider, Provider, Usage};
use crate::{Part, Query, Result};

impl Query {
    /// The plan for DataFusion, with rows in the place of each part that is known.
    pub(crate) fn runnable(&self, known: &[(&Part, RecordBatch)], usage: &Arc<Usage>) -> Result<LogicalPlan> {
        let mut plan = self.statement.plan.clone();
        if !known.is_empty() {
            let replace = |node: LogicalPlan| {
                let rows = known.iter().find(|(part, _)| part.plan == node).map(|(_, rows)| rows);
                Ok(match (rows, &node) {
                    (Some(rows), _) => Transformed::new(in_place_of(&node, rows)?, true, TreeNodeRecursion::Jump),
                    (None, LogicalPlan::RecursiveQuery(_)) => Transformed::new(node, false, TreeNodeRecursion::Jump),
                    (None, _) => Transformed::no(node),
                })
            };
            plan = plan.transform_down_with_subqueries(replace)?.data;
        }
        let provide = |node: LogicalPlan| match node {
            LogicalPlan::TableScan(mut scan) => {
                if let Some(snapshot) = Declared::of(&scan).and_then(|declared| self.snapshot(declared)) {
                    scan.source =
                        provider_as_source(Arc::new(Provider::in_lower_case(snapshot.clone(), usage.clone())));
                } else if let Some(feed) = FeedProvider::of(&scan) {
                    scan.source = provider_as_source(Arc::new(feed.counted_in(usage.clone())));
                }
                Ok(Transformed::yes(LogicalPlan::TableScan(scan)))
            }
            other => Ok(Transformed::no(other)),
        };
        Ok(plan.transform_up_with_subqueries(provide)?.data)
    }
}

/// A plan that gives these rows under the names of another's columns.
fn in_place_of(plan: &LogicalPlan, rows: &RecordBatch) -> datafusion::common::Result<LogicalPlan> {
    let table = MemTable::try_new(rows.schema(), vec![vec![rows.clone()]])?;
    let scan = LogicalPlanBuilder::scan("#known", provider_as_source(Arc::new(table)), None)?;
    let named = scan.schema().iter().zip(plan.schema().iter());
    let columns: Vec<Expr> =
        named.map(|(own, (table, field))| Expr::from(own).alias_qualified(table.cloned(), field.name())).collect();
    scan.project(columns)?.build()
}
