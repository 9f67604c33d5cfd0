//! Importing and exporting other tools' configs.
