//! Arithmetic that neither wraps nor truncates.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Datum};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{
    BinaryExpr, Cast, ColumnarValue, Expr, ExprSchemable, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, TryCast, Volatility, cast,
};
use datafusion::physical_expr_common::datum::apply;
use datafusion::scalar::ScalarValue;
use datafusion::sql::sqlparser::ast::BinaryOperator;

/// `/` always gives a float, and `//` divides integers.
#[derive(Debug)]
pub(crate) struct Division;

impl ExprPlanner for Division {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        if !matches!(raw.op, BinaryOperator::Divide | BinaryOperator::DuckIntegerDivide) {
            return Ok(PlannerResult::Original(raw));
        }
        // A name that is not known yet is an alias in HAVING or ORDER BY, and is taken to be a number.
        let types = [&raw.left, &raw.right].map(|side| side.get_type(schema).unwrap_or(DataType::Null));
        let all = |wanted: fn(&DataType) -> bool| types.iter().all(|kind| kind.is_null() || wanted(kind));
        Ok(match raw.op {
            BinaryOperator::DuckIntegerDivide if all(DataType::is_integer) => {
                PlannerResult::Planned(raw.left / raw.right)
            }
            _ if all(DataType::is_numeric) => {
                PlannerResult::Planned(cast(raw.left, DataType::Float64) / cast(raw.right, DataType::Float64))
            }
            _ => PlannerResult::Original(raw),
        })
    }
}

/// Replaces one coerced node by its checked form, which has the same type.
pub(crate) fn checked(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    use Operator::{Divide, Minus, Modulo, Multiply, Plus};
    let call = |step: Step, operands: Vec<Expr>| {
        let signature = Signature::any(operands.len(), Volatility::Immutable);
        Transformed::yes(ScalarUDF::new_from_impl(Checked { step, signature }).call(operands))
    };
    let unchecked =
        |operand: &Expr| operand.get_type(schema).is_ok_and(|kind| kind.is_integer() || kind == DataType::Float64);
    let rounded = |operand: Box<Expr>, to: &DataType| -> Result<Box<Expr>> {
        Ok(match operand.get_type(schema)? {
            DataType::Float64 if to.is_integer() => Box::new(call(Step::RoundToEven, vec![*operand]).data),
            DataType::Decimal128(_, 1..) if to.is_integer() => Box::new(cast(*operand, DataType::Decimal128(38, 0))),
            _ => operand,
        })
    };
    Ok(match expr {
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Plus | Minus | Multiply | Divide | Modulo), right })
            if unchecked(&left) && unchecked(&right) =>
        {
            call(Step::Binary(op), vec![*left, *right])
        }
        Expr::Negative(operand) if unchecked(&operand) => call(Step::Negate, vec![*operand]),
        Expr::Cast(Cast { expr, field }) if field.data_type().is_integer() => {
            Transformed::yes(Expr::Cast(Cast { expr: rounded(expr, field.data_type())?, field }))
        }
        Expr::TryCast(TryCast { expr, field }) if field.data_type().is_integer() => {
            Transformed::yes(Expr::TryCast(TryCast { expr: rounded(expr, field.data_type())?, field }))
        }
        other => Transformed::no(other),
    })
}

/// A constant cast, unless it is one that [`checked`] changes.
pub(crate) fn checked_cast(value: &ScalarValue, to: &DataType) -> Option<ScalarValue> {
    (!to.is_integer() || value.data_type().is_integer()).then(|| value.cast_to(to).ok()).flatten()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Binary(Operator),
    Negate,
    RoundToEven,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked {
    step: Step,
    signature: Signature,
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        match self.step {
            Step::Binary(Operator::Plus) => "add",
            Step::Binary(Operator::Minus) => "subtract",
            Step::Binary(Operator::Multiply) => "multiply",
            Step::Binary(Operator::Divide) => "divide",
            Step::Binary(_) => "remainder",
            Step::Negate => "negate",
            Step::RoundToEven => "round_even",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, operands: &[DataType]) -> Result<DataType> {
        Ok(operands[0].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        apply(&call.args[0], &call.args[call.args.len() - 1], |left: &dyn Datum, right: &dyn Datum| {
            let result = match self.step {
                Step::Binary(Operator::Plus) => numeric::add(left, right)?,
                Step::Binary(Operator::Minus) => numeric::sub(left, right)?,
                Step::Binary(Operator::Multiply) => numeric::mul(left, right)?,
                Step::Binary(Operator::Divide) => numeric::div(left, right)?,
                Step::Binary(_) => numeric::rem(left, right)?,
                Step::Negate => numeric::neg(left.get().0)?,
                Step::RoundToEven => {
                    Arc::new(left.get().0.as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::round_ties_even))
                }
            };
            Ok(with_one_nan(result))
        })
    }
}

/// Processors give NaN either sign, and Arrow sorts the negative one below every number.
fn with_one_nan(array: ArrayRef) -> ArrayRef {
    match array.as_primitive_opt::<Float64Type>().filter(|floats| floats.values().iter().any(|value| value.is_nan())) {
        Some(floats) => Arc::new(floats.unary::<_, Float64Type>(|value| if value.is_nan() { f64::NAN } else { value })),
        None => array,
    }
}
