//! The pure state machine that decides what runs.
