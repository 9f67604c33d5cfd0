//! Tests of dataform_compile.
