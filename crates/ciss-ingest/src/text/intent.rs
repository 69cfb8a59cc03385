//! What is known about a column before any of its cells is read.

use arrow::datatypes::DataType;

use crate::{
    ColumnFormat, ColumnType, DebitSign, ReadOptions,
    format::PERCENTAGES,
    names::{self, Role, rank},
    value::{
        date::{self, Moment},
        number::{self, Number, habit},
    },
};

/// The families of type that cells can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Boolean,
    Number,
    Date,
}

#[derive(Clone)]
pub(super) struct Intent {
    pub role: Role,
    pub declared: Option<ColumnType>,
    pub inherited: Option<ColumnFormat>,
    /// The kind that the user or the table requires.
    pub required: Option<Kind>,
    pub is_measure: bool,
    pub debit: Option<DebitSign>,
    takes_percentages: bool,
}

impl Intent {
    pub fn of(name: &str, options: &ReadOptions) -> Self {
        let key = names::key(name);
        let is_measure = options.measures.iter().any(|measure| names::key(measure) == key);
        let declared = options.declared_type(name);
        let inherited = options.inherited_format(name).cloned();
        let required = match (declared, inherited.as_ref().map(|column| &column.data_type)) {
            (Some(ColumnType::Text), _) | (None, Some(DataType::Utf8)) => Some(Kind::Text),
            (Some(ColumnType::Boolean), _) | (None, Some(DataType::Boolean)) => Some(Kind::Boolean),
            (Some(ColumnType::Date | ColumnType::Timestamp), _)
            | (None, Some(DataType::Date32 | DataType::Timestamp(..))) => Some(Kind::Date),
            (Some(_), _) | (None, Some(_)) => Some(Kind::Number),
            (None, None) => is_measure.then_some(Kind::Number),
        };
        let role = match Role::of(name) {
            role if is_measure && role.is_money() => role,
            _ if is_measure => Role::Money(rank::UNNAMED),
            _ if Role::is_doubtful(name) => Role::Unknown,
            role => role,
        };
        let debit = options.debit.or(inherited.as_ref().and_then(|column| column.debit));
        let takes_percentages = matches!(declared, Some(ColumnType::Decimal | ColumnType::Float))
            || inherited.as_ref().is_some_and(|column| column.has_habit(PERCENTAGES));
        Self { role, declared, inherited, required, is_measure, debit, takes_percentages }
    }

    /// Reads a cell as a number, with the sign that its DR or CR gives it.
    #[inline]
    pub fn number(&self, cell: &str, native: bool) -> Option<Number> {
        let percentage = || if self.takes_percentages { number::percentage(cell) } else { None };
        let mut number = number::parse_cell(cell, native).or_else(percentage)?;
        if number.habits & self.negative_side() != 0 {
            number.digits = -number.digits;
        }
        Some(number)
    }

    /// The habit of the marked amounts that are negative.
    #[inline]
    pub fn negative_side(&self) -> u8 {
        if self.debit == Some(DebitSign::Positive) { habit::CREDIT } else { habit::DEBIT }
    }

    /// Whether a cell such as `20200403` is a date here.
    pub fn expects_dates(&self) -> bool {
        self.required.map_or(self.role == Role::Date, |kind| kind == Kind::Date)
    }

    /// Reads a cell of a column that holds or should hold dates.
    #[inline]
    pub fn date(&self, cell: &str) -> Option<Moment> {
        date::parse(cell).or_else(|| self.unusual_date(cell))
    }

    fn unusual_date(&self, cell: &str) -> Option<Moment> {
        let month = || if self.required.is_some() { date::month(cell) } else { None };
        let serial = || if self.declared.is_some() { date::serial(cell) } else { None };
        date::compact(cell).or_else(month).or_else(serial)
    }
}
