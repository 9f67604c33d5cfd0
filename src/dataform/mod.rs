//! Compiling and materialising Dataform projects.
