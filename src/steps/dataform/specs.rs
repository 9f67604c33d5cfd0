//! An action as a node of the run's graph.

use super::Expansion;
use super::catalog::{Definition, Ix};
use crate::dataform::TableType;
use crate::dataform::materialise::script;
use crate::model::{NodeKind, NodeSpec};

impl Expansion {
    pub(super) fn spec(&self, ix: Ix, needs: &[Ix]) -> NodeSpec {
        let catalog = self.catalog();
        let entry = &catalog[ix];
        let definition = &entry.definition;
        NodeSpec {
            needs: needs.iter().map(|&need| self.id(need)).collect(),
            inputs: entry.needs.iter().map(|&need| catalog[need].name.clone()).collect(),
            tags: definition.tags().to_vec(),
            target: definition.output().map(|target| catalog.local_name(target)),
            source: Some(self.folder.show(definition.file())),
            fingerprint: Some(entry.fingerprint().to_owned()),
            code: Some(code(definition).into()),
            ..NodeSpec::new(self.id(ix), definition.kind().unwrap_or(NodeKind::Operation))
        }
    }
}

fn code(definition: &Definition) -> String {
    match definition {
        Definition::Table(table) => {
            let full = script::around(&table.pre_ops, table.query.trim(), &table.post_ops);
            if table.kind != TableType::Incremental {
                return full;
            }
            let later =
                script::around(&table.incremental_pre_ops, table.incremental_query.trim(), &table.incremental_post_ops);
            format!("-- When the table is built in full\n{full}\n\n-- When rows are added to it\n{later}")
        }
        Definition::Test(test) => {
            format!("{}\n\n-- Expected\n{}", test.test_query.trim(), test.expected_output_query.trim())
        }
        _ => definition.sql().iter().map(|part| part.trim()).collect::<Vec<_>>().join("\n---\n"),
    }
}
