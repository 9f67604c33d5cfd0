//! The embedded warehouse, and `dagdeck query`.

mod reference;

use dagdeck::warehouse::embedded::Embedded;
use dagdeck::warehouse::{Request, Response, Result, Warehouse};

async fn execute(warehouse: &Embedded, sql: &str) -> Result<Response> {
    warehouse.execute(Request { sql: sql.to_owned(), ..Request::default() }).await
}
