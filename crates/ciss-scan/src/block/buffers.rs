//! A value for each row of a block, aligned for vectors.

use crate::kernels::{Codes, Lanes};

#[derive(Debug)]
#[repr(align(64))]
pub(super) struct Buffer(pub Lanes);

#[derive(Debug)]
#[repr(align(64))]
pub(super) struct CodeBuffer(pub Codes);
