//! A statement that is bound to schemas alone, and one run of it on snapshots.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use ciss_scan::Snapshot;
use datafusion::logical_expr::LogicalPlan;

use crate::SqlSize;
use crate::declared::Declared;
use crate::{Feed, Result, dialect, weight};

/// A statement whose names are resolved. It holds no data and no state of a run, so it can be kept and run again.
#[derive(Debug)]
pub struct Statement {
    /// The columns of its result.
    pub columns: Vec<ResultColumn>,
    /// The size of its SQL and its views', which bounds how deep its expressions are.
    pub size: SqlSize,
    pub(crate) plan: LogicalPlan,
    /// The name of each table that it reads, and the schema that it was bound to.
    pub(crate) tables: Vec<(String, SchemaRef)>,
    /// Each version that it reads through a table's history.
    pub(crate) versions: Vec<VersionRead>,
    /// The name and query of each view that was written out in it.
    pub(crate) views: Vec<(String, Arc<str>)>,
    pub(crate) feeds: Vec<Arc<dyn Feed>>,
    /// Whether its plan has a feed or the rows of a listing, which go out of date.
    pub(crate) holds_rows: bool,
    /// Its result, if that is known without any plan.
    pub(crate) answer: Option<RecordBatch>,
}

impl Statement {
    /// One with a plan, and nothing else.
    pub(crate) fn of(plan: LogicalPlan) -> Self {
        Self {
            columns: Vec::new(),
            size: SqlSize::default(),
            plan,
            tables: Vec::new(),
            versions: Vec::new(),
            views: Vec::new(),
            feeds: Vec::new(),
            holds_rows: false,
            answer: None,
        }
    }

    /// The rows of the files that it reads.
    pub fn fed_rows(&self) -> u64 {
        self.feeds.iter().map(|feed| feed.rows()).sum()
    }

    /// The type of each of its result's columns.
    pub fn column_types(&self) -> Result<Vec<DataType>> {
        let plan = dialect::coerce_plan(self.plan.clone())?;
        let mut types = Vec::with_capacity(self.columns.len());
        let mut place = 0;
        for column in &self.columns {
            let kind = plan.schema().field(place).data_type().clone();
            types.push(if column.items > 0 { DataType::new_list(kind, true) } else { kind });
            place += column.items.max(1);
        }
        Ok(types)
    }

    /// Whether none of its expressions can make much text, or work long on it.
    pub fn is_modest(&self) -> bool {
        weight::is_modest(&self.plan)
    }
}

/// One version of a statement's table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct VersionRead {
    /// The table's place among the statement's.
    pub place: usize,
    pub version: u64,
}

/// A column of a result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResultColumn {
    /// Its name, as the user or the table spells it.
    pub name: String,
    /// Whether it is made of aggregates that can be estimated.
    pub estimable: bool,
    /// If it is a list, how many columns of the plan are its items. Otherwise zero.
    pub items: usize,
}

/// A statement with one snapshot of each table that it reads.
#[derive(Debug)]
pub struct Query {
    /// The statement.
    pub statement: Arc<Statement>,
    /// The snapshots.
    pub tables: Vec<Arc<Snapshot>>,
}

impl Query {
    /// One whose result is these rows.
    pub fn answered(rows: RecordBatch) -> Self {
        let column = |name: &String| ResultColumn { name: name.clone(), estimable: false, items: 0 };
        let columns = rows.schema_ref().fields().iter().map(|field| column(field.name())).collect();
        let statement = Statement { columns, answer: Some(rows), ..Statement::of(LogicalPlan::default()) };
        Self { statement: Arc::new(statement), tables: Vec::new() }
    }

    /// The name, version and seed of each table that it reads. Where it reads several versions of one, all but the
    /// latest are named like `ledger@6`.
    pub fn versions(&self) -> Vec<(String, u64, u64)> {
        let dated = &self.statement.versions;
        let is_present = |place: &usize| dated.iter().all(|other| other.place != *place);
        let present = |place: usize| VersionRead { place, version: self.tables[place].table().manifest().version };
        let mut read: Vec<_> = (0..self.tables.len()).filter(is_present).map(present).collect();
        read.extend(dated);
        read.sort_unstable();
        read.dedup();
        let describe = |&VersionRead { place, version }: &VersionRead| {
            let manifest = self.tables[place].table().manifest();
            let key = |place: usize| &self.statement.tables[place].0;
            let is_latest = read.iter().all(|other| other.version <= version || key(other.place) != key(place));
            let name = if is_latest { manifest.name.clone() } else { format!("{}@{version}", manifest.name) };
            (name, version, manifest.layout.seed)
        };
        read.iter().map(describe).collect()
    }

    pub(crate) fn snapshot(&self, declared: &Declared) -> Option<&Arc<Snapshot>> {
        self.tables.get(declared.place)
    }

    /// A subtree as a query of its own, on the same snapshots.
    pub(crate) fn part(&self, plan: LogicalPlan) -> Self {
        let statement = Statement { tables: self.statement.tables.clone(), ..Statement::of(plan) };
        Self { statement: Arc::new(statement), tables: self.tables.clone() }
    }
}
