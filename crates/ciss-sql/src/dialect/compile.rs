//! Coerced expressions, made ready to run on Arrow arrays.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, new_empty_array};
use ciss_plan::{Opaque, OpaqueError};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, DFSchemaRef, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Cast, Expr, ExprSchemable};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};

use super::arithmetic::checked;
use super::casts::plain_cast;
use crate::Result;
use crate::batches::batch_in;

/// The options and the time that all of one query's expressions share.
#[derive(Debug, Clone)]
pub(crate) struct Compiler {
    options: Arc<ConfigOptions>,
    props: Arc<OnceLock<ExecutionProps>>,
}

impl Compiler {
    pub fn new(options: Arc<ConfigOptions>) -> Self {
        Self { options, props: Arc::default() }
    }

    /// An expression over just the columns of `schema` that it uses. `fields` names those for the scan.
    pub fn compile(&self, expr: &Expr, schema: &DFSchema, fields: Vec<usize>) -> Result<Compiled> {
        let used = columns_of(expr).into_iter().map(|column| {
            let (table, field) = schema.qualified_field_from_column(column)?;
            Ok((table.cloned(), field.clone()))
        });
        let schema = DFSchema::new_with_metadata(
            used.collect::<Result<_>>()?,
            std::collections::HashMap::<String, String>::new(),
        )?;
        Ok(Compiled {
            compiler: self.clone(),
            expr: expr.clone(),
            schema: Arc::new(schema),
            fields,
            ready: OnceLock::new(),
        })
    }

    /// The value of an expression that uses no column, unless it fails.
    pub fn constant(&self, expr: &Expr) -> Option<ScalarValue> {
        match expr {
            Expr::Literal(value, _) => return Some(value.clone()),
            Expr::Cast(Cast { expr, field }) => {
                if let Some(value) = plain_cast(&self.constant(expr)?, field.data_type()) {
                    return Some(value);
                }
            }
            _ if expr.any_column_refs() => return None,
            _ => {}
        }
        let value = self.compile(expr, &DFSchema::empty(), Vec::new()).ok()?.run(Vec::new(), 1).ok()?;
        ScalarValue::try_from_array(&value, 0).ok()
    }
}

/// The columns that an expression uses, each once, in order of first use.
pub(crate) fn columns_of(expr: &Expr) -> Vec<&Column> {
    let mut columns = Vec::new();
    let _ = expr.apply(|node| {
        if let Expr::Column(column) = node
            && !columns.contains(&column)
        {
            columns.push(column);
        }
        Ok(TreeNodeRecursion::Continue)
    });
    columns
}

/// An expression that DataFusion evaluates. It is planned on first use, since many never are.
#[derive(Debug)]
pub(crate) struct Compiled {
    compiler: Compiler,
    expr: Expr,
    schema: DFSchemaRef,
    fields: Vec<usize>,
    ready: OnceLock<Arc<dyn PhysicalExpr>>,
}

impl Compiled {
    fn plan(&self) -> Result<Arc<dyn PhysicalExpr>> {
        let props = self
            .compiler
            .props
            .get_or_init(|| ExecutionProps::new().mark_start_execution(self.compiler.options.clone()).clone());
        // Some functions, such as coalesce and now, exist only as rewrites.
        let rewritten = self.expr.exists(|node| Ok(matches!(node, Expr::ScalarFunction(_))))?;
        let mut expr = self.expr.clone().transform_up(|node| checked(node, &self.schema))?.data;
        if rewritten {
            let context = SimplifyContext::builder()
                .with_schema(self.schema.clone())
                .with_config_options(self.compiler.options.clone())
                .with_query_execution_start_time(props.query_execution_start_time);
            expr = ExprSimplifier::new(context.build()).with_max_cycles(1).simplify(expr)?;
        }
        Ok(create_physical_expr(&expr, &self.schema, props, &PhysicalPlanningContext::default())?)
    }

    /// Its value, given an array for each column that it uses.
    pub fn run(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        if let (Expr::Column(_), [only]) = (&self.expr, &columns[..]) {
            return Ok(only.slice(0, only.len()));
        }
        if rows == 0 {
            return Ok(new_empty_array(&self.expr.get_type(&self.schema)?));
        }
        let physical = match self.ready.get() {
            Some(physical) => physical,
            None => self.plan().map(|physical| self.ready.get_or_init(|| physical))?,
        };
        let batch = batch_in(self.schema.inner().clone(), columns, rows)?;
        Ok(physical.evaluate(&batch)?.into_array(rows)?)
    }
}

impl Opaque for Compiled {
    fn fields(&self) -> &[usize] {
        &self.fields
    }

    fn evaluate(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef, OpaqueError> {
        self.run(columns, rows).map_err(|error| error.to_string())
    }
}
