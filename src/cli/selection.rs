//! The options that `run` and `plan` share.

use super::{Common, Error};
use crate::config::Project;
use crate::engine::Request;
use crate::model::Changed;

#[derive(clap::Args)]
pub struct Args {
    /// NAME, NAME+ (with downstream), +NAME (with upstream), tag:TAG; `*` is a wildcard and `,` intersects
    /// [default: everything]
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<String>,
    /// Leave these nodes out
    #[arg(long, value_name = "SELECTOR")]
    exclude: Vec<String>,
    /// Read unselected upstreams that are missing here from `defer_to` [default: on where there is one]
    #[arg(long, overrides_with = "no_defer")]
    defer: bool,
    /// Read nothing from `defer_to`
    #[arg(long, overrides_with = "defer", conflicts_with_all = ["favor_state", "defer_node"])]
    no_defer: bool,
    /// Read unselected upstreams from `defer_to` even if they exist here
    #[arg(long)]
    favor_state: bool,
    /// Do not build these nodes; their dependents read them from `defer_to`
    #[arg(long, value_name = "SELECTOR")]
    defer_node: Vec<String>,
    /// Only the actions that differ from GITREF, with their downstream [default: the merge base with the remote's
    /// default branch]
    #[arg(long, value_name = "GITREF", num_args = 0..=1, require_equals = true)]
    changed: Option<Option<String>>,
    /// Rebuild incremental tables from scratch
    #[arg(long)]
    full_refresh: bool,
    /// Stop everything at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Announce no area's success
    #[arg(long)]
    no_announce: bool,
}

impl Args {
    pub fn request(self, common: &Common, project: &Project) -> Result<Request, Error> {
        Ok(Request {
            selectors: self.selectors,
            exclude: self.exclude,
            defer_nodes: self.defer_node,
            changed: self.changed.map(|base| base.map_or(Changed::MergeBase, Changed::Ref)),
            defer: (self.defer || self.no_defer).then_some(self.defer),
            favor_state: self.favor_state,
            full_refresh: self.full_refresh,
            fail_fast: self.fail_fast,
            no_announce: self.no_announce,
            ..common.request(project)?
        })
    }
}
