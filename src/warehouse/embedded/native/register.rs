//! Starting DuckDB with the `dagdeck` function, through its C interface.
//!
//! The duckdb crate offers functions only behind a feature that brings in all of its Arrow table functions.

use std::ffi::CString;
use std::panic::catch_unwind;
use std::ptr::null_mut;

use duckdb::{Connection, ffi};

use super::Arguments;
use crate::warehouse::Result;
use crate::warehouse::embedded::error::{RAISED, invalid};

/// A connection to a new instance in memory. The instance lives as long as it has connections.
pub struct Instance {
    connection: Connection,
    // Declared last, so that it closes after the connection.
    _database: Handle,
}

struct Handle(ffi::duckdb_database);

// SAFETY: DuckDB's database handle may be used and closed from any thread.
unsafe impl Send for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is null or came from `duckdb_open`, and is closed only here.
        unsafe { ffi::duckdb_close(&mut self.0) }
    }
}

impl std::ops::Deref for Instance {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

pub fn open() -> Result<Instance> {
    let (mut database, mut connection) = (Handle(null_mut()), null_mut());
    // SAFETY: each handle is checked before it is used, and destroyed once. DuckDB copies what it is given.
    unsafe {
        if ffi::duckdb_open(std::ptr::null(), &mut database.0) != ffi::DuckDBSuccess
            || ffi::duckdb_connect(database.0, &mut connection) != ffi::DuckDBSuccess
        {
            return Err(invalid("DuckDB could not start"));
        }
        let mut text = ffi::duckdb_create_logical_type(ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR);
        let mut function = ffi::duckdb_create_scalar_function();
        ffi::duckdb_scalar_function_set_name(function, c"dagdeck".as_ptr());
        ffi::duckdb_scalar_function_add_parameter(function, text);
        ffi::duckdb_scalar_function_set_varargs(function, text);
        ffi::duckdb_scalar_function_set_return_type(function, text);
        ffi::duckdb_scalar_function_set_function(function, Some(call));
        let state = ffi::duckdb_register_scalar_function(connection, function);
        ffi::duckdb_destroy_scalar_function(&mut function);
        ffi::duckdb_destroy_logical_type(&mut text);
        ffi::duckdb_disconnect(&mut connection);
        if state != ffi::DuckDBSuccess {
            return Err(invalid("DuckDB did not take dagdeck's functions"));
        }
        Ok(Instance { connection: Connection::open_from_raw(database.0)?, _database: database })
    }
}

unsafe extern "C" fn call(info: ffi::duckdb_function_info, input: ffi::duckdb_data_chunk, output: ffi::duckdb_vector) {
    // SAFETY: DuckDB passes a chunk of flat VARCHAR vectors, and an output vector of the same length.
    let outcome = catch_unwind(|| unsafe { fill(input, output) });
    if let Err(message) = outcome.unwrap_or_else(|_| Err("a fault in one of dagdeck's functions".to_owned())) {
        let message = CString::new(format!("{RAISED}{}", message.replace('\0', ""))).unwrap_or_default();
        // SAFETY: DuckDB copies the message.
        unsafe { ffi::duckdb_scalar_function_set_error(info, message.as_ptr()) }
    }
}

unsafe fn fill(input: ffi::duckdb_data_chunk, output: ffi::duckdb_vector) -> std::result::Result<(), String> {
    // SAFETY: rows stay below the chunk's size, a string is read only where it is valid, and the chunk outlives it.
    unsafe {
        let column = |at| {
            let vector = ffi::duckdb_data_chunk_get_vector(input, at);
            (
                ffi::duckdb_vector_get_data(vector).cast::<ffi::duckdb_string_t>(),
                ffi::duckdb_vector_get_validity(vector),
            )
        };
        let columns: Vec<_> = (0..ffi::duckdb_data_chunk_get_column_count(input)).map(column).collect();
        let (mut texts, mut function) = (Vec::with_capacity(columns.len()), None);
        ffi::duckdb_vector_ensure_validity_writable(output);
        for row in 0..ffi::duckdb_data_chunk_get_size(input) {
            texts.clear();
            for (strings, _) in columns.iter().take_while(|(_, valid)| ffi::duckdb_validity_row_is_valid(*valid, row)) {
                let string = strings.add(row as usize);
                let length = ffi::duckdb_string_t_length(*string) as usize;
                let bytes = std::slice::from_raw_parts(ffi::duckdb_string_t_data(string).cast(), length);
                texts.push(std::str::from_utf8(bytes).map_err(|error| error.to_string())?);
            }
            let value = match texts.split_first().filter(|_| texts.len() == columns.len()) {
                Some((name, arguments)) => {
                    function = function.or_else(|| super::function(name));
                    function.ok_or_else(|| format!("there is no function {name}"))?(&Arguments(arguments))?
                }
                None => None,
            };
            match value {
                Some(text) => {
                    ffi::duckdb_vector_assign_string_element_len(output, row, text.as_ptr().cast(), text.len() as u64)
                }
                None => ffi::duckdb_validity_set_row_invalid(ffi::duckdb_vector_get_validity(output), row),
            }
        }
    }
    Ok(())
}
