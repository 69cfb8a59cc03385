//! The options' values that are one of a few words.

use std::str::FromStr;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

/// Defines an enum whose values are spelled alike in flags, JSON and [`FromStr`].
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
        #[serde(rename_all = "lowercase")]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// Every value, in the order of the discriminants.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The value as a flag spells it.
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|value| value.word().eq_ignore_ascii_case(word));
                found.copied().ok_or_else(|| format!("{word:?} is not one of {}", [$($word),+].join(", ")))
            }
        }
    };
}

choices! {
    /// A kind of file.
    FileFormat {
        /// Text with any separator
        Csv = "csv",
        /// One JSON object a line
        Jsonl = "jsonl",
        /// Apache Parquet
        Parquet = "parquet",
        /// Arrow IPC, as a file or a stream
        Arrow = "arrow",
        /// A workbook: xlsx, xlsb, xls or ods
        Xlsx = "xlsx",
    }
}

choices! {
    /// The character before a number's decimals.
    DecimalMark {
        /// 1,234.56
        Point = "point",
        /// 1.234,56
        Comma = "comma",
    }
}

choices! {
    /// The order of the parts of an all-digit date.
    DateOrder {
        /// Day first
        Dmy = "dmy",
        /// Month first
        Mdy = "mdy",
        /// Year first
        Ymd = "ymd",
    }
}

choices! {
    /// The sign of amounts that are marked DR.
    DebitSign {
        /// As on a bank statement
        Negative = "negative",
        /// As in a ledger
        Positive = "positive",
    }
}

choices! {
    /// A type that a user can give to a column.
    ColumnType {
        /// Any text
        Text = "text",
        /// Whole numbers
        Integer = "integer",
        /// Exact decimals
        Decimal = "decimal",
        /// Floating-point numbers
        Float = "float",
        /// Days
        Date = "date",
        /// Days with a time
        Timestamp = "timestamp",
        /// True or false
        Boolean = "boolean",
    }
}

impl ColumnType {
    /// The type that a stored type is one of.
    pub(crate) fn of(stored: &DataType) -> Option<Self> {
        Some(match stored {
            DataType::Utf8 => Self::Text,
            DataType::Int64 => Self::Integer,
            DataType::Decimal128(..) => Self::Decimal,
            DataType::Float64 => Self::Float,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(..) => Self::Timestamp,
            DataType::Boolean => Self::Boolean,
            _ => return None,
        })
    }

    /// Reads `COLUMN=TYPE`.
    pub fn parse_assignment(text: &str) -> Result<(String, Self), String> {
        let (name, word) = text.rsplit_once('=').ok_or("write it as COLUMN=TYPE, such as invoice=text")?;
        Ok((name.trim().to_owned(), word.trim().parse()?))
    }
}
