//! DuckDB's spellings, rewritten in the syntax tree as ones that DataFusion reads the same way.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CastKind, DataType, DateTimeField, ExactNumberInfo, Expr, ExtractSyntax, Function, FunctionArg,
    FunctionArgExpr, FunctionArguments, Value,
};

use crate::{Result, SqlError};

pub(crate) fn respell(expr: &mut Expr) -> Result<()> {
    match expr {
        Expr::Value(literal) => {
            if let Value::Number(digits, _) = &literal.value
                && digits.contains(['e', 'E'])
            {
                *expr = cast(
                    Expr::value(Value::SingleQuotedString(digits.clone())),
                    DataType::Double(ExactNumberInfo::None),
                );
            }
        }
        Expr::Cast {
            data_type:
                DataType::Decimal(digits @ ExactNumberInfo::None) | DataType::Numeric(digits @ ExactNumberInfo::None),
            ..
        } => {
            *digits = ExactNumberInfo::PrecisionAndScale(18, 3);
        }
        Expr::BinaryOp { op: BinaryOperator::BitwiseXor, .. } => {
            return Err(SqlError::Invalid("^ means different things in different dialects; write power(a, b)".into()));
        }
        Expr::Function(function) => {
            if let Some(rewritten) = respell_call(function) {
                *expr = rewritten;
            }
        }
        _ => {}
    }
    Ok(())
}

fn cast(expr: Expr, data_type: DataType) -> Expr {
    Expr::Cast { kind: CastKind::Cast, expr: Box::new(expr), data_type, format: None }
}

fn respell_call(function: &mut Function) -> Option<Expr> {
    let field = match function.name.0.last()?.as_ident()?.value.as_str() {
        "year" => DateTimeField::Year,
        "quarter" => DateTimeField::Quarter,
        "month" => DateTimeField::Month,
        "week" => DateTimeField::Week(None),
        "day" | "dayofmonth" => DateTimeField::Day,
        "dayofweek" => DateTimeField::Dow,
        "dayofyear" => DateTimeField::Doy,
        "hour" => DateTimeField::Hour,
        "minute" => DateTimeField::Minute,
        _ => return None,
    };
    let FunctionArguments::List(list) = &mut function.args else { return None };
    let [FunctionArg::Unnamed(FunctionArgExpr::Expr(argument))] = &mut list.args[..] else { return None };
    let expr = Box::new(std::mem::replace(argument, Expr::value(Value::Null)));
    Some(Expr::Extract { field, syntax: ExtractSyntax::From, expr })
}
