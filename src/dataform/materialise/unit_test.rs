//! Running a unit test, whose two queries read no table.

use super::{BuildError, Builder, Result, difference, rows, script};
use crate::dataform::Test;
use crate::warehouse::Rows;

/// The most rows that either side of a unit test may have.
const MAX_ROWS: usize = 100_000;

impl Builder<'_> {
    pub async fn unit_test(&self, test: &Test) -> Result<()> {
        let query = script::around(&script::setup(&test.pre_ops), script::unterminated(&test.test_query), &[]);
        let (actual, expected) = futures::future::try_join(
            self.test_rows(&query, "the query under test"),
            self.test_rows(&test.expected_output_query, "the query of expected rows"),
        )
        .await?;
        difference::compare(&expected, &actual, script::is_ordered(&test.test_query))?;
        self.log.line(&format!("passed: {} as expected", rows(actual.rows.len() as u64)));
        Ok(())
    }

    async fn test_rows(&self, sql: &str, what: &str) -> Result<Rows> {
        match self.execute(sql, MAX_ROWS + 1).await {
            Ok(response) if response.rows.rows.len() <= MAX_ROWS => Ok(response.rows),
            Ok(_) => Err(BuildError::new(format!("{what} gives more than {MAX_ROWS} rows, the limit of a unit test"))),
            Err(error) => Err(BuildError { reason: format!("{what} failed: {error}"), ..error.repeatable() }),
        }
    }
}
