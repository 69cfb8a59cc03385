//! Errors as Postgres's clients see them.

use ciss::{Error, ErrorKind, Hint, Mistake};
use ciss_server::{Code, Refusal};
use serde::{Deserialize, Serialize};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub state: State,
    pub message: String,
}

macro_rules! states {
    ($($state:ident $code:literal,)*) => {
        /// The kind of a failure, for programs.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum State { $($state),* }

        impl State {
            /// Its SQLSTATE.
            pub fn code(self) -> &'static str {
                match self { $(Self::$state => $code),* }
            }
        }
    };
}

states! {
    Protocol "08P01",
    Unsupported "0A000",
    ChangedResult "0A000",
    Cardinality "21000",
    OutOfRange "22003",
    BadDate "22007",
    DivisionByZero "22012",
    BadPattern "2201B",
    BadEncoding "22021",
    BadValue "22023",
    BadText "22P02",
    BadBinary "22P03",
    ReadOnly "25006",
    NoTransaction "25P01",
    FailedTransaction "25P02",
    NoStatement "26000",
    Unauthorized "28000",
    WrongPassword "28P01",
    NoCursor "34000",
    NoSavepoint "3B001",
    NoDatabase "3D000",
    Serialization "40001",
    Statement "42000",
    Syntax "42601",
    AmbiguousColumn "42702",
    NoColumn "42703",
    NoObject "42704",
    Grouping "42803",
    TypeMismatch "42804",
    NoFunction "42883",
    NoTable "42P01",
    NoParameter "42P02",
    DuplicateCursor "42P03",
    DuplicateStatement "42P05",
    DuplicateTable "42P07",
    Busy "53000",
    TooManyConnections "53300",
    TooLarge "54000",
    TooComplex "54001",
    FixedSetting "55P02",
    Cancelled "57014",
    Shutdown "57P01",
    Io "58030",
    Internal "XX000",
    Damage "XX001",
}

impl State {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { state: self, message: message.into() }
    }

    fn of(mistake: Mistake) -> Self {
        match mistake {
            Mistake::Syntax => Self::Syntax,
            Mistake::UnknownTable => Self::NoTable,
            Mistake::UnknownColumn => Self::NoColumn,
            Mistake::UnknownFunction => Self::NoFunction,
            Mistake::AmbiguousName => Self::AmbiguousColumn,
            Mistake::Grouping => Self::Grouping,
            Mistake::Type => Self::TypeMismatch,
            Mistake::Parameter => Self::NoParameter,
            Mistake::Unsupported => Self::Unsupported,
            Mistake::ReadOnly => Self::ReadOnly,
            Mistake::BadValue => Self::BadText,
            Mistake::DivisionByZero => Self::DivisionByZero,
            Mistake::Overflow => Self::OutOfRange,
            Mistake::SeveralRows => Self::Cardinality,
            _ => Self::Statement,
        }
    }
}

impl Failure {
    pub fn read_only() -> Self {
        State::ReadOnly.because("every transaction is read-only: SQL can neither change a table nor reach a file")
    }

    /// The failure as a client may see it. A cause that may name the server's files goes to the log alone.
    pub fn for_client(self) -> Self {
        if !matches!(self.state, State::Io | State::Internal | State::Damage) {
            return self;
        }
        tracing::error!(cause = self.message, "a statement failed");
        self.state.because("the server failed; its log has the cause")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let state = match error.kind() {
            ErrorKind::Sql(mistake) => State::of(mistake),
            ErrorKind::Option | ErrorKind::Input => State::BadValue,
            ErrorKind::NoDatabase => return State::NoDatabase.because("the database has no tables yet"),
            ErrorKind::Conflict => State::DuplicateTable,
            ErrorKind::Limit => State::TooLarge,
            ErrorKind::TimeLimit | ErrorKind::Cancelled => State::Cancelled,
            ErrorKind::Busy => State::Busy,
            ErrorKind::Io => State::Io,
            ErrorKind::Damage => State::Damage,
            ErrorKind::Bug => State::Internal,
        };
        state.because(ciss::spell_hints(&error.to_string(), as_setting))
    }
}

/// How a session writes the options that a message points to. What it has no setting for is the operator's to do.
fn as_setting(hint: Hint<'_>) -> String {
    let is_setting = |name| ciss::Accuracy::OPTIONS.iter().any(|option| option.name == name);
    match hint {
        Hint::Option { name, value: None } if is_setting(name) => format!("ciss.{name}"),
        Hint::Option { name, value: Some(value) } if is_setting(name) => format!("SET ciss.{name} = '{value}'"),
        _ => hint.as_flag(),
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let state = match refusal.code() {
            Code::Busy => State::Busy,
            Code::TooLarge => State::TooLarge,
            Code::TimeLimit => State::Cancelled,
            _ => State::Internal,
        };
        state.because(refusal.reason())
    }
}

/// The start of a client's text, for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(100) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
