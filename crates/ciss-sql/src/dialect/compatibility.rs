//! Which types may meet in one expression. DataFusion would take a date for its count of days.

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, Operator};

/// What is done with some operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meeting {
    /// They are tested for equality, for which text is read as the other type.
    Equated,
    /// They are ordered, or one is chosen.
    Ordered,
    /// They are the operands of arithmetic.
    Computed(Operator),
}

impl Meeting {
    pub fn of(operator: Operator) -> Option<Self> {
        use Operator::*;
        match operator {
            Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom => Some(Self::Equated),
            Lt | LtEq | Gt | GtEq => Some(Self::Ordered),
            Plus | Minus | Multiply | Divide | Modulo => Some(Self::Computed(operator)),
            _ => None,
        }
    }
}

/// Types whose values can be compared with each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    Date,
    Timestamp,
    TimeOfDay,
    Interval,
    Text,
    Boolean,
    Integer,
    Fraction,
}

impl Family {
    fn of(kind: &DataType) -> Option<Self> {
        Some(match kind {
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Timestamp(..) => Self::Timestamp,
            DataType::Time32(_) | DataType::Time64(_) => Self::TimeOfDay,
            DataType::Interval(_) | DataType::Duration(_) => Self::Interval,
            DataType::Boolean => Self::Boolean,
            _ if kind.is_string() => Self::Text,
            _ if is_whole(kind) => Self::Integer,
            _ if kind.is_numeric() => Self::Fraction,
            _ => return None,
        })
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Date => "a date",
            Self::Timestamp => "a timestamp",
            Self::TimeOfDay => "a time of day",
            Self::Interval => "an interval",
            Self::Text => "text",
            Self::Boolean => "a boolean",
            Self::Integer | Self::Fraction => "a number",
        }
    }

    fn is_moment(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Fraction)
    }
}

/// Sums of integers are wide decimals without a fraction.
pub(super) fn is_whole(kind: &DataType) -> bool {
    kind.is_integer() || matches!(kind, DataType::Decimal128(20.., 0))
}

/// Refuses operands of these types if they cannot meet so. A quoted constant can stand for any type.
pub(crate) fn check_meeting<'a>(
    meeting: Meeting,
    operands: impl IntoIterator<Item = (&'a Expr, &'a DataType)>,
) -> Result<()> {
    let operands: Vec<_> = operands.into_iter().collect();
    check_items(meeting, &operands)?;
    let mut met: Vec<(Family, &Expr)> = Vec::new();
    for (operand, kind) in operands {
        let is_quoted = kind.is_string() && matches!(operand, Expr::Literal(..));
        if is_quoted {
            continue;
        }
        let Some(family) = Family::of(kind) else { continue };
        if matches!(meeting, Meeting::Computed(_)) && matches!(family, Family::Text | Family::Boolean) {
            return plan_err!("{} is {}, so arithmetic on it needs a CAST", name_of(operand), family.noun());
        }
        if met.iter().any(|(earlier, _)| *earlier == family) {
            continue;
        }
        for &earlier in &met {
            let mut pair = [earlier, (family, operand)];
            pair.sort_by_key(|(family, _)| *family);
            if !can_meet(meeting, pair[0].0, pair[1].0) {
                return refuse(meeting, pair);
            }
        }
        met.push((family, operand));
    }
    Ok(())
}

/// The same for the items at each place of the operands that are tuples.
fn check_items(meeting: Meeting, operands: &[(&Expr, &DataType)]) -> Result<()> {
    for place in 0.. {
        let items = operands.iter().filter_map(|&(operand, kind)| match kind {
            DataType::Struct(items) => Some((operand, items.get(place)?.data_type())),
            _ => None,
        });
        let items: Vec<_> = items.collect();
        if items.is_empty() {
            break;
        }
        check_meeting(meeting, items)?;
    }
    Ok(())
}

/// The two families differ, and are in the order of their declaration.
fn can_meet(meeting: Meeting, first: Family, second: Family) -> bool {
    use Family::*;
    match (meeting, first, second) {
        (_, Date, Timestamp) | (_, Integer, Fraction) | (_, Boolean, Integer) => true,
        (Meeting::Equated, ..) => first == Text || second == Text || first == Boolean,
        (Meeting::Ordered, ..) => false,
        (Meeting::Computed(operator), Date, Integer) => matches!(operator, Operator::Plus | Operator::Minus),
        (Meeting::Computed(operator), Interval, _) => matches!(operator, Operator::Multiply | Operator::Divide),
        (Meeting::Computed(_), ..) => !second.is_number(),
    }
}

fn refuse(meeting: Meeting, [(first, left), (second, right)]: [(Family, &Expr); 2]) -> Result<()> {
    let advice = match meeting {
        Meeting::Computed(_) if first.is_moment() => "add a length of time as INTERVAL 3 DAY",
        _ if first.is_moment() && second.is_number() => {
            "write a date in quotes, as DATE '2024-01-31', or compare a part of it, as in year(…) >= 2024"
        }
        _ => "CAST one to the type of the other",
    };
    plan_err!(
        "{} is {} and {} is {}, which do not go together; {advice}",
        name_of(left),
        first.noun(),
        name_of(right),
        second.noun()
    )
}

/// Refuses a cast that would take a number for a count of days or ticks, or the other way round.
pub(super) fn check_cast(operand: &Expr, from: &DataType, to: &DataType) -> Result<()> {
    let Some((from, to)) = Family::of(from).zip(Family::of(to)) else { return Ok(()) };
    if from.min(to) < Family::Text && from.max(to) > Family::Text {
        let advice = "strptime reads a date from text, and to_timestamp and epoch convert seconds";
        return plan_err!("{} is {}, and cannot be cast to {}; {advice}", name_of(operand), from.noun(), to.noun());
    }
    Ok(())
}

fn name_of(operand: &Expr) -> String {
    match operand {
        Expr::Column(column) | Expr::OuterReferenceColumn(_, column) if !column.name.contains(['#', '(']) => {
            format!("{:?}", column.name)
        }
        Expr::Literal(value, _) if value.data_type().is_integer() => value.to_string(),
        _ => "one operand".to_owned(),
    }
}
