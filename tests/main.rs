//! End-to-end tests, through the library and the `ciss` binary.
//!
//! Those marked `ignore` take longer or need real tables, whose folder `CISS_TEST_DATA` names.

mod command_line;
mod coverage;
mod kernels;
mod methods;

mod support;
