//! DataFusion's expressions as the scan's predicates, numbers and group keys.
//!
//! Each expression takes the first of three forms that fits: native, worked out once for each key of a column that
//! has few, or opaque.

mod calls;
mod conditions;
mod domain;
mod keys;
mod leaf;
mod listing;
mod logic;
mod lookup;
mod numbers;
mod operands;
mod relation;
mod scaled;
mod sought;
mod star;
mod tabulated;
mod terms;
mod value;

use std::sync::Arc;

use arrow::datatypes::DataType;
use ciss_exec::Aggregate;
use ciss_plan::{ColumnType, Field, Join, KeyRange, Opaque, Predicate, ScanRequest, Sum, Term};
use ciss_scan::{Interrupt, Sources};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchemaRef};
use datafusion::logical_expr::{Expr, ExprSchemable};

pub(crate) use self::calls::CallKind;
pub use self::leaf::LeafPlan;
pub(crate) use self::listing::{Leading, LoweredListing, listing};
pub(crate) use self::logic::{Logic, compare};
pub(crate) use self::lookup::LookupIndex;
pub(crate) use self::numbers::{branches, float_function};
pub(crate) use self::relation::{JoinedTable, Relation};
pub(crate) use self::value::Value;
use crate::dialect::{Compiler, columns_of};
use crate::fit::Fit;
use crate::{Result, dialect};

const TRIES_PER_NODE: usize = 32;

/// Leaves the function with `None` unless the lowering gave a value.
macro_rules! some {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}
pub(crate) use some;

pub(crate) struct Lowering {
    compiler: Compiler,
    /// The columns of all the tables.
    schema: DFSchemaRef,
    /// Where each of them comes from.
    origins: Vec<Field>,
    sources: Sources,
    joins: Vec<Join>,
    /// The columns in use, and the keys of each.
    fields: Vec<Field>,
    ranges: Vec<KeyRange>,
    /// How many more nodes may be tried natively. Each form that fails is tried again as the next, which multiplies.
    tries_left: usize,
}

/// A lowered aggregation.
pub(crate) struct Lowered {
    pub plan: LeafPlan,
    pub key_types: Vec<DataType>,
    /// For each list of calls.
    pub aggregates: Vec<Vec<Aggregate>>,
}

pub(crate) fn lower(
    compiler: &Compiler,
    relation: Relation,
    keys: Vec<Expr>,
    calls: Vec<Vec<Expr>>,
    interrupt: &Interrupt,
) -> Fit<Lowered> {
    let (mut lowering, conditions) = star::arrange(compiler, relation, interrupt)?;
    let mut request = lowering.request(conditions)?;
    let key_types = lowering.group_by(keys, &mut request)?;
    if !key_types.is_empty() {
        request.sums.push(Sum { condition: Predicate::Constant(true), term: Term::Witness });
    }
    let lower_all = |calls: Vec<Expr>| calls.into_iter().map(|call| lowering.aggregate(call, &mut request)).collect();
    let aggregates = calls.into_iter().map(lower_all).collect::<Fit<_>>()?;
    // An exact statistic finds the groups of its own rows, which leaves only the other rows to be looked through.
    if !key_types.is_empty()
        && let Some(exact) = request.statistics.iter().find(|one| one.quantile().is_none())
    {
        request.sums[0].condition = exact.condition.clone().negate();
    }
    Ok(Lowered { plan: lowering.finish(request, interrupt)?, key_types, aggregates })
}

impl Lowering {
    /// For one table, whose columns `schema` names.
    pub fn of_table(compiler: &Compiler, sources: Sources, schema: DFSchemaRef) -> Self {
        let origins = (0..schema.fields().len()).map(|column| Field { join: None, column }).collect();
        Self {
            compiler: compiler.clone(),
            schema,
            origins,
            sources,
            joins: Vec::new(),
            fields: Vec::new(),
            ranges: Vec::new(),
            tries_left: 0,
        }
    }

    /// A request for the rows on which all these conditions are true.
    pub fn request(&mut self, conditions: Vec<Expr>) -> Result<ScanRequest> {
        let sought_texts = conditions.iter().find_map(|condition| self.sought_texts(condition));
        Ok(ScanRequest { filter: self.filter(conditions)?, sought_texts, ..ScanRequest::default() })
    }

    /// Gives a request its groups, and returns the type of each key.
    fn group_by(&mut self, keys: Vec<Expr>, request: &mut ScanRequest) -> Result<Vec<DataType>> {
        let keys = keys.into_iter().map(|key| self.coerce(key)).collect::<Result<Vec<_>>>()?;
        request.groups = keys.iter().map(|key| self.group_key(key, &request.filter)).collect::<Result<_>>()?;
        keys.iter().map(|key| self.type_of(key)).collect()
    }

    /// Gives a request the fields and joins that have been used.
    pub fn finish(self, request: ScanRequest, interrupt: &Interrupt) -> Result<LeafPlan> {
        let Self { fields, joins, sources, .. } = self;
        sources.load_dimension_columns(&fields, interrupt)?;
        Ok(LeafPlan { request: ScanRequest { fields, joins, ..request }, sources })
    }

    /// The rows on which all these conditions are true.
    fn filter(&mut self, conditions: Vec<Expr>) -> Result<Predicate> {
        let mut filter = Predicate::Constant(true);
        for condition in conditions {
            let condition = self.coerce(condition)?.cast_to(&DataType::Boolean, &*self.schema)?;
            filter = filter.and(self.where_it_is(true, &condition)?);
        }
        Ok(filter.own_tests_first(&self.fields))
    }

    /// Readies an expression for lowering.
    fn coerce(&mut self, expr: Expr) -> Result<Expr> {
        let expr = dialect::coerce(expr, &self.schema)?;
        expr.apply(|_| {
            self.tries_left += TRIES_PER_NODE;
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(expr)
    }

    /// Uses up one try, if any is left.
    fn spend_try(&mut self) -> bool {
        let has_try = self.tries_left > 0;
        self.tries_left = self.tries_left.saturating_sub(1);
        has_try
    }

    fn type_of(&self, expr: &Expr) -> Result<DataType> {
        Ok(dialect::try_type_of(expr, &self.schema)?)
    }

    fn field(&mut self, column: &Column) -> Result<usize> {
        self.field_at(self.schema.index_of_column(column)?)
    }

    /// The field of the column at a place in the schema.
    pub fn field_at(&mut self, place: usize) -> Result<usize> {
        let origin = self.origins[place];
        if let Some(known) = self.fields.iter().position(|&field| field == origin) {
            return Ok(known);
        }
        self.ranges.push(self.sources.range(origin, &self.fields, &self.joins)?);
        self.fields.push(origin);
        Ok(self.fields.len() - 1)
    }

    /// The field and type of a column whose every value has a key.
    fn keyed(&mut self, column: &Column) -> Result<Option<(usize, ColumnType)>> {
        let field = self.field(column)?;
        let origin = self.fields[field];
        Ok(self.sources.summary(origin)?.keyed.then(|| (field, self.sources.column(origin).kind.clone())))
    }

    fn ranges(&self) -> impl Fn(usize) -> KeyRange {
        |field| self.ranges[field]
    }

    fn opaque(&mut self, expr: &Expr) -> Result<Arc<dyn Opaque>> {
        let fields = columns_of(expr).into_iter().map(|column| self.field(column)).collect::<Result<_>>()?;
        Ok(Arc::new(self.compiler.compile(expr, &self.schema, fields)?))
    }
}
