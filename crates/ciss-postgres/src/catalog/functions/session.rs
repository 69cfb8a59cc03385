//! Functions about the server and the session.

use std::time::{Duration, Instant};

use super::{Call, Function, Returns, function};
use crate::failure::Result;
use crate::settings::{Assignment, SERVER_VERSION};
use crate::values::Base::{Bool, Float8, Int4, Name, Text, Void};
use crate::values::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    function("version", &[], Text, |_| Ok(format!("PostgreSQL {SERVER_VERSION}, {}-bit", usize::BITS).into())),
    function("current_database", &[], Name, database),
    function("current_catalog", &[], Name, database),
    function("current_user", &[], Name, user),
    function("current_role", &[], Name, user),
    function("session_user", &[], Name, user),
    function("user", &[], Name, user),
    function("pg_get_userbyid", &[], Name, user).taking(1, 1),
    function("current_schema", &[], Name, |_| Ok("public".into())),
    function("current_schemas", &[Bool], Name, |call| {
        Ok(call[0].is_true().then_some("pg_catalog").into_iter().chain(["public"]).collect())
    })
    .returning(Returns::Array(Name)),
    function("pg_backend_pid", &[], Int4, |call| Ok(call.catalog.settings.borrow().identity.number.into())),
    function("pg_is_in_recovery", &[], Bool, |_| Ok(false.into())),
    function("pg_client_encoding", &[], Name, |_| Ok("UTF8".into())),
    function("getdatabaseencoding", &[], Name, |_| Ok("UTF8".into())),
    function("pg_encoding_to_char", &[Int4], Name, |call| Ok(if call[0] == 6.into() { "UTF8" } else { "" }.into())),
    function("current_setting", &[Text, Bool], Text, current_setting).taking(1, 2),
    function("set_config", &[Text, Text, Bool], Text, set_config).seeing_nulls(),
    // Pools call it when they take a connection back. There are no locks to release.
    function("pg_advisory_unlock_all", &[], Void, |_| Ok("".into())),
    function("pg_sleep", &[Float8], Void, sleep),
];

fn database(call: &Call<'_>) -> Result<Value> {
    Ok(call.catalog.settings.borrow().identity.database.as_str().into())
}

fn user(call: &Call<'_>) -> Result<Value> {
    Ok(call.catalog.settings.borrow().identity.user.as_str().into())
}

fn current_setting(call: &Call<'_>) -> Result<Value> {
    match call.catalog.settings.borrow().get(call[0].text()) {
        Err(_) if call[1].is_true() => Ok(Value::Null),
        value => value.map(Value::from),
    }
}

fn set_config(call: &Call<'_>) -> Result<Value> {
    let (name, value) = (call[0].text(), call[1].text());
    let mut settings = call.catalog.settings.borrow_mut();
    settings.set(name, value)?;
    let mut assignments = call.catalog.assignments.borrow_mut();
    let is_local = call[2].is_true();
    assignments.retain(|earlier| earlier.name != name || earlier.is_local != is_local);
    assignments.push(Assignment { name: name.into(), value: Some(value.into()), is_local });
    settings.get(name).map(Value::from)
}

fn sleep(call: &Call<'_>) -> Result<Value> {
    let started = Instant::now();
    while started.elapsed().as_secs_f64() < call[0].float().unwrap_or_default() {
        call.catalog.allow(0)?;
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok("".into())
}
