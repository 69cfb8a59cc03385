//! Builds a column of text, in which a short cell that comes again is seldom stored again.

use std::sync::Arc;

use arrow::array::{ArrayBuilder, ArrayRef, DictionaryArray, Int32Builder, StringBuilder};

use crate::value::short::Short;

const CACHE_BITS: u32 = 10;

pub(super) struct Words {
    codes: Int32Builder,
    values: StringBuilder,
    cache: Vec<(Short, i32)>,
}

impl Words {
    pub fn new(rows: usize) -> Self {
        let cache = vec![(Short::default(), 0); 1 << CACHE_BITS];
        Self { codes: Int32Builder::with_capacity(rows), values: StringBuilder::new(), cache }
    }

    /// Adds a cell that is not empty if it has been seen lately, and says whether it has.
    #[inline(always)]
    pub fn repeat(&mut self, cell: Short) -> bool {
        let (known, code) = self.cache[cell.slot(CACHE_BITS)];
        if known == cell {
            self.codes.append_value(code);
        }
        known == cell
    }

    pub fn push(&mut self, cell: &str, short: Option<Short>) {
        let code = self.values.len() as i32;
        self.values.append_value(cell);
        self.codes.append_value(code);
        if let Some(short) = short {
            self.cache[short.slot(CACHE_BITS)] = (short, code);
        }
    }

    pub fn push_null(&mut self) {
        self.codes.append_null();
    }

    pub fn finish(mut self) -> ArrayRef {
        Arc::new(DictionaryArray::new(self.codes.finish(), Arc::new(self.values.finish())))
    }
}
