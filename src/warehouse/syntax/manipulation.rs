//! Reading `INSERT`, `UPDATE`, `DELETE`, `TRUNCATE` and `MERGE`.

use sqlparser::ast::Assignment;
use sqlparser::tokenizer::Token;

use super::reader::{Parsed, Reader};
use super::{Change, ChangeAction, InsertSource, Matched, MergeAction, MergeClause, Row};

impl Reader<'_> {
    pub fn change(&mut self) -> Parsed<Option<Change>> {
        let verbs =
            ["INSERT INTO", "INSERT", "UPDATE", "DELETE FROM", "DELETE", "TRUNCATE TABLE", "MERGE INTO", "MERGE"];
        let Some(verb) = self.one_of(&verbs) else { return Ok(None) };
        let table = self.path()?;
        let aliased = matches!(self.parser.peek_token_ref().token, Token::Word(_))
            && !verb.starts_with("INSERT")
            && !["SET", "WHERE", "USING"].iter().any(|word| self.sees(word));
        let alias = if self.takes("AS") || aliased { Some(self.name()?) } else { None };
        let action = match verb {
            "INSERT INTO" | "INSERT" => self.insert()?,
            "UPDATE" => {
                let assignments = self.assignments()?;
                let from = self.after("FROM", |reader| reader.list(|reader| reader.parser.parse_table_and_joins()))?;
                self.needs("WHERE")?;
                let condition = Box::new(self.expression()?);
                ChangeAction::Update { assignments, from: from.unwrap_or_default(), condition }
            }
            "DELETE FROM" | "DELETE" => {
                self.needs("WHERE")?;
                ChangeAction::Delete(Some(Box::new(self.expression()?)))
            }
            "TRUNCATE TABLE" => ChangeAction::Delete(None),
            _ => self.merge()?,
        };
        Ok(Some(Change { table, alias, action }))
    }

    fn assignments(&mut self) -> Parsed<Vec<Assignment>> {
        self.needs("SET")?;
        self.list(|reader| reader.parser.parse_assignment())
    }

    fn insert_columns(&mut self) -> Parsed<Vec<String>> {
        let names =
            self.at(&Token::LParen) && matches!(self.parser.peek_nth_token_ref(2).token, Token::Comma | Token::RParen);
        if names { self.parenthesised(Self::name) } else { Ok(Vec::new()) }
    }

    fn row(&mut self) -> Parsed<Row> {
        self.parenthesised(|reader| if reader.takes("DEFAULT") { Ok(None) } else { reader.expression().map(Some) })
    }

    fn insert(&mut self) -> Parsed<ChangeAction> {
        let columns = self.insert_columns()?;
        let source = match self.takes("VALUES") {
            true => InsertSource::Values(self.list(Self::row)?),
            false => InsertSource::Query(self.parser.parse_query()?),
        };
        Ok(ChangeAction::Insert { columns, source })
    }

    fn merge(&mut self) -> Parsed<ChangeAction> {
        self.needs("USING")?;
        let source = Box::new(self.parser.parse_table_factor()?);
        self.needs("ON")?;
        let condition = Box::new(self.expression()?);
        let mut clauses = Vec::new();
        while clauses.is_empty() || self.sees("WHEN") {
            self.needs("WHEN")?;
            clauses.push(self.merge_clause()?);
        }
        Ok(ChangeAction::Merge { source, condition, clauses })
    }

    fn merge_clause(&mut self) -> Parsed<MergeClause> {
        let when = match self.one_of(&["MATCHED", "NOT MATCHED BY SOURCE", "NOT MATCHED BY TARGET", "NOT MATCHED"]) {
            Some("MATCHED") => Matched::Both,
            Some("NOT MATCHED BY SOURCE") => Matched::TargetOnly,
            Some(_) => Matched::SourceOnly,
            None => return self.expected("MATCHED or NOT MATCHED"),
        };
        let condition = self.after("AND", Self::expression)?;
        self.needs("THEN")?;
        let action = if when == Matched::SourceOnly {
            self.needs("INSERT")?;
            let columns = self.insert_columns()?;
            let values = self.after("VALUES", Self::row)?;
            if values.is_none() {
                self.needs("ROW")?;
            }
            MergeAction::Insert { columns, values }
        } else if self.takes("DELETE") {
            MergeAction::Delete
        } else {
            self.needs("UPDATE")?;
            MergeAction::Update(self.assignments()?)
        };
        Ok(MergeClause { when, condition, action })
    }
}
