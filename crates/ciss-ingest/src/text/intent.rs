//! What is known about a column before any of its cells is read.

use arrow::datatypes::DataType;

use crate::{
    ColumnFormat, ColumnType, ReadOptions,
    names::{self, Role},
    value::date::{self, Moment},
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
}

impl Intent {
    pub fn of(name: &str, options: &ReadOptions) -> Self {
        let key = names::key(name);
        let is_measure = options.measures.iter().any(|measure| names::key(measure) == key);
        let declared = options.types.iter().rfind(|(name, _)| names::key(name) == key).map(|(_, declared)| *declared);
        let inherited = options.inherited.iter().find(|column| names::key(&column.name) == key).cloned();
        let required = match (declared, inherited.as_ref().map(|column| &column.data_type)) {
            (Some(ColumnType::Text), _) | (None, Some(DataType::Utf8)) => Some(Kind::Text),
            (Some(ColumnType::Boolean), _) | (None, Some(DataType::Boolean)) => Some(Kind::Boolean),
            (Some(ColumnType::Date | ColumnType::Timestamp), _)
            | (None, Some(DataType::Date32 | DataType::Timestamp(..))) => Some(Kind::Date),
            (Some(_), _) | (None, Some(_)) => Some(Kind::Number),
            (None, None) => is_measure.then_some(Kind::Number),
        };
        let role = match Role::of(name) {
            role if is_measure => {
                if role.is_money() {
                    role
                } else {
                    Role::Money(0)
                }
            }
            _ if Role::is_doubtful(name) => Role::Unknown,
            role => role,
        };
        Self { role, declared, inherited, required, is_measure }
    }

    /// Whether a cell such as `20200403` is a date here.
    pub fn expects_dates(&self) -> bool {
        self.required.map_or(self.role == Role::Date, |kind| kind == Kind::Date)
    }

    /// Reads a cell of a column that holds or should hold dates.
    #[inline]
    pub fn date(&self, cell: &str) -> Option<Moment> {
        date::parse(cell).or_else(|| date::compact(cell)).or_else(|| self.declared.and_then(|_| date::serial(cell)))
    }

    /// Whether a lone dash among numbers is zero, as opposed to no value.
    pub fn dash_is_zero(&self) -> bool {
        !matches!(self.role, Role::Code | Role::Date)
    }
}
