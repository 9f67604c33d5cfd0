//! Running one script's queries and changes.

use std::cell::Cell;
use std::collections::BTreeSet;

use jiff::Timestamp;
use sqlparser::ast::{Expr, Query};

use super::access::{Access, Transaction};
use super::error::invalid;
use super::lambdas::within_limit;
use super::table::Form;
use super::translate::{Bindings, Catalog, Found, Relation, Scope, Translator, Typed, table_name};
use super::types::Type;
use super::{quote, wire};
use crate::warehouse::syntax::{self, Change, Statement};
use crate::warehouse::{Fault, Request, Response, Result, Rows, WarehouseError};

pub struct Session<'a> {
    pub access: &'a Access,
    pub bindings: Bindings,
    /// Of the last statement that had one.
    pub response: Response,
    max_rows: Option<usize>,
    /// Once a script has read a sample, its variables may hold some of it, so all that it writes counts as sampled.
    pub sampled: Cell<bool>,
    /// Of procedures and `EXECUTE IMMEDIATE`.
    pub depth: usize,
}

pub fn execute(access: &mut Access, request: &Request) -> Result<Response> {
    let statements = syntax::parse(&request.sql).map_err(invalid)?;
    if statements.iter().any(Statement::writes) {
        access.will_write();
    }
    let mut session = Session::new(access, request.max_rows);
    session.bindings = Bindings::with_parameters(&request.parameters);
    match session.script(&statements) {
        Ok(()) => Ok(Response { sampled: session.sampled.get(), ..session.response }),
        Err(error) if access.committed.get() && error.fault != Fault::Cancelled => {
            let message = format!("{error}; the script's earlier statements took effect");
            Err(WarehouseError::new(Fault::PartlyCommitted, message))
        }
        Err(error) => Err(error),
    }
}

impl<'a> Session<'a> {
    pub fn new(access: &'a Access, max_rows: Option<usize>) -> Self {
        Self {
            access,
            bindings: Bindings::default(),
            response: Response::default(),
            max_rows,
            sampled: Cell::new(false),
            depth: 0,
        }
    }

    pub fn translate<T>(&self, translate: impl FnOnce(&Scope) -> Result<T>) -> Result<T> {
        let translator = Translator::new(self.access, &self.bindings);
        let translated = translate(&Scope::new(&translator));
        self.sampled.set(self.sampled.get() || translator.sampled());
        translated
    }

    pub fn relation(&self, query: &Query) -> Result<Relation> {
        self.translate(|scope| scope.query(query)).map(Relation::flattened)
    }

    /// Gives `each` the texts of every row.
    fn read(&self, relation: &Relation, each: impl FnMut(Vec<Option<String>>) -> Result<()>) -> Result<()> {
        let columns = relation.read_from("result");
        let texts = columns.iter().map(|(_, value)| wire::encode(&value.sql, &value.ty));
        self.access.rows(&format!("SELECT {} FROM ({}) AS result", quote::list(texts), relation.sql), each)
    }

    pub fn result(&self, relation: &Relation) -> Result<Response> {
        let (mut names, mut unnamed) = (BTreeSet::new(), 0..);
        let mut unique = |name: &str| {
            let name = if name.is_empty() { format!("f{}_", unnamed.next().unwrap_or(0)) } else { name.to_owned() };
            let mut spellings = std::iter::once(name.clone()).chain((1..).map(|number| format!("{name}_{number}")));
            spellings.find(|spelling| names.insert(spelling.to_lowercase())).unwrap_or_default()
        };
        let columns: Vec<_> = relation.columns.iter().map(|(name, value)| (unique(name), value.ty.settled())).collect();
        let (mut rows, mut total_rows) = (Vec::new(), 0);
        self.read(relation, |texts| {
            total_rows += 1;
            if self.max_rows.is_none_or(|most| rows.len() < most) {
                let cells = texts
                    .into_iter()
                    .zip(&columns)
                    .map(|(text, (name, ty))| wire::cell(wire::decode(text, ty), ty, name));
                rows.push(cells.collect::<Result<_>>()?);
            }
            Ok(())
        })?;
        let columns = columns.into_iter().map(|(name, ty)| ty.column(name)).collect();
        Ok(Response { rows: Rows { columns, rows }, total_rows, ..Response::default() })
    }

    /// The rows of a query, as constants for later statements.
    pub fn constants(&self, relation: &Relation) -> Result<Vec<Vec<Typed>>> {
        let mut rows = Vec::new();
        self.read(relation, |texts| {
            let constant = |(text, (_, column)): (Option<String>, &(String, Typed))| {
                let ty = column.ty.settled();
                text.map_or(Typed::null(ty.clone()), |text| Typed::constant(wire::constant(&text, &ty), ty))
            };
            rows.push(texts.into_iter().zip(&relation.columns).map(constant).collect());
            Ok(())
        })?;
        Ok(rows)
    }

    pub fn typed(&self, expression: &Expr) -> Result<Typed> {
        self.translate(|scope| scope.expression(expression))
    }

    /// Works a value out now.
    pub fn evaluate(&self, value: Typed) -> Result<Typed> {
        let mut rows = self.constants(&Relation::select("SELECT", vec![(String::new(), value)], ""))?;
        rows.pop().and_then(|mut row| row.pop()).ok_or_else(|| invalid("the expression has no value"))
    }

    /// The text of an expression of the type, which `what` needs.
    pub fn text(&self, expression: &Expr, ty: &Type, what: &str) -> Result<Option<String>> {
        let value = self.typed(expression)?.expect(ty, what)?;
        let mut text = None;
        self.read(&Relation::select("SELECT", vec![(String::new(), value)], ""), |mut row| {
            text = row.pop().flatten();
            Ok(())
        })?;
        Ok(text)
    }

    /// A temporary table, or else a stored one, which is then claimed.
    pub fn claim(&self, path: &[String]) -> Result<Option<Found>> {
        match self.bindings.temporary(path) {
            Some(table) => Ok(Some(Found::temporary(table))),
            None => self.access.claim(&table_name(path)?),
        }
    }

    pub fn change(&mut self, change: &Change) -> Result<()> {
        let found = match self.claim(&change.table)? {
            Some(found) => found,
            None => self.access.table(None, &table_name(&change.table)?)?,
        };
        if found.table.form != Form::Table {
            return Err(invalid(format!(
                "{} is a {}, whose rows cannot be changed",
                change.table.join("."),
                found.table.noun()
            )));
        }
        let rewrite = self.translate(|scope| scope.change(change, &found))?;
        let mut table = (*found.table).clone();
        let count = self.access.atomically(|| {
            if let Some(conflicts) = &rewrite.conflicts {
                let refuse = |_| Err(invalid("UPDATE/MERGE must match at most one source row for each target row"));
                self.access.rows(conflicts, refuse)?;
            }
            let (mut count, mut partitions) = (0, BTreeSet::new());
            match table.partition_id() {
                Some(id) => self.access.rows(&format!("{} RETURNING {id}", rewrite.sql), |row| {
                    count += 1;
                    partitions.extend(row.into_iter().flatten());
                    Ok(())
                })?,
                None => count = self.access.connection()?.execute(within_limit(&rewrite.sql)?, [])? as u64,
            }
            if !found.is_temporary() {
                let now = Timestamp::now();
                table.modified = Some(now);
                table.sampled |= self.sampled.get();
                if let Some(partitioning) = &mut table.partitioning {
                    partitioning.changed.extend(partitions.into_iter().map(|id| (id, now)));
                }
                self.access.note(table)?;
            }
            Ok(count)
        })?;
        self.response = Response { affected_rows: Some(count), ..Response::default() };
        Ok(())
    }

    pub fn begin(&self) -> Result<()> {
        if self.access.transaction.get() != Transaction::None {
            return Err(invalid("a transaction is open already"));
        }
        self.access.run("BEGIN").map(|()| self.access.transaction.set(Transaction::Open))
    }

    pub fn end(&self, commit: bool) -> Result<()> {
        match (self.access.transaction.get(), commit) {
            (Transaction::None, _) => return Err(invalid("no transaction is open")),
            (Transaction::Failed, true) => return Err(invalid("the transaction has failed, and takes only ROLLBACK")),
            (Transaction::Failed, false) => {}
            (Transaction::Open, true) => self.access.commit()?,
            (Transaction::Open, false) => self.access.roll_back(),
        }
        self.access.transaction.set(Transaction::None);
        Ok(())
    }
}
