//! End-to-end tests, through the library and the `ciss` binary.
//!
//! Those marked `ignore` take longer or need real tables, whose folder `CISS_TEST_DATA` names.

mod appending;
mod command_line;
mod coverage;
mod crashes;
mod damage;
mod dashboards;
mod decisions;
mod exporting;
mod format;
mod groups;
mod history;
mod indexes;
mod keeping;
mod kernels;
mod library;
mod loading;
mod messages;
mod methods;
mod object_storage;
mod order;
mod parameters;
mod remainders;
mod secrecy;
mod service;
mod simulation;
mod sql_limits;
mod sql_logic;

mod support;
mod tables;
mod unloaded;
mod views;
mod zones;
