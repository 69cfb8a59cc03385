//! The OpenAPI document.

use axum::Json;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa::{Modify, OpenApi};

use crate::{append, query, status, tables};

#[derive(OpenApi)]
#[openapi(
    info(title = "CISS", description = "Sums over large ledgers, to a tolerance, with an interval that holds."),
    paths(
        query::query,
        query::batch::queries,
        tables::list,
        tables::describe,
        tables::versions,
        append::append,
        status::health,
        status::metrics
    ),
    security((), ("token" = [])),
    modifiers(&Guarded)
)]
struct Api;

/// Adds the token, and the refusals that any path can give.
struct Guarded;

impl Modify for Guarded {
    fn modify(&self, api: &mut openapi::OpenApi) {
        let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        api.components.get_or_insert_default().add_security_scheme("token", token);
        let refusals = [
            ("401", "The server has a token, and the request lacks it"),
            ("403", "A foreign Host or origin, or a write to a read-only server"),
            ("500", "A stored file cannot be read, or the server has a fault"),
        ];
        for operation in api.paths.paths.values_mut().flat_map(|path| path.get.iter_mut().chain(&mut path.post)) {
            operation.tags = None;
            for (status, description) in refusals {
                let content = Content::new(Some(Ref::from_schema_name("Refusal")));
                let response = ResponseBuilder::new().description(description).content("application/json", content);
                operation.responses.responses.insert(status.into(), response.into());
            }
        }
    }
}

pub(crate) async fn document() -> Json<openapi::OpenApi> {
    Json(Api::openapi())
}
