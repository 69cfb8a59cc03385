//! The body of a query.

use ciss::{Accuracy, AccuracyOption, Parameters};
use serde::{Deserialize, Serialize};
use utoipa::openapi::schema::SchemaType;
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::params::Params;
use crate::refusal::{Code, Refusal};

/// A statement and how close its answer must be. Without a tolerance or time limit, the answer is exact.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(examples(json!({"sql": "SELECT SUM(amount) AS v FROM ledger WHERE reconciled", "within": "1%"})))]
pub(crate) struct QueryRequest {
    /// One SELECT statement. Clauses at its end, such as `ERROR WITHIN 1%`, win over the other fields.
    pub sql: String,
    /// Values for `?`, `$1` or `$name`: a list, or an object by name. Text is read as the type that its place needs.
    #[schema(schema_with = params_schema)]
    params: Option<Params>,
    #[serde(flatten)]
    #[schema(value_type = AccuracyFields, inline)]
    pub accuracy: Accuracy,
    /// Adds an `explanation` to the answer.
    #[serde(default)]
    pub explain: bool,
}

/// The library's accuracy options in the OpenAPI document.
struct AccuracyFields;

impl PartialSchema for AccuracyFields {
    fn schema() -> RefOr<Schema> {
        let field = |option: &AccuracyOption| {
            let types = SchemaType::from_iter([Type::String, Type::Number, Type::Null]);
            ObjectBuilder::new().schema_type(types).description(Some(option.about))
        };
        let with_field = |object: ObjectBuilder, option: &AccuracyOption| object.property(option.name, field(option));
        Accuracy::OPTIONS.iter().fold(ObjectBuilder::new(), with_field).into()
    }
}

impl ToSchema for AccuracyFields {}

fn params_schema() -> OneOfBuilder {
    let any = || ObjectBuilder::new().schema_type(SchemaType::AnyValue);
    let null = ObjectBuilder::new().schema_type(Type::Null);
    OneOfBuilder::new().item(ArrayBuilder::new().items(any())).item(ObjectBuilder::new()).item(null)
}

impl QueryRequest {
    pub fn parameters(&self) -> ciss::Result<Parameters> {
        self.params.as_ref().map_or(Ok(Parameters::NONE), Params::values)
    }

    pub fn parse(body: &[u8]) -> Result<Self, Refusal> {
        // Serde would also take an array of the fields in order.
        if !body.trim_ascii_start().starts_with(b"{") {
            return Err(Refusal::new(Code::BadRequest, r#"the body must be a JSON object: {"sql": "SELECT …"}"#));
        }
        serde_json::from_slice(body).map_err(|error| ciss::Error::Invalid(reason_for(&error)).into())
    }
}

/// A wrong field is named, and the page shows its message to people who wrote no JSON.
fn reason_for(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(" at line ") {
        Some((reason, _place)) if error.is_data() && !reason.starts_with("invalid type") => reason.to_owned(),
        _ => format!("bad JSON body: {message}"),
    }
}
