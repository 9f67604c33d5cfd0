//! Cloud Build files that run each area headless, and triggers that chain them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::MigrateError;
use crate::config::order::order;
use crate::config::{Area, Compiler, Environment, Project, Step, StepKind};
use crate::model::{Vars, attribute};

const HOUR: Duration = Duration::from_secs(3600);
/// Cloud Build's own limit.
const LONGEST_BUILD: Duration = Duration::from_secs(24 * 3600);
/// For pulling the image and fetching the code.
const MARGIN: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Absolute.
    pub out: PathBuf,
    pub environment: Option<String>,
    pub branch: Option<String>,
    pub image: Option<String>,
    /// A URL, or the resource name of a connected repository.
    pub repository: Option<String>,
    pub service_account: Option<String>,
    pub vars: Vars,
    pub schema_suffix: Option<String>,
}

pub struct Exported {
    pub files: Vec<(PathBuf, String)>,
    pub notes: Vec<String>,
}

struct Exporter<'a> {
    project: &'a Project,
    environment: &'a Environment,
    options: &'a Options,
    /// The Google Cloud project that runs the builds.
    cloud_project: &'a str,
    image: String,
    repository: Option<String>,
    /// The top of the checkout, which a build sees as its folder.
    top: PathBuf,
    /// How many areas directly follow each one.
    followers: HashMap<&'a str, usize>,
}

pub fn cloudbuild(project: &Project, options: &Options) -> Result<Exported, MigrateError> {
    let areas = || project.areas.values().filter(|area| !area.external);
    let refusals: Vec<_> = areas().filter_map(|area| inexpressible(project, area)).collect();
    if !refusals.is_empty() {
        let advice = "Run such an area with `dagdeck listen`, and mark it `external` in the config that you export.";
        return Err(MigrateError(format!("{}\n{advice}", refusals.join("\n"))));
    }
    let environment = environment(project, options)?;
    let bigquery = environment.bigquery.as_ref().map(|bigquery| bigquery.project.as_str());
    let cloud_project = bigquery.or(environment.pubsub.as_ref().map(|pubsub| &*pubsub.project)).unwrap_or_default();
    let checkout = git2::Repository::discover(&project.root).ok();
    let mut followers = HashMap::new();
    project.areas.values().flat_map(|area| &area.after).for_each(|name| *followers.entry(&**name).or_default() += 1);
    let exporter = Exporter {
        image: (options.image.clone())
            .unwrap_or_else(|| format!("us-docker.pkg.dev/{}/dagdeck/dagdeck", cloud_project.replace(':', "/"))),
        repository: options.repository.clone().or_else(|| origin(checkout.as_ref()?)),
        top: (checkout.as_ref().and_then(|checkout| checkout.workdir()?.canonicalize().ok()))
            .unwrap_or_else(|| project.root.clone()),
        project,
        environment,
        options,
        cloud_project,
        followers,
    };

    let mut files = vec![(options.out.join("Dockerfile"), dockerfile(project))];
    let mut taken = HashSet::new();
    for (index, area) in areas().enumerate() {
        let name = Some(slug(&area.name)).filter(|name| !name.is_empty() && taken.insert(name.clone()));
        let name = name.unwrap_or_else(|| format!("{}--{}", slug(&format!("area-{}", area.name)), index + 1));
        let build = options.out.join(format!("cloudbuild_{name}.yaml"));
        let trigger = exporter.trigger(area, &name, &build);
        files.extend([
            (build, yaml(&exporter.build(area))),
            (options.out.join(format!("trigger_{name}.yaml")), yaml(&trigger)),
        ]);
    }
    Ok(Exported { files, notes: exporter.notes() })
}

fn inexpressible(project: &Project, area: &Area) -> Option<String> {
    let why = match &area.after[..] {
        [_, _, ..] => format!("a trigger cannot wait for several upstreams ({})", area.after.join(", ")),
        [upstream] if project.areas.get(upstream)?.announce.is_none() => format!("`{upstream}` announces nothing"),
        _ if longest_path(area, |step| matches!(step.kind, StepKind::Wait(_))) + MARGIN > LONGEST_BUILD => {
            "its waits can take longer than the 24 hours that a build may".to_owned()
        }
        _ => return None,
    };
    Some(format!("area `{}` cannot run on Cloud Build: {why}", area.name))
}

/// The named environment, else the only one on Google Cloud.
fn environment<'a>(project: &'a Project, options: &Options) -> Result<&'a Environment, MigrateError> {
    let in_cloud = |environment: &&Environment| environment.bigquery.is_some() || environment.pubsub.is_some();
    let candidates: Vec<_> = project.environments.values().filter(in_cloud).map(|it| it.name.as_str()).collect();
    let name = match (&options.environment, &candidates[..]) {
        (Some(name), _) => Some(name.as_str()),
        (None, [_, _, ..]) => return Err(MigrateError(format!("choose one with --env: {}", candidates.join(", ")))),
        (None, only) => only.first().copied(),
    };
    let environment = project.environment(name).map_err(MigrateError)?;
    let is_chained = project.areas.values().any(|area| !area.external && !area.after.is_empty());
    let why = match (&environment.branch, &options.branch) {
        _ if !in_cloud(&environment) => {
            "has neither `bigquery` nor `pubsub`, so a build would leave nothing".to_owned()
        }
        _ if is_chained && environment.pubsub.is_none() => "has no `pubsub`, so no trigger would ever fire".to_owned(),
        (Some(own), Some(chosen)) if own != chosen => format!("runs only from branch {own}, not {chosen}"),
        _ => return Ok(environment),
    };
    Err(MigrateError(format!("environment `{}` {why}", environment.name)))
}

/// The longest that a chain of the counted steps can take, with their retries. One with no time limit counts an hour.
fn longest_path(area: &Area, counts: impl Fn(&Step) -> bool) -> Duration {
    let length = |step: &Step| {
        let attempts = step.policy.timeout.unwrap_or(HOUR).saturating_mul(step.policy.retries.saturating_add(1));
        let pauses =
            step.policy.retry_delay.unwrap_or_default().saturating_mul(2u32.saturating_pow(step.policy.retries) - 1);
        if counts(step) { attempts.saturating_add(pauses).min(LONGEST_BUILD) } else { Duration::ZERO }
    };
    let indices = |step: &Step| step.needs.iter().filter_map(|need| area.steps.get_index_of(need.name())).collect();
    let needs: Vec<Vec<usize>> = area.steps.values().map(indices).collect();
    let mut ends = vec![Duration::ZERO; needs.len()];
    for index in order(&needs).sorted {
        ends[index] =
            needs[index].iter().map(|&need| ends[need]).max().unwrap_or_default() + length(&area.steps[index]);
    }
    ends.into_iter().max().unwrap_or_default() + area.on_failure.as_ref().map(length).unwrap_or_default()
}

/// The HTTPS address of the remote `origin`, without any credentials in it.
fn origin(checkout: &git2::Repository) -> Option<String> {
    let url = String::from_utf8_lossy(checkout.find_remote("origin").ok()?.url_bytes()).into_owned();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let host = host.rsplit('@').next().filter(|host| !host.is_empty())?;
    Some(format!("https://{host}/{}", path.trim_end_matches(".git")))
}

/// What a trigger's name may hold.
fn slug(name: &str) -> String {
    let parts = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    let slug: String = parts.collect::<Vec<_>>().join("-").to_lowercase().chars().take(36).collect();
    slug.trim_end_matches('-').to_owned()
}

/// Cloud Build reads `$` as the start of a substitution.
fn escaped(text: &str) -> String {
    text.replace('$', "$$")
}

fn yaml(value: &Value) -> String {
    format!("# Written by `dagdeck export cloudbuild`.\n{}", serde_yaml::to_string(value).unwrap_or_default())
}

impl Exporter<'_> {
    fn branch(&self) -> &str {
        self.options.branch.as_ref().or(self.environment.branch.as_ref()).map_or("main", String::as_str)
    }

    fn substitutions(&self) -> Value {
        let location = self.environment.bigquery.as_ref().and_then(|bigquery| bigquery.location.as_deref());
        json!({"_PROJECT_ID": self.cloud_project, "_BQ_LOCATION": location.unwrap_or("US")})
    }

    fn build(&self, area: &Area) -> Value {
        let mut args =
            Vec::from(["run", &area.name, "--env", &self.environment.name, "--yes", "--no-tui"].map(escaped));
        args.extend(self.options.vars.iter().map(|(name, value)| escaped(&format!("--var={name}={value}"))));
        args.extend(self.options.schema_suffix.iter().map(|suffix| escaped(&format!("--schema-suffix={suffix}"))));
        args.push("--session=${_SESSION_TIME}".to_owned());
        let mut run = json!({
            "id": "dagdeck",
            "name": escaped(&self.image),
            "entrypoint": "dagdeck",
            "args": args,
            "env": ["PROJECT_ID=${_PROJECT_ID}", "BQ_LOCATION=${_BQ_LOCATION}"],
        });
        if let Some(dir) = self.project.root.strip_prefix(&self.top).ok().filter(|dir| *dir != Path::new("")) {
            run["dir"] = escaped(&dir.to_string_lossy()).into();
        }
        // Cloud Build's checkout does not carry the name of its branch, which the environment's `branch` asks for.
        let name_branch = self.environment.branch.as_ref().map(|branch| {
            let args = ["checkout", "-q", "-B", "${BRANCH_NAME}"];
            let id = format!("name-the-branch-{}", slug(branch));
            json!({"id": id, "name": escaped(&self.image), "entrypoint": "git", "args": args})
        });
        let mut substitutions = self.substitutions();
        substitutions["_SESSION_TIME"] = "".into();
        json!({
            "steps": name_branch.into_iter().chain([run]).collect::<Value>(),
            "substitutions": substitutions,
            "timeout": format!("{}s", (longest_path(area, |_| true) + MARGIN).min(LONGEST_BUILD).as_secs()),
            "options": {"logging": "CLOUD_LOGGING_ONLY", "substitutionOption": "ALLOW_LOOSE"},
        })
    }

    fn trigger(&self, area: &Area, name: &str, build: &Path) -> Value {
        let inside = build.strip_prefix(&self.top).ok().or(build.file_name().map(Path::new)).unwrap_or(build);
        let mut source = json!({"ref": format!("refs/heads/{}", self.branch())});
        match &self.repository {
            Some(resource) if resource.starts_with("projects/") => source["repository"] = resource.as_str().into(),
            Some(url) => {
                let hosts = [("github.com", "GITHUB"), ("source.developers.google.com", "CLOUD_SOURCE_REPOSITORIES")];
                let host = hosts.iter().find(|(host, _)| url.contains(host));
                source["uri"] = url.as_str().into();
                source["repoType"] = host.map_or("UNKNOWN", |(_, kind)| kind).into();
            }
            None => {}
        }
        let environment: String = slug(&format!("{}-", self.environment.name)).chars().take(16).collect();
        let mut trigger = json!({
            "name": format!("{environment}-{name}").trim_start_matches('-'),
            "description": format!("Runs {} in {} with dagdeck", area.name, self.environment.name),
            "filename": inside.to_string_lossy(),
            "sourceToBuild": source,
            "substitutions": self.substitutions(),
        });
        if let Some(account) = &self.options.service_account {
            let full = format!("projects/{}/serviceAccounts/{account}", self.cloud_project);
            trigger["serviceAccount"] = if account.starts_with("projects/") { account.clone() } else { full }.into();
        }
        let upstream = area.after.first().and_then(|name| self.project.areas.get(name));
        if let (Some(upstream), Some(pubsub)) = (upstream, &self.environment.pubsub) {
            let bindings = [
                ("_SUBJECT_AREA", attribute::SUBJECT_AREA),
                ("_SESSION_TIME", attribute::SESSION_TIME),
                ("_COVERS", attribute::COVERS),
            ];
            for (name, attribute) in bindings {
                trigger["substitutions"][name] = format!("$(body.message.attributes.{attribute})").into();
            }
            trigger["pubsubConfig"] = json!({"topic": format!("projects/{}/topics/{}", pubsub.project, pubsub.topic)});
            trigger["filter"] = self.filter(area, upstream).into();
        }
        trigger
    }

    /// Exactly the upstream's announcements, but for those of a run that builds this area itself.
    fn filter(&self, area: &Area, upstream: &Area) -> String {
        let subject = match upstream.external {
            // A plain `gcloud pubsub topics publish` often leaves quotes in the value.
            true => format!(".matches({})", json!(format!("^\"?{}\"?$", regex::escape(&upstream.subject())))),
            false => format!(" == {}", json!(upstream.subject())),
        };
        let uncovered = match self.followers.get(&*upstream.name) {
            Some(1) => " == \"\"".to_owned(),
            _ => format!(".matches({}) == false", json!(format!("(^|,){}(,|$)", regex::escape(&area.name)))),
        };
        format!("_SUBJECT_AREA{subject} && _COVERS{uncovered}")
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for area in self.project.areas.values().filter(|area| !area.external) {
            notes.extend(area.schedule.iter().map(|schedule| {
                let zone = self.project.timezone.iana_name().unwrap_or("UTC");
                let job = format!("a Cloud Scheduler job for `{}` in {zone}", schedule.text);
                format!("area `{}`: a trigger has no schedule; run it from {job}, or use `dagdeck listen`", area.name)
            }));
        }
        let bigquery = self.environment.bigquery.as_ref();
        let conditions = [
            (self.repository.is_none(), "the triggers name no repository; export again with --repository"),
            (!self.options.out.starts_with(&self.top), "the triggers look for the build files at the repository's top"),
            (bigquery.is_none(), "the environment has no `bigquery`, so the tables of one build are gone in the next"),
            (
                bigquery.is_some_and(|bigquery| bigquery.credentials.is_some()),
                "a build has no `credentials` file; leave that key out to use the build's service account",
            ),
            (!self.project.secrets.is_empty(), "add `availableSecrets` and `secretEnv` for the names under `secrets`"),
        ];
        notes.extend(conditions.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()));
        notes.push(format!("the builds run in the image {}; the Dockerfile makes it", self.image));
        notes
    }
}

fn dockerfile(project: &Project) -> String {
    let mut text = include_str!("export.Dockerfile").replace("{rust}", env!("CARGO_PKG_RUST_VERSION"));
    if project.steps().any(|step| matches!(step.kind, StepKind::Dbt(_))) {
        text += "RUN apt-get update && apt-get install -y --no-install-recommends python3-venv \\\n    \
            && python3 -m venv /opt/dbt && /opt/dbt/bin/pip install --no-cache-dir dbt-bigquery \\\n    \
            && ln -s /opt/dbt/bin/dbt /usr/local/bin/dbt && rm -rf /var/lib/apt/lists/*\n";
    }
    if project.dataform.compiler == Compiler::Cli {
        text += "RUN apt-get update && apt-get install -y --no-install-recommends npm \\\n    \
            && npm install -g @dataform/cli && rm -rf /var/lib/apt/lists/*\n";
    }
    text
}
