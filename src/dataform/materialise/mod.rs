//! Building compiled actions in a warehouse.
