//! The sample project, carried inside the binary.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::{Started, config_files};

// Each part is named, since the folder as a whole also holds the state of whoever has run the sample.
const CONFIG: &str = include_str!("../../../sample-project/dagdeck.yaml");
const FILES: [(&str, &str); 2] = [
    ("workflow_settings.yaml", include_str!("../../../sample-project/workflow_settings.yaml")),
    ("deliver_orders.sql", include_str!("../../../sample-project/deliver_orders.sql")),
];
static FOLDERS: [(&str, Dir); 2] = [
    ("definitions", include_dir!("$CARGO_MANIFEST_DIR/sample-project/definitions")),
    ("includes", include_dir!("$CARGO_MANIFEST_DIR/sample-project/includes")),
];

pub fn sample(root: &Path) -> Started {
    let mut files = config_files(root, CONFIG);
    files.extend(FILES.map(|(name, text)| (root.join(name), text.into())));
    let mut pending: Vec<_> = FOLDERS.iter().map(|(name, dir)| (*name, dir)).collect();
    while let Some((top, dir)) = pending.pop() {
        files.extend(dir.files().map(|file| (root.join(top).join(file.path()), file.contents().to_vec())));
        pending.extend(dir.dirs().map(|inner| (top, inner)));
    }
    Started { files, notes: Vec::new() }
}
