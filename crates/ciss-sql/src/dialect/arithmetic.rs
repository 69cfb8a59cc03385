//! Arithmetic that neither wraps nor truncates.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Datum};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{
    BinaryExpr, Cast, ColumnarValue, Expr, ExprSchemable, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, TryCast, Volatility, lit,
};
use datafusion::physical_expr_common::datum::apply;

use super::casts::prepared;
use super::functions::{round_float, shift_left, shift_right, truncated_date};
use super::moving::keep_to_frame;
use super::types::TIMESTAMP;

fn call(operation: Operation, operands: Vec<Expr>) -> Expr {
    let signature = Signature::any(operands.len(), Volatility::Immutable);
    ScalarUDF::new_from_impl(Checked { operation, signature }).call(operands)
}

/// Replaces one coerced node by its checked form, which has the same type.
pub(crate) fn checked(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    use Operator::{BitwiseShiftLeft, BitwiseShiftRight, Divide, Minus, Modulo, Multiply, Plus};
    let unchecked =
        |operand: &Expr| operand.get_type(schema).is_ok_and(|kind| kind.is_integer() || kind == DataType::Float64);
    let is_float = |operand: &Expr| operand.get_type(schema).is_ok_and(|kind| kind == DataType::Float64);
    // Ranks and distinct counts would tell the two zeros apart. Adding zero makes them one.
    let merge_zeros = |key: &mut Expr| {
        if is_float(key) {
            *key = call(Operation::Binary(Plus), vec![std::mem::take(key), lit(0.0)]);
        }
    };
    Ok(Transformed::yes(match expr {
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Plus | Minus | Multiply | Divide | Modulo), right })
            if unchecked(&left) && unchecked(&right) =>
        {
            call(Operation::Binary(op), vec![*left, *right])
        }
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (BitwiseShiftLeft | BitwiseShiftRight), right }) => {
            let kind = left.get_type(schema)?;
            let shift = if op == BitwiseShiftLeft { shift_left } else { shift_right };
            shift(*left, *right).cast_to(&kind, schema)?
        }
        Expr::Negative(operand) if unchecked(&operand) => call(Operation::Negate, vec![*operand]),
        Expr::Cast(Cast { expr, field }) => {
            Expr::Cast(Cast { expr: Box::new(prepared(*expr, field.data_type(), false, schema)?), field })
        }
        Expr::TryCast(TryCast { expr, field }) => {
            Expr::TryCast(TryCast { expr: Box::new(prepared(*expr, field.data_type(), true, schema)?), field })
        }
        Expr::ScalarFunction(call) if call.name() == "round" && call.args.len() == 2 && is_float(&call.args[0]) => {
            round_float(call.args[0].clone(), call.args[1].clone())
        }
        Expr::ScalarFunction(call) if call.name() == "date_trunc" && call.args[1].get_type(schema)? == TIMESTAMP => {
            truncated_date(&call.args[0], &call.args[1]).unwrap_or(Expr::ScalarFunction(call))
        }
        Expr::WindowFunction(mut window) => {
            window.params.order_by.iter_mut().for_each(|sort| merge_zeros(&mut sort.expr));
            keep_to_frame(&mut window, schema)?;
            Expr::WindowFunction(window)
        }
        Expr::AggregateFunction(mut aggregate) if aggregate.params.distinct && aggregate.func.name() == "count" => {
            aggregate.params.args.iter_mut().for_each(merge_zeros);
            Expr::AggregateFunction(aggregate)
        }
        other => return Ok(Transformed::no(other)),
    }))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Binary(Operator),
    Negate,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked {
    operation: Operation,
    signature: Signature,
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        match self.operation {
            Operation::Binary(Operator::Plus) => "add",
            Operation::Binary(Operator::Minus) => "subtract",
            Operation::Binary(Operator::Multiply) => "multiply",
            Operation::Binary(Operator::Divide) => "divide",
            Operation::Binary(_) => "remainder",
            Operation::Negate => "negate",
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
            let result = match self.operation {
                Operation::Binary(Operator::Plus) => numeric::add(left, right)?,
                Operation::Binary(Operator::Minus) => numeric::sub(left, right)?,
                Operation::Binary(Operator::Multiply) => numeric::mul(left, right)?,
                Operation::Binary(Operator::Divide) => numeric::div(left, right)?,
                Operation::Binary(_) => numeric::rem(left, right)?,
                Operation::Negate => numeric::neg(left.get().0)?,
            };
            Ok(with_one_nan(result))
        })
    }
}

/// Processors give NaN either sign, and Arrow sorts the negative one below every number.
pub(super) fn one_nan(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

fn with_one_nan(array: ArrayRef) -> ArrayRef {
    match array.as_primitive_opt::<Float64Type>().filter(|floats| floats.values().iter().any(|value| value.is_nan())) {
        Some(floats) => Arc::new(floats.unary::<_, Float64Type>(one_nan)),
        None => array,
    }
}
