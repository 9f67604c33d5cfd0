//! A scripted BigQuery. It keeps jobs and tables, and is as strict as the service about ids, locations and labels.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::server::{Reply, Request, Server};

/// Where jobs run. Outside the US and the EU, a job is found only with its location.
pub const LOCATION: &str = "europe-west3";
pub const BILLED: u64 = 10 << 20;
const PAGE_ROWS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Insert,
    DryRun,
    GetJob,
    /// `getQueryResults` for no rows, which waits for the job.
    Await,
    Results,
    Cancel,
    ListJobs,
    GetTable,
    ListTables,
    PatchTable,
    TableData,
    GetDataset,
    InsertDataset,
    Other,
}

#[derive(Clone)]
pub enum Fault {
    /// The call has no effect.
    Before(Reply),
    /// The call takes effect, but this is its reply.
    After(Reply),
}

/// How a job goes.
#[derive(Clone, Default)]
pub struct Course {
    pub running: bool,
    /// The reason and the message.
    pub error: Option<(&'static str, &'static str)>,
    pub fields: Value,
    pub rows: Vec<Value>,
    /// Oldest first.
    pub children: Vec<Value>,
}

impl Course {
    pub fn running() -> Self {
        Self { running: true, ..Self::default() }
    }

    pub fn failing(reason: &'static str, message: &'static str) -> Self {
        Self { error: Some((reason, message)), ..Self::default() }
    }

    pub fn giving(fields: Value, rows: impl IntoIterator<Item = Value>) -> Self {
        Self { fields, rows: rows.into_iter().collect(), ..Self::default() }
    }
}

#[derive(Clone)]
pub struct Job {
    pub id: String,
    pub sql: String,
    pub sent: Value,
    pub course: Course,
}

#[derive(Default)]
pub struct State {
    /// Each was accepted once, so its SQL ran once.
    pub jobs: Vec<Job>,
    /// Of the jobs to come. Any other succeeds at once.
    pub courses: VecDeque<Course>,
    /// By `project.dataset.table[$partition]`, or `project.dataset.routine()`.
    pub tables: HashMap<String, Value>,
    pub data: HashMap<String, Vec<Value>>,
    pub datasets: HashSet<String>,
    /// Every such call gets this reply, once its faults are used up.
    pub outages: HashMap<Call, Reply>,
    faults: HashMap<Call, VecDeque<Fault>>,
}

pub struct Mock {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

pub fn error(status: u16, reason: &str, message: &str) -> Reply {
    let errors = json!([{"reason": reason, "message": message, "domain": "global"}]);
    Reply::Json(status, json!({"error": {"code": status, "message": message, "errors": errors}}))
}

/// A row or a struct on the wire.
pub fn row(cells: impl IntoIterator<Item = Value>) -> Value {
    json!({"f": list(cells)})
}

/// An array on the wire.
pub fn list(cells: impl IntoIterator<Item = Value>) -> Value {
    cells.into_iter().map(|cell| json!({"v": cell})).collect()
}

/// A table of one column that last changed at this time.
pub fn table(rows: u64, modified: &str) -> Value {
    let millis = modified.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let schema = json!({"fields": [{"name": "id", "type": "INTEGER"}]});
    json!({"type": "TABLE", "schema": schema, "numRows": rows.to_string(), "lastModifiedTime": millis.to_string()})
}

impl Mock {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { server: Server::start(move |request| shared.lock().unwrap().answer(request)), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Spoils the next such call that has no fault yet.
    pub fn fault(&self, call: Call, fault: Fault) {
        self.state().faults.entry(call).or_default().push_back(fault);
    }

    pub fn next_job(&self, course: Course) {
        self.state().courses.push_back(course);
    }

    pub fn set_table(&self, name: &str, table: Value) {
        self.state().tables.insert(name.to_owned(), table);
    }

    pub fn finish_jobs(&self) {
        self.state().jobs.iter_mut().for_each(|job| job.course.running = false);
    }

    pub fn jobs(&self) -> Vec<Job> {
        self.state().jobs.clone()
    }

    /// The SQL that ran, once for each time.
    pub fn ran(&self) -> Vec<String> {
        self.jobs().into_iter().map(|job| job.sql).collect()
    }

    pub fn calls(&self, call: Call) -> Vec<Request> {
        self.server.requests().into_iter().filter(|request| route(request).0 == call).collect()
    }

    /// The different job ids that were sent, whether or not they were accepted.
    pub fn ids_sent(&self) -> HashSet<String> {
        let id = |request: Request| request.body["jobReference"]["jobId"].as_str().unwrap().to_owned();
        self.calls(Call::Insert).into_iter().map(id).collect()
    }
}

/// The call, and the job, table or dataset that it names.
fn route(request: &Request) -> (Call, String) {
    let path: Vec<&str> = request.path.strip_prefix("/bigquery/v2/projects/").unwrap_or_default().split('/').collect();
    let waits = request.query.contains_key("timeoutMs");
    match (request.method.as_str(), &path[..]) {
        ("POST", [_, "jobs"]) if request.body["configuration"]["dryRun"] == true => (Call::DryRun, String::new()),
        ("POST", [_, "jobs"]) => (Call::Insert, request.body["jobReference"]["jobId"].as_str().unwrap().into()),
        ("GET", [_, "jobs"]) => (Call::ListJobs, request.query["parentJobId"].clone()),
        ("GET", [_, "jobs", id]) => (Call::GetJob, id.to_string()),
        ("GET", [_, "queries", id]) => (if waits { Call::Await } else { Call::Results }, id.to_string()),
        ("POST", [_, "jobs", id, "cancel"]) => (Call::Cancel, id.to_string()),
        ("GET", [p, "datasets", d, "tables", t]) => (Call::GetTable, format!("{p}.{d}.{t}")),
        ("GET", [p, "datasets", d, "routines", r]) => (Call::GetTable, format!("{p}.{d}.{r}()")),
        ("GET", [p, "datasets", d, "tables"]) => (Call::ListTables, format!("{p}.{d}.")),
        ("PATCH", [p, "datasets", d, "tables", t]) => (Call::PatchTable, format!("{p}.{d}.{t}")),
        ("GET", [p, "datasets", d, "tables", t, "data"]) => (Call::TableData, format!("{p}.{d}.{t}")),
        ("GET", [p, "datasets", d]) => (Call::GetDataset, format!("{p}.{d}")),
        ("POST", [p, "datasets"]) => {
            (Call::InsertDataset, format!("{p}.{}", request.body["datasetReference"]["datasetId"].as_str().unwrap()))
        }
        _ => (Call::Other, String::new()),
    }
}

fn ok(body: Value) -> Reply {
    Reply::Json(200, body)
}

fn page(rows: &[Value], request: &Request) -> Value {
    let number = |name| request.query.get(name).map(|text: &String| text.parse::<usize>().unwrap());
    let start = number("pageToken").unwrap_or(0);
    let end = rows.len().min(start + number("maxResults").unwrap_or(PAGE_ROWS).min(PAGE_ROWS));
    let token = (end < rows.len()).then(|| end.to_string());
    json!({"rows": rows[start..end], "totalRows": rows.len().to_string(), "pageToken": token})
}

fn is_label(text: &str) -> bool {
    text.chars().count() <= 63 && text.chars().all(|c| c.is_lowercase() || c.is_ascii_digit() || "_-".contains(c))
}

impl Job {
    fn resource(&self) -> Value {
        let Course { running, error, fields, .. } = &self.course;
        let reference =
            json!({"projectId": self.sent["jobReference"]["projectId"], "jobId": self.id, "location": LOCATION});
        if *running {
            return json!({"jobReference": reference, "status": {"state": "RUNNING"}});
        }
        let error = error.map(|(reason, message)| json!({"reason": reason, "message": message}));
        let kind = if self.sql.contains(';') { "SCRIPT" } else { self.sql.split(' ').next().unwrap() };
        let query = json!({
            "statementType": kind,
            "totalBytesBilled": BILLED.to_string(),
            "numDmlAffectedRows": matches!(kind, "INSERT" | "DELETE").then_some("3"),
            "schema": {"fields": fields},
        });
        json!({"jobReference": reference, "status": {"state": "DONE", "errorResult": error}, "statistics": {"query": query}})
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let (call, name) = route(request);
        let fault = self.faults.get_mut(&call).and_then(VecDeque::pop_front);
        match fault.or_else(|| self.outages.get(&call).cloned().map(Fault::Before)) {
            Some(Fault::Before(reply)) => reply,
            Some(Fault::After(reply)) => {
                self.serve(call, &name, request);
                reply
            }
            None => self.serve(call, &name, request),
        }
    }

    fn serve(&mut self, call: Call, name: &str, request: &Request) -> Reply {
        if request.method == "POST" && !request.headers.contains_key("content-length") {
            return Reply::Html(411);
        }
        let located = call == Call::ListJobs || request.query.get("location").is_some_and(|place| place == LOCATION);
        let job = self.jobs.iter_mut().find(|job| job.id == name && located);
        let found = match call {
            Call::Insert => return self.insert(name, &request.body),
            Call::DryRun => return dry_run(&request.body),
            Call::GetJob => job.map(|job| job.resource()),
            Call::Await | Call::Results => match job.map(|job| &job.course) {
                Some(Course { running: true, .. }) => Some(json!({"jobComplete": false})),
                Some(Course { error: Some((reason, message)), .. }) => return error(400, reason, message),
                course => course.map(|course| {
                    let mut page = page(&course.rows, request);
                    (page["schema"], page["jobComplete"]) = (json!({"fields": course.fields}), json!(true));
                    page
                }),
            },
            Call::Cancel => job.map(|job| {
                if std::mem::take(&mut job.course.running) {
                    job.course.error = Some(("stopped", "Job execution was cancelled: User requested cancellation"));
                }
                json!({"job": job.resource()})
            }),
            Call::ListJobs => job.map(|job| json!({"jobs": job.course.children.iter().rev().collect::<Vec<_>>()})),
            Call::GetTable => self.tables.get(name).cloned().or_else(|| {
                let mut empty = self.tables.get(name.split_once('$')?.0)?.clone();
                empty["numRows"] = json!("0");
                Some(empty)
            }),
            Call::ListTables => {
                let ids: BTreeSet<_> = self.tables.keys().filter_map(|table| table.strip_prefix(name)).collect();
                let tables: Vec<_> = ids.iter().map(|id| json!({"tableReference": {"tableId": id}})).collect();
                let page = page(&tables, request);
                Some(json!({"tables": page["rows"], "nextPageToken": page["pageToken"]}))
            }
            Call::PatchTable => self.tables.get(name).cloned(),
            Call::TableData => self.data.get(name).map(|rows| page(rows, request)),
            Call::GetDataset => self.datasets.get(name).map(|_| json!({})),
            Call::InsertDataset if self.datasets.insert(name.to_owned()) => Some(request.body.clone()),
            Call::InsertDataset => return error(409, "duplicate", &format!("Already Exists: Dataset {name}")),
            Call::Other => None,
        };
        found.map_or_else(|| error(404, "notFound", &format!("Not found: {name}")), ok)
    }

    fn insert(&mut self, id: &str, sent: &Value) -> Reply {
        let configuration = &sent["configuration"];
        let mut labels = configuration["labels"].as_object().into_iter().flatten();
        if configuration["query"]["useLegacySql"] != false {
            return error(400, "invalidQuery", "this is not legacy SQL");
        } else if !labels.all(|(key, value)| is_label(key) && is_label(value.as_str().unwrap())) {
            return error(400, "invalid", "Label value has invalid characters");
        } else if self.jobs.iter().any(|job| job.id == id) {
            let project = sent["jobReference"]["projectId"].as_str().unwrap();
            return error(409, "duplicate", &format!("Already Exists: Job {project}:{LOCATION}.{id}"));
        }
        let sql = configuration["query"]["query"].as_str().unwrap().to_owned();
        let job =
            Job { id: id.to_owned(), sql, sent: sent.clone(), course: self.courses.pop_front().unwrap_or_default() };
        let resource = job.resource();
        self.jobs.push(job);
        ok(resource)
    }
}

/// Every query reads a mebibyte, except one that names a table `missing`.
fn dry_run(sent: &Value) -> Reply {
    match sent["configuration"]["query"]["query"].as_str().unwrap().contains("missing") {
        true => error(404, "notFound", "Not found: Table missing"),
        false => ok(json!({"status": {"state": "DONE"}, "statistics": {"totalBytesProcessed": "1048576"}})),
    }
}
