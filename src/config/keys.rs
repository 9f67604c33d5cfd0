//! Every key of `dagdeck.yaml`: the one table behind both the check for unknown keys and the JSON Schema.

/// A mapping with fixed keys.
pub struct Shape {
    /// As in "unknown key in …".
    pub name: &'static str,
    pub keys: &'static [Key],
    pub required: &'static [&'static str],
}

pub struct Key(pub &'static str, pub Form, pub &'static str);

pub enum Form {
    /// Any scalar, read as it is spelled.
    Text,
    Flag,
    Count,
    Word(&'static [&'static str]),
    Fields(&'static Shape),
    /// A mapping whose keys the user chooses.
    Named(&'static Form),
    /// A list, or one value.
    List(&'static Form),
    Either(&'static [Form]),
}

use Form::{Count, Either, Fields, Flag, List, Named, Text, Word};

const TEXTS: Form = List(&Text);
const VARS: Form = Named(&Text);

/// Top-level keys with this prefix are ignored, and so can hold anchors.
pub const EXTENSION_PREFIX: &str = "x-";

pub const STEP_KINDS: [&str; 8] = ["run", "sql", "sql_file", "dataform", "dbt", "bq_wait", "check", "publish"];
pub const WAIT_ONLY: [&str; 3] = ["updated_after", "poll", "credentials"];

pub const PROJECT: Shape = Shape {
    name: "the project",
    required: &["areas"],
    keys: &[
        Key("name", Text, "The project's name. Default: its folder's."),
        Key("timezone", Text, "The IANA time zone of schedules and session times. Default: UTC."),
        Key("vars", VARS, "Variables for every step. An environment's override them, and --var overrides both."),
        Key("environments", Named(&Fields(&ENVIRONMENT)), "Where runs read, write and announce. Default: a local dev."),
        Key("dataform", Fields(&DATAFORM), "The Dataform project."),
        Key("dbt", Fields(&DBT), "The dbt project."),
        Key("naming", Named(&Either(&[TEXTS, Fields(&NAMING_RULE)])), "For each folder, the prefixes of its models."),
        Key("secrets", TEXTS, "Environment variables whose values are masked in logs, events and the journal."),
        Key("history", Fields(&HISTORY), "A finished run is pruned once it is past both limits."),
        Key("areas", Named(&Fields(&AREA)), "The subject areas, by name."),
    ],
};

pub const ENVIRONMENT: Shape = Shape {
    name: "an environment",
    required: &[],
    keys: &[
        Key("vars", VARS, "Variables that override the project's."),
        Key("defer_to", Text, "The environment from which a missing, unselected upstream is read."),
        Key("sample_rows", Count, "How many rows of a BigQuery table the embedded warehouse may copy."),
        Key("bigquery", Fields(&BIGQUERY), "Run on BigQuery. Default: the embedded warehouse."),
        Key("pubsub", Fields(&PUBSUB), "Announce on Pub/Sub. Default: the embedded bus."),
        Key("schema_suffix", Text, "Added, after `_`, to every dataset that Dataform builds."),
        Key("dbt_target", Text, "The target in dbt's profile."),
        Key("protected", Flag, "Never the default environment, and a write needs confirming."),
        Key("branch", Text, "Run only from a clean checkout of this git branch."),
    ],
};

pub const BIGQUERY: Shape = Shape {
    name: "`bigquery`",
    required: &["project"],
    keys: &[
        Key("project", Text, "The Google Cloud project that holds the datasets and pays for the jobs."),
        Key("location", Text, "Such as US, EU or europe-west3."),
        Key("credentials", Text, "A key file. Default: Application Default Credentials."),
        Key("max_bytes_billed", Text, "The most that one job may be billed for, such as 500GB."),
    ],
};

pub const PUBSUB: Shape = Shape {
    name: "`pubsub`",
    required: &[],
    keys: &[
        Key("project", Text, "The topic's project. Default: that of `bigquery`."),
        Key("topic", Text, "Default: dataform-deployments. No two environments share one."),
        Key("credentials", Text, "A key file. Default: that of `bigquery`."),
    ],
};

pub const DATAFORM: Shape = Shape {
    name: "`dataform`",
    required: &[],
    keys: &[
        Key("dir", Text, "Its folder. Default: this one."),
        Key("compiler", Word(&["native", "cli"]), "`cli` compiles with the official Dataform CLI."),
    ],
};

pub const DBT: Shape = Shape {
    name: "`dbt`",
    required: &[],
    keys: &[
        Key("dir", Text, "Its folder. Default: this one."),
        Key("manifest", Fields(&MANIFEST), "Where production's manifest is. Default: as .dbt-auto-defer.json says."),
    ],
};

pub const MANIFEST: Shape = Shape {
    name: "`manifest`",
    required: &[],
    keys: &[
        Key("branch", Text, "The git branch that holds it. Default: origin/gh-pages."),
        Key("repo", Text, "The git checkout that knows the branch."),
        Key("files", TEXTS, "Its path on the branch, and other files to fetch. Default: docs/manifest.json."),
        Key("path", Text, "A manifest on disk, instead of a branch."),
        Key("command", TEXTS, "A command that prints the manifest, instead of a branch."),
    ],
};

pub const NAMING_RULE: Shape = Shape {
    name: "a naming rule",
    required: &[],
    keys: &[
        Key("prefix", TEXTS, "A name may start with one of these."),
        Key("pattern", Text, "A name may match this regular expression."),
        Key("except", TEXTS, "Names that the rule leaves alone."),
    ],
};

pub const HISTORY: Shape = Shape {
    name: "`history`",
    required: &[],
    keys: &[
        Key("keep_runs", Count, "The latest runs that are always kept. Default: 200."),
        Key("keep_days", Count, "The days for which every run is kept. Default: 30."),
    ],
};

pub const AREA: Shape = Shape {
    name: "an area",
    required: &[],
    keys: &[
        Key("steps", List(&Fields(&STEP)), "Run in order, unless a step says `needs`."),
        Key("after", TEXTS, "The areas that go first."),
        Key("schedule", Text, "Cron, in the project's time zone. `dagdeck listen` fires it."),
        Key("session", Word(&["slot", "hour", "day"]), "The session time is the slot, its full hour or its midnight."),
        Key("external", Flag, "The area runs elsewhere, and is known here only by its message."),
        Key("announce", Either(&[Flag, VARS]), "Attributes that override the success message's, or false for none."),
        Key("on_failure", Fields(&STEP), "One step that runs after a failure, given `failed_node` and `reason`."),
    ],
};

pub const STEP: Shape = Shape {
    name: "a step",
    required: &[],
    keys: &[
        Key("id", Text, "The step's name in its area. Default: its kind."),
        Key("needs", TEXTS, "The steps that go first. Default: the one before; [] starts with the area."),
        Key("run", TEXTS, "A bash script, or a program and its arguments as a list."),
        Key("sql", Text, "BigQuery SQL. @name is a parameter, and ${name} an identifier."),
        Key("sql_file", Text, "A file of BigQuery SQL."),
        Key("dataform", Either(&[Word(&["run", "test"]), Flag, Fields(&SELECTION)]), "Dataform actions or unit tests."),
        Key("dbt", TEXTS, "The arguments of a dbt call."),
        Key("bq_wait", Text, "Wait for [project.]dataset.table[$partition]."),
        Key("check", Word(&["naming"]), "Check the naming rules."),
        Key("publish", Either(&[Text, Fields(&PUBLISH)]), "Send a message on the environment's bus."),
        Key("updated_after", Text, "For bq_wait: changed at or after session time plus this, such as -PT1H."),
        Key("poll", Text, "For bq_wait: a fixed pause between polls."),
        Key("credentials", Text, "For bq_wait: a key file, instead of the environment's."),
        Key("timeout", Text, "For each attempt, such as 90s or 2h. Default: none, and 12h for bq_wait."),
        Key("retries", Count, "Further attempts after a failure."),
        Key("retry_delay", Text, "The pause before the first retry, which doubles for each further one."),
        Key("allow_failure", Flag, "A failure does not stop the area."),
        Key("dir", Text, "The folder to work in."),
        Key("env", VARS, "Environment variables for the step's process."),
        Key("vars", VARS, "Variables for this step, which may use ${name}."),
    ],
};

pub const SELECTION: Shape = Shape {
    name: "a `dataform` step",
    required: &[],
    keys: &[
        Key("tags", TEXTS, "The actions with any of these tags."),
        Key("actions", TEXTS, "The actions of these names."),
        Key("include_deps", Flag, "Also what they depend on."),
        Key("include_dependents", Flag, "Also what depends on them."),
        Key("full_refresh", Flag, "Rebuild incremental tables."),
        Key("test", Flag, "Run unit tests instead of actions."),
    ],
};

pub const PUBLISH: Shape = Shape {
    name: "`publish`",
    required: &[],
    keys: &[
        Key("topic", Text, "Default: the environment's."),
        Key("message", Text, "The message's data."),
        Key("attributes", VARS, "The message's attributes."),
    ],
};

impl Shape {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keys.iter().map(|key| key.0)
    }
}
