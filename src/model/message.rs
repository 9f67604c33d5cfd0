//! A message on an environment's bus, and the attributes of an area's announcement.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub topic: String,
    pub data: String,
    pub attributes: BTreeMap<String, String>,
}

impl Message {
    /// The data of an area's announcement.
    pub const SUCCESS: &str = "SUCCESS";
}

/// The attribute names of an announcement.
pub mod attribute {
    pub const SUBJECT_AREA: &str = "subjectArea";
    /// RFC 3339, with the project's offset.
    pub const SESSION_TIME: &str = "sessionTime";
    pub const ENVIRONMENT: &str = "environment";
    /// Unique to one success of the area; a message that is sent again keeps it.
    pub const ID: &str = "announcementId";
    /// The areas directly downstream that the announcing run builds itself, joined by commas. Absent when none,
    /// and `*`, for all, when the list is too long for an attribute.
    pub const COVERS: &str = "covers";
}
