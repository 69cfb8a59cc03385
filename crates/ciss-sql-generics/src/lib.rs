//! DataFusion's generic SQL binder and tree walker, compiled once.
//!
//! Each type that they are used with costs up to a minute of compiling, again after every change to the crate that
//! uses them or to any below it. Here they are used with trait objects only, and nothing lies below but DataFusion.

mod binder;
mod walker;

pub use binder::bind;
pub use walker::VisitMut;
