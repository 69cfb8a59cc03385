//! The one list that SQL can make here: that of several quantiles.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::interleave;
use arrow::datatypes::{DataType, Field};
use arrow::error::ArrowError;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, LogicalPlan, Projection, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

pub(super) const LIST: &str = "#list";

/// For each row, the list of these columns' values. It is NULL if they all are, as the quantiles of no rows are.
pub fn list_of(items: &[ArrayRef]) -> Result<ArrayRef, ArrowError> {
    let rows = items.first().map_or(0, |item| item.len());
    let places: Vec<(usize, usize)> = (0..rows).flat_map(|row| (0..items.len()).map(move |item| (item, row))).collect();
    let values = interleave(&items.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &places)?;
    let present: NullBuffer = (0..rows).map(|row| items.iter().any(|item| item.is_valid(row))).collect();
    let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(
        field,
        OffsetBuffer::from_repeated_length(items.len(), rows),
        values,
        Some(present),
    )?))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct List(Signature);

pub(super) fn function() -> ScalarUDF {
    ScalarUDF::new_from_impl(List(Signature::variadic_any(Volatility::Immutable)))
}

impl ScalarUDFImpl for List {
    fn name(&self) -> &str {
        LIST
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, items: &[DataType]) -> Result<DataType> {
        items.first().map_or_else(
            || plan_err!("a list of quantiles needs a share"),
            |item| Ok(DataType::new_list(item.clone(), true)),
        )
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let items = call.args.iter().map(|item| item.to_array(call.number_rows)).collect::<Result<Vec<_>>>()?;
        Ok(ColumnarValue::Array(list_of(&items)?))
    }
}

fn items_of(column: &Expr) -> Option<&[Expr]> {
    match column {
        Expr::Alias(alias) => items_of(&alias.expr),
        Expr::ScalarFunction(call) if call.name() == LIST => Some(&call.args),
        _ => None,
    }
}

/// The plan with a column for each item of the lists that it selects, so that each can be an estimate, and how many
/// items each of its own columns has. One that is not spread has none.
pub(crate) fn spread(plan: &LogicalPlan) -> Result<Option<(LogicalPlan, Vec<usize>)>> {
    match plan {
        LogicalPlan::Projection(Projection { expr: columns, input, .. })
            if columns.iter().any(|column| items_of(column).is_some()) =>
        {
            let spread_out = |(place, column): (usize, &Expr)| match items_of(column) {
                Some(items) => items
                    .iter()
                    .enumerate()
                    .map(|(item, expr)| expr.clone().alias(format!("#item {place} {item}")))
                    .collect(),
                None => vec![column.clone()],
            };
            let projection =
                Projection::try_new(columns.iter().enumerate().flat_map(spread_out).collect(), input.clone())?;
            let counts = columns.iter().map(|column| items_of(column).map_or(0, <[Expr]>::len));
            Ok(Some((LogicalPlan::Projection(projection), counts.collect())))
        }
        LogicalPlan::Sort(_) | LogicalPlan::Limit(_) => {
            let Some((input, counts)) = spread(plan.inputs()[0])? else { return Ok(None) };
            let keys = plan.expressions();
            let has_keys = keys.iter().flat_map(Expr::column_refs).all(|column| input.schema().has_column(column));
            if !has_keys {
                return Ok(None);
            }
            Ok(Some((plan.with_new_exprs(keys, vec![input])?, counts)))
        }
        _ => Ok(None),
    }
}
