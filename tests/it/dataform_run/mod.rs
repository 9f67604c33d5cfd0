//! Tests of dataform_run.
