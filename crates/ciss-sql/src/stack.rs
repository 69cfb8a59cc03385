//! The stack that a statement needs, since every step recurses over it and the caller's thread may have little.

use std::ops::Add;

use crate::syntax::MAX_SQL_BYTES;

const LEAST_STACK: usize = 256 << 10;
/// An operator of one byte can nest an expression one level deeper.
const STACK_PER_BYTE: usize = 4 << 10;
/// A subquery takes about 50 KiB to bind, and only six bytes to write.
const STACK_PER_BRACKET: usize = 96 << 10;
/// This holds any tree that is within the limit of depth.
const STACK_AT_LIMIT: usize = 32 << 20;
/// A longer chain is parsed and dropped before it is refused.
const STACK_PER_BYTE_PAST_LIMIT: usize = 256;
/// Unoptimised code has frames up to this many times larger.
const FRAME_SCALE: usize = if cfg!(debug_assertions) { 16 } else { 1 };

/// How much SQL there is, which bounds how deep its tree can be.
#[derive(Debug, Clone, Copy, Default)]
pub struct SqlSize {
    pub(crate) bytes: usize,
    brackets: usize,
}

impl SqlSize {
    /// The size of a statement, or of a view with the brackets that it is written out in.
    pub fn of(sql: &str) -> Self {
        Self { bytes: sql.len(), brackets: 1 + sql.bytes().filter(|&byte| byte == b'(').count() }
    }
}

impl Add for SqlSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, brackets: self.brackets + other.brackets }
    }
}

/// Runs `work` with enough stack for the deepest tree that a statement of this size can give, or be refused for.
///
/// It asks for no more than that, because a new stack takes longer to set up than a small query takes to bind.
pub fn with_stack_for<T>(size: SqlSize, work: impl FnOnce() -> T) -> T {
    let bytes = size.bytes.min(MAX_SQL_BYTES);
    let for_nesting = LEAST_STACK + STACK_PER_BYTE * bytes + STACK_PER_BRACKET * size.brackets.min(bytes + 1);
    let needed = FRAME_SCALE * for_nesting.min(STACK_AT_LIMIT + STACK_PER_BYTE_PAST_LIMIT * bytes);
    stacker::maybe_grow(needed, needed, work)
}
