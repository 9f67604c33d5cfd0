//! One build step as native steps where that does the same, and else as a command.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::Job;
use super::substitutions::{Substitutions, mark};
use crate::config::yaml::{self, Node};
use crate::migrate::allowance::Allowance;
use crate::migrate::calls::{self, Call, Publish};
use crate::migrate::draft::{Draft, Step};
use crate::migrate::marked;
use crate::migrate::script::{self, Command};
use crate::model::Vars;

const CARRIED: &str = "id name entrypoint args script dir env secretEnv waitFor timeout allowFailure allowExitCodes \
    automapSubstitutions";

/// Images whose entry point is the tool that they are named for.
const TOOL_IMAGES: &str =
    "dataform gcloud gsutil bq docker git npm yarn kubectl curl wget go mvn gradle terraform bash";
/// Images with no entry point, whose first argument is the program.
const PLAIN_IMAGES: &str = "ubuntu debian alpine busybox python node golang cloud-sdk google-cloud-cli";

/// What a wrapper script reads its selection from.
const SELECTION: [&str; 2] = ["DATAFORM_TAGS", "DATAFORM_ACTIONS"];

pub struct Importer<'a> {
    pub draft: &'a mut Draft,
    pub job: &'a Job<'a>,
    pub workspace: PathBuf,
    pub substitutions: Substitutions,
}

pub enum Work {
    Step(Step),
    /// Kept apart, since the last one may be the area's announcement.
    Publish(Publish),
}

/// A build step's folder and environment, as marked text.
#[derive(Clone)]
struct Setting {
    place: String,
    dir: PathBuf,
    env: Vars,
}

fn texts<'n>(node: &'n Node, key: &str) -> impl Iterator<Item = &'n str> + use<'n> {
    node.get(key).map(Node::items).unwrap_or_default().iter().filter_map(Node::text)
}

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// What the step's container is started with; `None` where only the image knows.
fn words(node: &Node) -> Option<Vec<String>> {
    if let Some(script) = node.text_of("script") {
        let script = marked::literal(script);
        let shebang = script.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let program = shebang.and_then(|line| line.split_whitespace().find(|word| !word.ends_with("/env")));
        return Some(vec![program.unwrap_or("sh").to_owned(), "-c".to_owned(), script]);
    }
    let image = node.text_of("name")?.rsplit('/').next()?.split([':', '@']).next()?;
    let arguments: Vec<String> = texts(node, "args").map(mark).collect();
    let tool = ["dbt", "dataform"].into_iter().find(|tool| image.split(['-', '_']).any(|part| part == *tool));
    let tool = tool.or(among(TOOL_IMAGES, image).then_some(image));
    let names_program = arguments.first().is_some_and(|first| among("bash sh dbt dataform npx", first));
    let program = match node.text_of("entrypoint").filter(|entrypoint| !entrypoint.is_empty()) {
        Some(entrypoint) => Some(mark(entrypoint)),
        None if names_program || among(PLAIN_IMAGES, image) => None,
        None => Some(tool?.to_owned()),
    };
    Some(program.into_iter().chain(arguments).collect::<Vec<_>>()).filter(|words| !words.is_empty())
}

/// The script of `bash -c SCRIPT`, with the shell's other options in front.
fn inline_script(command: &Command) -> Option<String> {
    let ("bash" | "sh", [options @ .., script]) = command.program() else { return None };
    let is_c = |option: &String| option.starts_with('-') && !option.starts_with("--") && option.contains('c');
    let others = options.iter().map(|option| if is_c(option) { option.replace('c', "") } else { option.clone() });
    let others: Vec<_> = others.filter(|option| option != "-").collect();
    let known = |option: &String| option == "pipefail" || option.chars().all(|c| "-euxo".contains(c));
    (options.iter().any(is_c) && others.iter().all(known))
        .then(|| if others.is_empty() { script.clone() } else { format!("set {}\n{script}", others.join(" ")) })
}

/// The file of `bash FILE` or `./FILE`.
fn script_file(command: &Command) -> Option<&str> {
    match (command.program(), &command.words[..]) {
        (("bash" | "sh", [.., file]), [_, options @ .., _]) if options.iter().all(|it| it.starts_with('-')) => {
            Some(file)
        }
        (_, [file]) if file.ends_with(".sh") => Some(file),
        _ => None,
    }
}

impl Importer<'_> {
    /// A path inside the container, as one on this machine.
    fn path(&self, from: &Path, path: &str) -> PathBuf {
        match Path::new(path).strip_prefix("/workspace") {
            Ok(inside) => self.workspace.join(inside),
            Err(_) => from.join(path),
        }
    }

    pub fn step(&mut self, node: &Node) -> Vec<Work> {
        let place = self.job.source.at(node.at);
        for entry in node.entries().iter().filter(|entry| !among(CARRIED, &entry.key)) {
            self.draft.note(&self.job.source.at(entry.at), format_args!("`{}` is not carried over", entry.key));
        }
        for name in texts(node, "secretEnv") {
            self.draft.secrets.insert(name.to_owned());
            let place = self.job.source.at(node.locate(&["secretEnv"]));
            self.draft.note(&place, format_args!("`secretEnv`: set {name} in dagdeck's environment; logs mask it"));
        }
        let shared = self.job.build.get("options").into_iter().flat_map(|options| texts(options, "env"));
        let env = shared.chain(texts(node, "env")).filter_map(|pair| pair.split_once('='));
        let setting = Setting {
            env: env.map(|(name, value)| (name.to_owned(), mark(value))).collect(),
            dir: self.path(&self.workspace, &mark(node.text_of("dir").unwrap_or_default())),
            place,
        };
        self.draft.allowance.spend_on(&setting.env);
        let image = node.text_of("name").unwrap_or_default();
        let Some(words) = words(node) else {
            let why = format!("what the image `{image}` runs is not known");
            return vec![Work::Step(self.draft.placeholder(&setting.place, why))];
        };
        self.draft.allowance.spend(words.iter().map(String::len).sum());
        let command = Command::of(words);
        let mut calls = Vec::new();
        if self.native(&command, &setting, &mut setting.dir.clone(), 0, &mut calls) {
            if calls.is_empty() {
                self.draft.note(&setting.place, "left out: native steps need no installing or credentials file");
            }
            return calls.into_iter().flat_map(|(call, dir)| self.work(call, &dir, &setting)).collect();
        }
        self.draft.note(&setting.place, format_args!("runs on dagdeck's own machine, not in the image `{image}`"));
        vec![Work::Step(self.command(node, &command, setting))]
    }

    /// Whether native calls, added to `calls`, can do all that the command does.
    fn native(
        &mut self,
        command: &Command,
        setting: &Setting,
        dir: &mut PathBuf,
        depth: usize,
        calls: &mut Vec<(Call, PathBuf)>,
    ) -> bool {
        const MAX_DEPTH: usize = 3;
        let (program, arguments) = command.program();
        if command.is_scaffolding() && (depth > 0 || program == "dataform") {
            return true;
        }
        if command.compound || command.conditional || depth > MAX_DEPTH || !self.draft.allowance.spend_on(&setting.env)
        {
            return false;
        }
        let is_driven = SELECTION.iter().any(|name| setting.env.contains_key(*name));
        let mut known = Command::of(command.words.clone());
        let mut open = false;
        if command.expands {
            known.words.iter_mut().for_each(|word| *word = expand(word, &setting.env, &self.draft.allowance));
            open = known.words.iter().any(|word| word.contains(['$', '`']));
        }
        match calls::recognise(&known) {
            Some(Call::Dataform(_)) if open && is_driven => {
                let Some(call) = without_selection(&known.words) else { return false };
                calls.push((driven(call, setting), dir.clone()));
            }
            _ if open => return false,
            Some(call) => calls.push((call, dir.clone())),
            None if program == "cd" && arguments.len() == 1 && depth > 0 => *dir = self.path(dir, &known.words[1]),
            None => {
                let file = script_file(&known).map(|file| self.path(dir, &self.substitutions.fixed(file)));
                let read = |file: &PathBuf| file.is_file().then(|| yaml::read(file).ok()).flatten();
                let Some(script) = inline_script(command).or_else(|| Some(marked::literal(&read(file.as_ref()?)?)))
                else {
                    if let Some(file) = file.filter(|_| is_driven) {
                        let name = crate::config::shown(&file);
                        self.draft
                            .note(&setting.place, format_args!("{name} is not there; taken to call `dataform run`"));
                        calls.push((driven(calls::Dataform::default(), setting), dir.clone()));
                        return true;
                    }
                    return false;
                };
                self.draft.allowance.spend(script.len());
                // A wrapper that is given no selection runs everything.
                let mut setting = setting.clone();
                for name in SELECTION.into_iter().filter(|name| script.contains(name)) {
                    setting.env.entry(name.to_owned()).or_default();
                }
                let (commands, found, mut dir) = (script::commands(&script), calls.len(), dir.clone());
                let mentions = |tool| commands.iter().any(|command| command.program().0 == tool);
                let obstacle = commands.iter().find(|inner| !self.native(inner, &setting, &mut dir, depth + 1, calls));
                if let Some(inner) = obstacle.filter(|_| mentions("dataform") || mentions("dbt")) {
                    let in_file = file.filter(|_| inline_script(command).is_none());
                    let place = in_file.map(|file| format!("{}:{}", crate::config::shown(&file), inner.line));
                    let why = format!("`{}` keeps this script from becoming a native step", inner.program().0);
                    self.draft.note(place.as_ref().unwrap_or(&setting.place), why);
                }
                return obstacle.is_none() && (calls.len() > found || mentions("dataform"));
            }
        }
        true
    }

    fn work(&mut self, call: Call, dir: &Path, setting: &Setting) -> Vec<Work> {
        match call {
            Call::Publish(message) => vec![Work::Publish(message)],
            Call::Dataform(call) => self.dataform(call, dir, setting).into_iter().map(Work::Step).collect(),
            Call::Dbt(mut call) => {
                call.arguments = self.on_this_machine(&setting.place, &call.arguments, dir);
                let mut env = setting.env.clone();
                if let Some(target) = call.target.or(env.remove("DBT_TARGET")) {
                    let target = self.substitutions.fixed(&target);
                    self.draft.settle(&setting.place, "dbt target", |prod| &mut prod.dbt_target, &target);
                }
                let words = call.arguments.iter().map(|word| marked::template(word));
                let line = if call.arguments.iter().all(|word| !word.contains([' ', '"', '\'', '\\', '#'])) {
                    words.collect::<Vec<_>>().join(" ").into()
                } else {
                    words.collect::<Value>()
                };
                let mut step = Step { env, ..Step::new("dbt", line) };
                let own = self.draft.relative(Path::new(&self.substitutions.fixed(&dir.to_string_lossy())));
                let shared = self.draft.dbt_dir.get_or_insert_with(|| own.clone().unwrap_or_default());
                step.dir =
                    (own.as_deref().unwrap_or_default() != shared).then(|| own.unwrap_or_else(|| ".".to_owned()));
                self.substitutions.provide(self.draft, &mut step, &setting.place, &call.arguments.concat());
                vec![Work::Step(step)]
            }
        }
    }

    fn dataform(&mut self, mut call: calls::Dataform, dir: &Path, Setting { place, env, .. }: &Setting) -> Vec<Step> {
        let dir = self.substitutions.fixed(&self.path(dir, &call.dir).to_string_lossy());
        let dir = self.draft.relative(Path::new(&dir)).unwrap_or_default();
        if *self.draft.dataform_dir.get_or_insert_with(|| dir.clone()) != dir {
            return vec![self.draft.placeholder(place, format_args!("`{dir}` is a second Dataform project"))];
        }
        let fixed = |value: Option<&String>| value.map(|value| self.substitutions.fixed(value));
        let known = |value| fixed(value).filter(|value| marked::is_fixed(value) && !value.is_empty());
        if let Some(project) = known(call.project.as_ref().or(env.get("PROJECT_ID"))) {
            self.draft.settle(place, "project", |prod| &mut prod.project, &project);
        }
        if let Some(location) = known(call.location.as_ref().or(env.get("BQ_LOCATION"))) {
            self.draft.settle(place, "location", |prod| &mut prod.location, &location);
        }
        if let Some(suffix) = fixed(call.schema_suffix.as_ref()) {
            self.draft.settle(place, "schema suffix", |prod| &mut prod.schema_suffix, &suffix);
        }
        let unused = env.keys().filter(|name| !among("PROJECT_ID BQ_LOCATION DATAFORM_TAGS DATAFORM_ACTIONS", name));
        for name in call.ignored.iter().chain(unused) {
            self.draft.note(place, format_args!("`{name}` is not carried over to the native Dataform step"));
        }
        // One substitution may hold several names, or none.
        for names in [&mut call.tags, &mut call.actions] {
            let spread = |name: String| match self.substitutions.fixed(&name) {
                value if value.is_empty() || value.contains([',', ' ']) => calls::comma_list(&value).collect(),
                _ => vec![name],
            };
            *names = std::mem::take(names).into_iter().flat_map(spread).collect();
        }
        let mut step = Step::new("dataform", call.selection());
        self.substitutions.provide(self.draft, &mut step, place, &[&call.tags[..], &call.actions].concat().concat());
        step.vars.extend(call.vars);
        let tests = call.switches.iter().any(|switch| switch == "run_tests");
        tests.then(|| Step::new("dataform", json!({"test": true}))).into_iter().chain([step]).collect()
    }

    fn command(&mut self, node: &Node, command: &Command, Setting { place, dir, env }: Setting) -> Step {
        let words = self.on_this_machine(&place, &command.words, &dir);
        let line = words.iter().map(|word| marked::quoted(word)).collect::<Vec<_>>().join(" ");
        let codes = texts(node, "allowExitCodes").filter(|code| code.parse::<u8>().is_ok()).collect::<Vec<_>>();
        let trap = match codes.join("|") {
            codes if codes.is_empty() => String::new(),
            codes => format!("trap 'case $? in {codes}) exit 0;; esac' EXIT\n"),
        };
        let needs_shell = !trap.is_empty() || self.draft.cloud_tool(&line, &dir).is_some();
        let mut step = match inline_script(&Command::of(words.clone())).or(needs_shell.then_some(line)) {
            Some(script) => self.draft.shell(&place, &(trap + &script), &dir),
            None => Step::new("run", words.iter().map(|word| marked::template(word)).collect::<Value>()),
        };
        step.env.extend(env);
        step.dir = self.draft.relative(&dir);
        // A `script` reads substitutions from its environment.
        let used = node.text_of("script").map_or_else(|| words.concat(), mark);
        self.substitutions.provide(self.draft, &mut step, &place, &used);
        step
    }

    /// The words with each `/workspace` made relative to the step's folder, unless they may leave that folder first.
    fn on_this_machine(&mut self, place: &str, words: &[String], dir: &Path) -> Vec<String> {
        const WORKSPACE: &str = "/workspace";
        let moves = words.iter().flat_map(|word| word.split([' ', '\n', '(', ';'])).any(|it| among("cd pushd", it));
        let depth = dir.strip_prefix(&self.workspace).ok().filter(|_| !moves).map(|inside| inside.components().count());
        let in_name = |c: char| c.is_alphanumeric() || "._-~".contains(c) || (c.is_control() && !c.is_whitespace());
        let mut convert = |word: &String| {
            let (mut converted, mut done) = (String::new(), 0);
            for (at, _) in word.match_indices(WORKSPACE) {
                if word[..at].ends_with(|c| in_name(c) || c == '/') || word[at + WORKSPACE.len()..].starts_with(in_name)
                {
                    continue;
                }
                let Some(depth) = depth else {
                    self.draft.note(place, "`/workspace` is now the project's folder; make the path relative");
                    break;
                };
                converted += &format!("{}.{}", &word[done..at], "/..".repeat(depth));
                done = at + WORKSPACE.len();
            }
            converted + &word[done..]
        };
        words.iter().map(&mut convert).collect()
    }

    /// The step with its time limit, its tolerance of failure and a value for each of its variables.
    pub fn finish(&mut self, node: &Node, work: Work) -> Step {
        let place = self.job.source.at(node.at);
        let mut step = match work {
            Work::Step(step) => step,
            Work::Publish(message) => self.publish(&place, &message),
        };
        let own = std::mem::take(&mut step.vars);
        let mut inner = Step::default();
        let used: String = own.values().map(String::as_str).collect();
        self.substitutions.provide(self.draft, &mut inner, &place, &used);
        // A step's vars cannot name each other.
        step.vars =
            own.into_iter().map(|(name, value)| (name, self.draft.allowance.resolve(&value, &inner.vars))).collect();
        let used: String = step.env.values().chain(&step.dir).map(String::as_str).collect();
        self.substitutions.provide(self.draft, &mut step, &place, &used);
        if let Some(timeout) = node.text_of("timeout") {
            step.set("timeout", timeout);
        }
        match node.entry("allowExitCodes") {
            Some(entry) if !step.keys.contains_key("run") => {
                self.draft.note(&self.job.source.at(entry.at), "`allowExitCodes` is not carried over to a native step");
            }
            None if node.get("allowFailure").and_then(Node::flag) == Some(true) => step.set("allow_failure", true),
            _ => {}
        }
        step
    }

    fn publish(&mut self, place: &str, message: &Publish) -> Step {
        self.note_publish(place, message);
        if message.project.is_some() {
            self.draft.note(place, "the message goes to that topic in each environment's own project");
        }
        self.draft.prod().topic.get_or_insert_with(|| crate::config::DEFAULT_TOPIC.to_owned());
        let mut keys =
            json!({"topic": marked::template(&message.topic), "message": marked::template(&message.message)});
        if !message.attributes.is_empty() {
            keys["attributes"] =
                message.attributes.iter().map(|(name, value)| (name, marked::template(value))).collect();
        }
        let mut step = Step::new("publish", keys);
        let used: String = message.attributes.values().chain([&message.topic, &message.message]).cloned().collect();
        self.substitutions.provide(self.draft, &mut step, place, &used);
        step
    }
}

/// The call without the words that the shell works out, if those can only be its selection.
fn without_selection(words: &[String]) -> Option<calls::Dataform> {
    let (mut kept, mut brackets, mut in_backticks) = (Vec::<String>::new(), 0usize, false);
    for word in words {
        if brackets == 0 && !in_backticks && !word.contains(['$', '`']) {
            kept.push(word.clone());
            continue;
        }
        let awaits_value = |last: &&String| !last.contains('=') && !calls::SWITCHES.contains(&last.as_str());
        let option =
            Some(word).filter(|_| brackets == 0 && word.starts_with("--")).or(kept.last().filter(awaits_value));
        if option.is_some_and(|it| it.starts_with("--") && !it.starts_with("--tags") && !it.starts_with("--actions")) {
            return None;
        }
        brackets = (brackets + word.matches('(').count()).saturating_sub(word.matches(')').count());
        in_backticks ^= word.matches('`').count() % 2 == 1;
    }
    match calls::recognise(&Command::of(kept))? {
        Call::Dataform(call) => Some(call),
        _ => None,
    }
}

/// The call with the selection that a wrapper script builds from the environment.
fn driven(mut call: calls::Dataform, setting: &Setting) -> Call {
    for (names, variable) in [&mut call.tags, &mut call.actions].into_iter().zip(SELECTION) {
        let given = calls::comma_list(setting.env.get(variable).map_or("", String::as_str));
        *names = names.drain(..).chain(given).collect::<IndexSet<_>>().into_iter().collect();
    }
    Call::Dataform(call)
}

/// The word with each `$NAME` and `${NAME}` that the step's environment or a substitution gives.
fn expand(word: &str, env: &Vars, allowance: &Allowance) -> String {
    let mut parts = word.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
        let (name, rest) = part.strip_prefix('{').and_then(|it| it.split_once('}')).unwrap_or(part.split_at(end));
        let substitution = Some(mark(&format!("${{{name}}}"))).filter(|it| it.starts_with(char::is_control));
        match allowance.value(env, name).or(substitution) {
            Some(value) => expanded.extend([&value, rest]),
            None => expanded.extend(["$", part]),
        }
    }
    expanded
}
