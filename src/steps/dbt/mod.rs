//! The `dbt` step: dbt lists its nodes, then builds them as one batch and reports on each.

mod batch;
mod call;
mod compare;
mod deferral;
mod listing;
mod lock;
mod production;
mod watch;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use self::call::Call;
use self::listing::Listing;
use super::{Actions, Attempt, Context, Failure, Ledger, Services};
use crate::config::StepKind;
use crate::dbt::{self, DbtError, Manifest, Node, Resource};
use crate::model::{Borrow, Changed, ManifestState, NodeId, NodeKind, NodeSpec, Origin, TableName};

/// What the dbt steps of one process have fetched and listed so far.
#[derive(Default)]
pub struct Shared {
    fetches: production::Fetches,
    listings: listing::Cache,
}

impl From<DbtError> for Failure {
    fn from(error: DbtError) -> Self {
        Self::new(error)
    }
}

pub async fn expand(
    context: Context,
    words: Vec<String>,
    attempt: Option<&Attempt>,
) -> Result<Arc<dyn Actions>, Failure> {
    Ok(Arc::new(DbtStep::new(context, &words, attempt).await?))
}

/// The manifest that the environment defers to, fetched anew if `refresh`. `None` where it defers to none.
pub async fn manifest_state(services: &Services, refresh: bool) -> Result<Option<ManifestState>, Failure> {
    production::state(services, refresh).await
}

/// The dbt target that a step uses: the environment's, else the step's own, else the profile's default.
pub fn target(context: &Context) -> Option<String> {
    let StepKind::Dbt(words) = &context.step.kind else { return None };
    Call::new(context.clone(), words).ok()?.target
}

/// Nodes are places in `manifest.nodes` throughout.
struct DbtStep {
    call: Call,
    manifest: Arc<Manifest>,
    /// What the command would run; nothing for a command that is not made of nodes.
    selected: Vec<usize>,
    /// For each selected node, those that go just before it.
    needs: HashMap<usize, Vec<usize>>,
    by_label: HashMap<String, usize>,
    /// The tables that `borrows` found here, left for the `origins` that a plan asks for next.
    just_probed: Mutex<Option<HashSet<usize>>>,
}

impl DbtStep {
    async fn new(context: Context, words: &[String], attempt: Option<&Attempt>) -> Result<Self, Failure> {
        let call = Call::new(context, words)?;
        attempt.inspect(|attempt| call.introduce(attempt));
        let command = call.arguments.command();
        let Listing { manifest, nodes } = match Resource::built_by(command).is_empty() {
            true => Listing::default(),
            false => listing::of_step(&call, attempt).await?,
        };
        let selected: Vec<usize> = nodes.into_iter().filter(|&at| manifest.nodes[at].is_built_by(command)).collect();
        let needs = selected.iter().copied().zip(dbt::needs(&manifest, command, &selected)).collect();
        let by_label = selected.iter().map(|&at| (manifest.nodes[at].label.clone(), at)).collect();
        Ok(Self { call, manifest, selected, needs, by_label, just_probed: Mutex::default() })
    }

    fn node(&self, at: usize) -> &Node {
        &self.manifest.nodes[at]
    }

    fn id(&self, at: usize) -> NodeId {
        self.call.context.step.id.child(&self.node(at).label)
    }

    fn place(&self, id: &NodeId) -> Option<usize> {
        self.by_label.get(id.name()).copied().filter(|_| id.parent().as_ref() == Some(&self.call.context.step.id))
    }

    fn needs_of(&self, at: usize) -> &[usize] {
        self.needs.get(&at).map_or(&[], Vec::as_slice)
    }

    fn kind(&self, at: usize) -> NodeKind {
        let node = self.node(at);
        match (node.resource_type, node.materialized()) {
            (Resource::Model, "view" | "ephemeral") => NodeKind::View,
            (Resource::Model, "table" | "materialized_view" | "external") => NodeKind::Table,
            // Nothing says that an unknown materialisation is safe to run twice.
            (Resource::Model, _) => NodeKind::Incremental,
            (Resource::Seed, _) => NodeKind::Seed,
            (Resource::Snapshot, _) => NodeKind::Snapshot,
            (Resource::Test, _) => NodeKind::Test,
            (Resource::UnitTest, _) => NodeKind::UnitTest,
            (Resource::Function | Resource::Operation | Resource::Other, _) => NodeKind::Operation,
        }
    }

    fn spec(&self, at: usize) -> NodeSpec {
        let node = self.node(at);
        let goes_first = node.resource_type == Resource::UnitTest && self.call.arguments.command() == "build";
        let inputs = node.parents.iter().copied().filter(|_| !goes_first).chain(self.manifest.reads(at));
        let inputs = inputs.map(|parent| self.node(parent)).filter(|parent| parent.resource_type != Resource::Other);
        let mut inputs: Vec<String> = inputs.map(|parent| parent.label.clone()).collect();
        inputs.sort_unstable();
        inputs.dedup();

        let code = node.raw_code.as_deref().unwrap_or_default();
        let digest = Sha256::digest(format!("{code}\0{}\0{}", node.config, node.checksum));
        let file = self.call.project.dir.join(&node.original_file_path);
        let source = file.strip_prefix(&self.call.context.services.project.root).unwrap_or(&file);
        NodeSpec {
            needs: self.needs_of(at).iter().map(|&need| self.id(need)).collect(),
            inputs,
            tags: node.tags.clone(),
            target: table_of(node),
            source: self.manifest.is_own(node).then(|| source.to_owned()),
            fingerprint: Some(digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect()),
            code: Some(code).filter(|code| !code.is_empty()).map(Into::into),
            ..NodeSpec::new(self.id(at), self.kind(at))
        }
    }
}

fn table_of(node: &Node) -> Option<TableName> {
    let table = node.alias.clone().unwrap_or_else(|| node.name.clone());
    Some(TableName { project: node.database.clone(), dataset: node.schema.clone()?, table })
        .filter(|_| node.is_relation())
}

#[async_trait]
impl Actions for DbtStep {
    fn specs(&self) -> Vec<NodeSpec> {
        self.selected.iter().map(|&at| self.spec(at)).collect()
    }

    async fn run(&self, attempt: &Attempt) -> Result<(), Failure> {
        batch::run(self, attempt).await
    }

    async fn borrows(&self, nodes: &[NodeId], ledger: &Ledger) -> Result<Vec<(NodeId, Borrow)>, Failure> {
        let members: Vec<usize> = nodes.iter().filter_map(|id| self.place(id)).collect();
        deferral::borrows(self, &members, ledger).await
    }

    async fn estimate(&self, _: &NodeId, _: &Ledger) -> Result<u64, Failure> {
        Err(Failure::last("dbt writes its statements only as it runs"))
    }

    async fn changed(&self, base: &Changed) -> Result<Vec<NodeId>, Failure> {
        compare::changed(self, base).await
    }

    async fn origins(&self) -> Result<Vec<(NodeId, Origin)>, Failure> {
        compare::origins(self).await
    }
}

/// Runs work that blocks away from the engine's threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, DbtError> + Send + 'static,
) -> Result<T, Failure> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(Failure::new)??)
}
