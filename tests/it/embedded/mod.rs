//! The embedded warehouse, and `dagdeck query`.

mod limits;
mod manual;
mod query;
mod reference;
mod storage;

use dagdeck::warehouse::embedded::Embedded;
use dagdeck::warehouse::{Request, Response, Result, Warehouse};
use serde_json::Value;

use crate::sandbox::Sandbox;

fn project() -> Sandbox {
    Sandbox::with_config(
        "environments:\n  dev: {defer_to: prod}\n  prod: {protected: true}\nareas:\n  main:\n    steps: [{id: it, run: 'true'}]\n",
    )
}

async fn execute(warehouse: &Embedded, sql: &str) -> Result<Response> {
    warehouse.execute(Request { sql: sql.to_owned(), ..Request::default() }).await
}

async fn rows(warehouse: &Embedded, sql: &str) -> Value {
    execute(warehouse, sql).await.unwrap_or_else(|error| panic!("{sql:.200}: {error}")).rows.rows.into()
}
