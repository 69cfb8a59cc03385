//! DataFusion's expressions as the scan's predicates, numbers and group keys.
//!
//! Each expression takes the first of three forms that fits: native, worked out once for each key of a column that
//! has few, or opaque.

mod conditions;
mod domain;
mod keys;
mod numbers;
mod star;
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

pub(crate) use self::conditions::{Logic, compare};
pub(crate) use self::numbers::{branches, float_function, some};
pub(crate) use self::terms::kind_of;
pub(crate) use self::value::Value;
use crate::compile::{Compiler, columns_of};
use crate::split::{Fit, Relation};
use crate::{Result, dialect};

const TRIES_PER_NODE: usize = 32;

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
    pub request: ScanRequest,
    pub sources: Sources,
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
    let filter = lowering.filter(conditions)?;
    let keys = keys.into_iter().map(|key| lowering.coerce(key)).collect::<Result<Vec<_>>>()?;
    let key_types = keys.iter().map(|key| lowering.type_of(key)).collect::<Result<_>>()?;
    let groups = keys.iter().map(|key| lowering.group_key(key, &filter)).collect::<Result<_>>()?;
    let mut sums = Vec::new();
    if !keys.is_empty() {
        sums.push(Sum { condition: Predicate::Constant(true), term: Term::Witness });
    }
    let lower_all = |calls: Vec<Expr>| calls.into_iter().map(|call| lowering.aggregate(call, &mut sums)).collect();
    let aggregates = calls.into_iter().map(lower_all).collect::<Fit<_>>()?;
    let Lowering { fields, joins, sources, .. } = lowering;
    sources.load_dimension_columns(&fields, interrupt)?;
    Ok(Lowered { request: ScanRequest { fields, joins, filter, groups, sums }, sources, key_types, aggregates })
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

    pub fn into_fields(self) -> Vec<Field> {
        self.fields
    }

    /// The rows on which all these conditions are true.
    pub fn filter(&mut self, conditions: Vec<Expr>) -> Result<Predicate> {
        let mut filter = Predicate::Constant(true);
        for condition in conditions {
            let condition = self.coerce(condition)?.cast_to(&DataType::Boolean, &*self.schema)?;
            filter = filter.and(self.where_it_is(true, &condition)?);
        }
        // A test of a dimension costs a look-up, so the scanned table's own go first.
        if let Predicate::And(parts) = &mut filter {
            parts.sort_by_key(|part| !matches!(part, Predicate::Test(field, _) if self.fields[*field].join.is_none()));
        }
        Ok(filter)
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

    fn may_try(&mut self) -> bool {
        self.tries_left.checked_sub(1).map(|left| self.tries_left = left).is_some()
    }

    fn type_of(&self, expr: &Expr) -> Result<DataType> {
        Ok(expr.get_type(&*self.schema)?)
    }

    fn field(&mut self, column: &Column) -> Result<usize> {
        let origin = self.origins[self.schema.index_of_column(column)?];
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
