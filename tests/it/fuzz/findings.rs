//! What the fuzzer has found, each with the right outcome.
