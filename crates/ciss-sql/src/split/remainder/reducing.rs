//! Windows over aggregates, and aggregates of aggregates.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::{DataType, Field, Schema};
use ciss_exec::{Extent, Node, RankKind, Reducer, Reduction, ReductionKind, Regroup, WindowFunction};
use ciss_plan::OpaqueError;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::expr::{self, AggregateFunction, NullTreatment};
use datafusion::logical_expr::{
    Aggregate, AggregateUDF, Expr, ExprSchemable, Window, WindowFrame, WindowFrameBound, WindowFrameUnits,
    WindowFunctionDefinition, cast, lit, when,
};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::Column;

use super::slots::{Slot, SlottedNode, schema_of};
use crate::fit::{Fit, unfit};
use crate::places::slot;
use crate::split::Splitter;
use crate::split::aggregation::{Aggregation, without_subtotals};
use crate::{SqlError, dialect};

/// One of DataFusion's aggregates, of one column.
#[derive(Debug)]
struct Accumulating(AggregateFunctionExpr);

impl Accumulating {
    fn over(&self, values: &ArrayRef, ranges: &[Range<usize>]) -> datafusion::common::Result<ArrayRef> {
        let mut results = Vec::with_capacity(ranges.len());
        let mut accumulator = self.0.create_accumulator()?;
        let mut added = 0..0;
        for range in ranges {
            if range.start != added.start || range.end < added.end {
                accumulator = self.0.create_accumulator()?;
                added = range.start..range.start;
            }
            if added.end < range.end {
                accumulator.update_batch(&[values.slice(added.end, range.end - added.end)])?;
            }
            added.end = range.end;
            results.push(accumulator.evaluate()?);
        }
        if results.is_empty() {
            Ok(new_empty_array(self.0.field().data_type()))
        } else {
            ScalarValue::iter_to_array(results)
        }
    }
}

impl Reducer for Accumulating {
    fn reduce(&self, values: &ArrayRef, ranges: &[Range<usize>]) -> Result<ArrayRef, OpaqueError> {
        self.over(values, ranges).map_err(|error| SqlError::from(error).to_string())
    }
}

/// A call of an aggregate, in a window or not.
struct Call<'a> {
    function: &'a Arc<AggregateUDF>,
    operands: &'a [Expr],
    filter: Option<&'a Expr>,
    is_distinct: bool,
}

impl Splitter<'_> {
    pub(super) fn regroup(&mut self, aggregate: &Aggregate) -> Fit<SlottedNode> {
        let Aggregation { keys, calls, grouping, columns } = Aggregation::of(aggregate)?;
        let schema = aggregate.input.schema();
        let mut rows = self.rows(&aggregate.input)?;
        let keys = self.add_columns(&mut rows, &keys, schema)?;
        let mut slots: Vec<Slot> = keys.iter().map(|&key| Slot::exact(&rows.slots[key].kind)).collect();
        let mut reductions = Vec::new();
        for AggregateFunction { func, params } in calls {
            let call = Call {
                function: func,
                operands: &params.args,
                filter: params.filter.as_deref(),
                is_distinct: params.distinct,
            };
            let (reduction, kind) = self.reduction(&mut rows, &call, schema)?;
            reductions.push(reduction);
            slots.push(Slot { kind, may_be_estimate: true });
        }
        let grouping = grouping.unwrap_or_else(|| without_subtotals(keys.len()));
        slots.extend(grouping.labels.iter().map(|label| Slot::exact(label.data_type())));
        Ok(SlottedNode::new(Node::Regroup(Box::new(rows.node), Regroup { keys, reductions, grouping }), slots, columns))
    }

    /// A call as a reduction of one slot, and the type of its result.
    fn reduction(&mut self, rows: &mut SlottedNode, call: &Call<'_>, schema: &DFSchema) -> Fit<(Reduction, DataType)> {
        let name = call.function.name();
        let (kind, operand) = match (name, call.operands) {
            _ if call.is_distinct => return unfit(format!("{}(DISTINCT …) cannot be estimated", name.to_uppercase())),
            ("count", [operand]) => (ReductionKind::Count, operand),
            ("sum", [operand]) => (ReductionKind::Sum, operand),
            ("avg", [operand]) => (ReductionKind::Average, operand),
            ("min", [operand]) => (ReductionKind::Least, operand),
            ("max", [operand]) => (ReductionKind::Greatest, operand),
            _ => return unfit(format!("{} cannot be estimated", name.to_uppercase())),
        };
        let operand = match call.filter {
            Some(filter) => when(filter.clone(), operand.clone()).end()?,
            None => operand.clone(),
        };
        let operand = self.in_slots(rows, &operand, schema)?;
        let Expr::AggregateFunction(mut coerced) =
            dialect::coerce(call.function.call(vec![operand]), &schema_of(&rows.slots)?)?
        else {
            return unfit("it has an unusual aggregate");
        };
        let column = self.add_slots(rows, coerced.params.args.split_off(0))?[0];
        if rows.slots[column].kind.is_null() {
            return unfit("it aggregates a bare NULL");
        }
        let input = Schema::new(vec![Field::new("value", rows.slots[column].kind.clone(), true)]);
        let exact = AggregateExprBuilder::new(coerced.func, vec![Arc::new(Column::new("value", 0))]);
        let exact = exact.schema(Arc::new(input)).alias(name).build()?;
        let result = exact.field().data_type().clone();
        Ok((Reduction { kind, column, exact: Arc::new(Accumulating(exact)) }, result))
    }

    pub(super) fn windows(&mut self, window: &Window) -> Fit<SlottedNode> {
        let schema = window.input.schema();
        let mut rows = self.rows(&window.input)?;
        let mut added = Vec::new();
        for expr in &window.window_expr {
            let Expr::WindowFunction(call) = expr.clone().unalias() else { return unfit("it has an unusual window") };
            let mut keys = call.params.partition_by.clone();
            dialect::by_length(&mut keys, schema);
            let partition = self.add_columns(&mut rows, &keys, schema)?;
            let mut order = self.sort_keys(&mut rows, &call.params.order_by, schema)?;
            let (mut function, kind) = self.window_function(&mut rows, &call, schema, expr.get_type(schema)?)?;
            if order.is_empty() {
                make_all_rows_peers(&mut function);
                if goes_by_places(&function) {
                    order.clone_from(&rows.order);
                }
            }
            added.push(rows.slots.len());
            rows.slots.push(Slot { kind, may_be_estimate: true });
            rows.wrap(|input| Node::Window(input, ciss_exec::Window { partition, order, function }));
        }
        rows.columns.extend(added);
        Ok(rows)
    }

    /// The function of a window, and its type. `declared` is that as it was bound, which holds for ranks.
    fn window_function(
        &mut self,
        rows: &mut SlottedNode,
        call: &expr::WindowFunction,
        schema: &DFSchema,
        declared: DataType,
    ) -> Fit<(WindowFunction, DataType)> {
        let params = &call.params;
        if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun {
            let call = Call {
                function,
                operands: &params.args,
                filter: params.filter.as_deref(),
                is_distinct: params.distinct,
            };
            if !matches!(function.name(), "first_value" | "last_value") {
                let (reduction, kind) = self.reduction(rows, &call, schema)?;
                return Ok((WindowFunction::Reduce(reduction, extent_of(&params.window_frame)?), kind));
            }
        }
        let name = call.fun.name();
        let unusual = || unfit(format!("this use of {} cannot be estimated", name.to_uppercase()));
        if params.filter.is_some() || params.distinct || params.null_treatment == Some(NullTreatment::IgnoreNulls) {
            return unusual();
        }
        let Some(&column) = self.add_columns(rows, params.args.get(..1).unwrap_or_default(), schema)?.first() else {
            let kind = match name {
                "row_number" => RankKind::RowNumber,
                "rank" => RankKind::Rank,
                "dense_rank" => RankKind::Dense,
                _ => return unusual(),
            };
            return Ok((WindowFunction::Rank(kind, declared.clone()), declared));
        };
        let kind = rows.slots[column].kind.clone();
        let function = match name {
            "first_value" => WindowFunction::First(column, extent_of(&params.window_frame)?),
            "last_value" => WindowFunction::Last(column, extent_of(&params.window_frame)?),
            "lag" | "lead" if params.args.len() <= 3 && !kind.is_null() => {
                let steps = params.args.get(1).map_or(Some(1), |steps| whole_number(&self.compiler.constant(steps)?));
                let default =
                    params.args.get(2).map_or(Some(ScalarValue::Null), |default| self.compiler.constant(default));
                let is_plain = |default: &ScalarValue| {
                    default.is_null()
                        || default.data_type() == kind
                        || default.data_type().is_integer() && kind.is_numeric()
                };
                let Some((steps, default)) = steps.zip(default.filter(is_plain)) else { return unusual() };
                let default = self.add_slots(rows, vec![cast(lit(default), kind.clone()), slot(column)])?[0];
                WindowFunction::Shift { column, offset: if name == "lag" { -steps } else { steps }, default }
            }
            _ => return unusual(),
        };
        Ok((function, kind))
    }
}

/// With no ORDER BY, a frame that takes in peers is the whole partition.
fn make_all_rows_peers(function: &mut WindowFunction) {
    if let WindowFunction::First(_, extent) | WindowFunction::Last(_, extent) | WindowFunction::Reduce(_, extent) =
        function
        && extent.has_peers
    {
        *extent = Extent { start: None, end: None, has_peers: false };
    }
}

/// Whether a function with no ORDER BY depends on the order of its input.
fn goes_by_places(function: &WindowFunction) -> bool {
    !matches!(function, WindowFunction::Rank(RankKind::Rank | RankKind::Dense, _))
}

/// A number of rows, unless it is absurd.
fn whole_number(value: &ScalarValue) -> Option<i64> {
    if !value.data_type().is_integer() {
        return None;
    }
    match value.cast_to(&DataType::Int32).ok()? {
        ScalarValue::Int32(number) => number.map(i64::from),
        _ => None,
    }
}

fn extent_of(frame: &WindowFrame) -> Fit<Extent> {
    let has_peers = frame.units != WindowFrameUnits::Rows;
    let offset = |bound: &WindowFrameBound| {
        let offset = match bound {
            _ if bound.is_unbounded() => return Ok(None),
            WindowFrameBound::CurrentRow => Some(0),
            _ if has_peers => None,
            WindowFrameBound::Preceding(rows) => whole_number(rows).map(|rows| -rows),
            WindowFrameBound::Following(rows) => whole_number(rows),
        };
        match offset {
            Some(offset) => Ok(Some(offset)),
            None => unfit("the frame of a window is a distance in values, not in rows"),
        }
    };
    Ok(Extent { start: offset(&frame.start_bound)?, end: offset(&frame.end_bound)?, has_peers })
}
