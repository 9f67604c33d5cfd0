//! Which process listens for which area, among those that share a state folder.
//!
//! Each area is one locked byte of one file: any number of areas take one handle, the system frees a dead process's,
//! and it says who has one.

use std::fs::File;
use std::io;

use crate::journal::{StateDir, digest, file_name, record_lock};

pub struct Posts(File);

impl Posts {
    pub fn open(state: &StateDir, environment: &str) -> io::Result<Self> {
        crate::private::append(&state.locks().join(format!("listen-{}.lock", file_name(environment)))).map(Self)
    }

    /// Takes the area for as long as `self` lives, or gives the id of the process that has it.
    pub fn take(&self, area: &str) -> io::Result<Option<i32>> {
        let offset = (digest(area) >> 2).cast_signed();
        while !record_lock::take(&self.0, offset)? {
            if let Some(process) = record_lock::holder(&self.0, offset)? {
                return Ok(Some(process));
            }
        }
        Ok(None)
    }
}
