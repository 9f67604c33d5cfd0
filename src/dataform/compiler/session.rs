//! The actions of one compile: defining them, and resolving their names. No JavaScript runs in here.

use std::cell::Cell;
use std::ops::Range;

use super::config;
use super::draft::{Check, Draft, Kind};
use super::field::Field;
use super::files::stem;
use super::limits::MAX_ACTIONS;
use super::reference::{Index, Reference};
use super::report::{Place, Report, Reports};
use crate::dataform::{Settings, TableType, Target};
use crate::model::suggest;

pub struct Session {
    /// JavaScript can change these, but never `canonical`.
    pub settings: Settings,
    canonical: Settings,
    /// An action's id is its place here.
    pub drafts: Vec<Draft>,
    /// `None` until every file has been read.
    index: Option<Index>,
    pub reports: Reports,
    /// A suggestion reads every name, so only the first few faults get one.
    hints_left: Cell<usize>,
}

impl Session {
    pub fn new(settings: Settings) -> Self {
        Self {
            canonical: settings.clone(),
            settings,
            drafts: Vec::new(),
            index: None,
            reports: Reports::default(),
            hints_left: Cell::new(20),
        }
    }

    pub fn create(&mut self, kind: Kind, table_type: TableType, place: Place) -> usize {
        let mut draft = Draft::new(kind, place);
        draft.table.kind = table_type;
        draft.table.header.target = kind.default_target(&self.settings);
        draft.table.header.canonical_target = kind.default_target(&self.canonical);
        if kind != Kind::Declaration {
            let name = stem(&draft.place.file).to_owned();
            draft.retarget(|target| target.name.clone_from(&name));
        }
        self.drafts.push(draft);
        self.drafts.len() - 1
    }

    /// Applies a config. Gives the ids of the built-in assertions that it made, and its faults.
    pub fn configure(&mut self, id: usize, mut fields: Vec<Field>) -> (Range<usize>, Vec<config::Fault>) {
        let first_new = self.drafts.len();
        let mut faults = Vec::new();
        fields.sort_by_key(|field| config::turn(&field.key));
        for field in fields {
            match config::apply(&mut self.drafts[id], field, &self.settings) {
                Ok(checks) => self.add_assertions(id, checks),
                Err(fault) => faults.push(fault),
            }
        }
        (first_new..self.drafts.len(), faults)
    }

    fn add_assertions(&mut self, table: usize, checks: Vec<Check>) {
        for (position, check) in checks.into_iter().enumerate().take(MAX_ACTIONS.saturating_sub(self.drafts.len()) + 1)
        {
            let prefix = self.settings.other.get("builtinAssertionNamePrefix").and_then(|prefix| prefix.as_str());
            let prefix = prefix.map(|prefix| format!("{prefix}_")).unwrap_or_default();
            let parent = &self.drafts[table];
            let Target { schema, name, .. } = parent.target();
            let name = match check {
                Check::UniqueKey(_) => format!("{prefix}{schema}_{name}_assertions_uniqueKey_{position}"),
                Check::RowConditions(_) => format!("{prefix}{schema}_{name}_assertions_rowConditions"),
            };
            let (place, file) = (parent.place.clone(), parent.table.header.file_name.clone());
            let id = self.create(Kind::Assertion, TableType::default(), place);
            let assertion = &mut self.drafts[id];
            assertion.retarget(|target| target.name.clone_from(&name));
            assertion.table.header.file_name = file;
            assertion.check = Some((table, check));
        }
    }

    /// Makes these actions the ones that a name can mean.
    pub fn index(&mut self, ids: impl IntoIterator<Item = usize>) {
        let mut index = Index::default();
        for id in ids.into_iter().filter(|id| self.drafts[*id].kind != Kind::Test) {
            index.insert(&self.drafts[id].target().into(), id);
        }
        self.index = Some(index);
    }

    pub fn matches(&self, reference: &Reference) -> &[usize] {
        self.index.as_ref().map_or(&[], |index| index.find(reference))
    }

    /// The one action with this name. The report has no place yet.
    pub fn find(&self, reference: &Reference) -> Result<usize, Report> {
        let fault = |message| Report::new(Place::default(), message);
        match self.matches(reference) {
            [id] => Ok(*id),
            [] if self.index.is_none() => {
                Err(fault(format!("`{reference}` cannot be resolved while files are read; do it inside a query")))
            }
            [] => {
                let hints_left = self.hints_left.replace(self.hints_left.get().saturating_sub(1));
                let names = self.drafts.iter().take_while(|_| hints_left > 0);
                let elsewhere = Reference { name: reference.name.clone(), ..Reference::default() };
                let hint = match self.matches(&elsewhere) {
                    [id, ..] => format!("; did you mean `{}`?", self.drafts[*id].target()),
                    [] => suggest::hint(&reference.name, names.map(|draft| draft.target().name.as_str())),
                };
                let report = fault(format!("could not resolve `{reference}`: no action has that name{hint}"));
                Err(Report { missing: Some(reference.name.clone()), ..report })
            }
            several => {
                let targets: Vec<_> = several.iter().take(8).map(|id| self.drafts[*id].target().to_string()).collect();
                Err(fault(format!("`{reference}` is ambiguous: it can be {}", targets.join(" or "))))
            }
        }
    }

    /// The table that a unit test is of.
    pub fn tested(&self, test: usize) -> Result<usize, Report> {
        let test = &self.drafts[test];
        let unnamed = || Report::new(test.place.clone(), "a unit test needs `dataset`, the table that it tests");
        let reference = test.tested.as_ref().ok_or_else(unnamed)?;
        match self.find(reference) {
            Ok(id) if self.drafts[id].kind == Kind::Table => Ok(id),
            Ok(id) => Err(test
                .fault("dataset", format!("`{reference}` is {}, which cannot be tested", self.drafts[id].kind.noun()))),
            Err(report) => Err(Report { place: test.place.clone(), ..report }.near("dataset")),
        }
    }

    /// The target with its suffixes and prefix, which a declaration does not get.
    pub fn final_target(&self, draft: &Draft) -> Target {
        let mut target = draft.target().clone();
        if draft.kind != Kind::Declaration {
            if let (Some(database), Some(suffix)) = (&mut target.database, &self.settings.database_suffix) {
                database.extend(["_", suffix]);
            }
            if let Some(suffix) = &self.settings.schema_suffix {
                target.schema.extend(["_", suffix]);
            }
            if let Some(prefix) = &self.settings.table_prefix {
                target.name = format!("{prefix}_{}", target.name);
            }
        }
        target
    }

    /// An action's name in SQL. The report has no place yet.
    pub fn sql_name(&self, id: usize) -> Result<String, Report> {
        let draft = &self.drafts[id];
        if draft.kind == Kind::Operation && !draft.has_output {
            let name = &draft.target().name;
            let message = format!("the operation `{name}` has no table to name; give it `hasOutput: true`");
            return Err(Report::new(Place::default(), message));
        }
        Ok(format!("`{}`", self.final_target(draft)))
    }
}
