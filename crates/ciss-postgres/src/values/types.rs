//! Postgres's types.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What `pg_type` says of a type.
pub(crate) struct Facts {
    pub name: &'static str,
    /// As `format_type` gives it.
    pub sql_name: &'static str,
    pub oid: u32,
    /// Zero if there is no array of it.
    pub array_oid: u32,
    /// The bytes of a value, or -1 if they vary.
    pub length: i16,
    pub category: char,
}

macro_rules! bases {
    ($($base:ident $name:literal $sql_name:literal $oid:literal $array_oid:literal $length:literal $category:literal,)*) => {
        /// A type that is not an array. Numbers stand from the narrowest to the widest.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub(crate) enum Base { $($base),* }

        impl Base {
            pub const ALL: &[Self] = &[$(Self::$base),*];

            pub fn facts(self) -> &'static Facts {
                match self {
                    $(Self::$base => &Facts {
                        name: $name,
                        sql_name: $sql_name,
                        oid: $oid,
                        array_oid: $array_oid,
                        length: $length,
                        category: $category,
                    }),*
                }
            }
        }
    };
}

bases! {
    Unknown "unknown" "unknown" 705 0 -2 'X',
    Bool "bool" "boolean" 16 1000 1 'B',
    Int2 "int2" "smallint" 21 1005 2 'N',
    Int4 "int4" "integer" 23 1007 4 'N',
    Int8 "int8" "bigint" 20 1016 8 'N',
    Xid "xid" "xid" 28 1011 4 'U',
    Oid "oid" "oid" 26 1028 4 'N',
    RegProc "regproc" "regproc" 24 1008 4 'N',
    RegProcedure "regprocedure" "regprocedure" 2202 2207 4 'N',
    RegClass "regclass" "regclass" 2205 2210 4 'N',
    RegType "regtype" "regtype" 2206 2211 4 'N',
    RegNamespace "regnamespace" "regnamespace" 4089 4090 4 'N',
    RegRole "regrole" "regrole" 4096 4097 4 'N',
    Numeric "numeric" "numeric" 1700 1231 -1 'N',
    Float4 "float4" "real" 700 1021 4 'N',
    Float8 "float8" "double precision" 701 1022 8 'N',
    Char "char" "\"char\"" 18 1002 1 'Z',
    NodeTree "pg_node_tree" "pg_node_tree" 194 0 -1 'Z',
    Name "name" "name" 19 1003 64 'S',
    BpChar "bpchar" "character" 1042 1014 -1 'S',
    VarChar "varchar" "character varying" 1043 1015 -1 'S',
    Text "text" "text" 25 1009 -1 'S',
    Date "date" "date" 1082 1182 4 'D',
    Timestamp "timestamp" "timestamp without time zone" 1114 1115 8 'D',
    TimestampTz "timestamptz" "timestamp with time zone" 1184 1185 8 'D',
    Time "time" "time without time zone" 1083 1183 8 'D',
    Interval "interval" "interval" 1186 1187 16 'T',
    Bytea "bytea" "bytea" 17 1001 -1 'U',
    Json "json" "json" 114 199 -1 'U',
    Uuid "uuid" "uuid" 2950 2951 16 'U',
    AclItem "aclitem" "aclitem" 1033 1034 12 'U',
    Int2Vector "int2vector" "int2vector" 22 1006 -1 'A',
    OidVector "oidvector" "oidvector" 30 1013 -1 'A',
    Record "record" "record" 2249 2287 -1 'P',
    Void "void" "void" 2278 0 4 'P',
}

/// A type, or an array of one dimension of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Type {
    Plain(Base),
    Array(Base),
}

impl Base {
    pub fn is_integer(self) -> bool {
        (Self::Int2..=Self::RegRole).contains(&self)
    }

    pub fn is_number(self) -> bool {
        (Self::Int2..=Self::Float8).contains(&self)
    }

    pub fn is_text(self) -> bool {
        (Self::Char..=Self::Text).contains(&self)
    }

    /// Whether it is an object's number that is shown as the object's name.
    pub fn names_objects(self) -> bool {
        (Self::RegProc..=Self::RegRole).contains(&self)
    }

    fn named(name: &str) -> Option<Self> {
        match name {
            "int" => Some(Self::Int4),
            "decimal" | "dec" => Some(Self::Numeric),
            "float" | "double" => Some(Self::Float8),
            _ => Self::ALL.iter().copied().find(|base| [base.facts().name, base.facts().sql_name].contains(&name)),
        }
    }
}

impl From<Base> for Type {
    fn from(base: Base) -> Self {
        Self::Plain(base)
    }
}

impl Type {
    pub const UNKNOWN: Self = Self::Plain(Base::Unknown);

    pub fn all() -> impl Iterator<Item = Self> {
        Base::ALL.iter().flat_map(|&base| [Self::Plain(base), Self::Array(base)]).filter(|kind| kind.oid() != 0)
    }

    pub fn with_oid(oid: u32) -> Option<Self> {
        Self::all().find(|kind| kind.oid() == oid)
    }

    /// The type that SQL spells so, with or without a schema and a size.
    pub fn named(spelling: &str) -> Option<Self> {
        let spelling = spelling.trim().to_lowercase().replace('"', "");
        let name = spelling.strip_prefix("pg_catalog.").unwrap_or(&spelling);
        if let Some(item) = name.strip_suffix("[]").or(name.strip_prefix('_')) {
            return Self::named(item).map(|item| Self::Array(item.base()));
        }
        let without_size = name.split_once('(').zip(name.split_once(')')).map(|((head, _), (_, tail))| [head, tail]);
        match without_size {
            Some(["char", _]) => Some(Base::BpChar.into()),
            Some(parts) => Base::named(&parts.concat()).map(Self::Plain),
            None => Base::named(name).map(Self::Plain),
        }
    }

    pub fn base(self) -> Base {
        let (Self::Plain(base) | Self::Array(base)) = self;
        base
    }

    pub fn plain(self) -> Option<Base> {
        if let Self::Plain(base) = self { Some(base) } else { None }
    }

    /// The type of its items, if it has any.
    pub fn item(self) -> Option<Base> {
        match self {
            Self::Array(base) => Some(base),
            Self::Plain(Base::Int2Vector) => Some(Base::Int2),
            Self::Plain(Base::OidVector) => Some(Base::Oid),
            Self::Plain(_) => None,
        }
    }

    /// Arrays count from one, and the catalogue's vectors from zero.
    pub fn first_subscript(self) -> i64 {
        self.plain().is_none().into()
    }

    pub fn oid(self) -> u32 {
        match self {
            Self::Plain(base) => base.facts().oid,
            Self::Array(base) => base.facts().array_oid,
        }
    }

    pub fn length(self) -> i16 {
        self.plain().map_or(-1, |base| base.facts().length)
    }

    /// Itself, or text if nothing has settled it.
    pub fn or_text(self) -> Self {
        match self {
            Self::Plain(Base::Unknown) => Base::Text.into(),
            Self::Array(Base::Unknown) => Self::Array(Base::Text),
            known => known,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.base().facts().sql_name, if self.plain().is_some() { "" } else { "[]" })
    }
}

/// A column of a result or of a table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Field {
    pub name: String,
    pub kind: Type,
    /// The precision and scale of a decimal.
    pub digits: Option<(u8, u8)>,
}

impl Field {
    pub fn new(name: impl Into<String>, kind: impl Into<Type>) -> Self {
        Self { name: name.into(), kind: kind.into(), digits: None }
    }

    /// Its digits as Postgres packs them.
    pub fn modifier(&self) -> i32 {
        self.digits.map_or(-1, |(precision, scale)| (i32::from(precision) << 16) + i32::from(scale) + 4)
    }

    /// The precision and scale that a modifier holds.
    pub fn digits_in(modifier: i64) -> Option<(i64, i64)> {
        (modifier >= 4).then(|| ((modifier - 4) >> 16, (modifier - 4) & 0xffff))
    }
}
