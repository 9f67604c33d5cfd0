//! Reading `CREATE`, `ALTER` and `DROP`.

use sqlparser::tokenizer::Token;

use super::reader::{Parsed, Reader};
use super::{
    Alteration, Body, ColumnDefinition, Definition, DefinitionAction, Existing, Object, Options, Parameter, Routine,
    RoutineBody, Sourced, TableSource,
};

const OBJECTS: [(&str, Object); 7] = [
    ("TABLE FUNCTION", Object::TableFunction),
    ("TABLE", Object::Table),
    ("VIEW", Object::View),
    ("MATERIALIZED VIEW", Object::MaterializedView),
    ("SCHEMA", Object::Schema),
    ("FUNCTION", Object::Function),
    ("PROCEDURE", Object::Procedure),
];

impl Reader<'_> {
    pub fn definition(&mut self) -> Parsed<Option<Definition>> {
        let start = self.offset();
        let Some(verb) = self.one_of(&["CREATE OR REPLACE", "CREATE", "ALTER", "DROP"]) else { return Ok(None) };
        let temporary = verb.starts_with("CREATE") && self.one_of(&["TEMP", "TEMPORARY"]).is_some();
        let Some((_, object)) = OBJECTS.into_iter().find(|(words, _)| self.takes(words)) else {
            let word = self.name()?.to_uppercase();
            return self.unsupported(&format!("{verb} {word}{}", if self.sees("TABLE") { " TABLE" } else { "" }));
        };
        let guarded = match verb {
            "CREATE" => self.takes("IF NOT EXISTS"),
            "CREATE OR REPLACE" if self.sees("IF") => return self.expected("either OR REPLACE or IF NOT EXISTS"),
            _ => self.takes("IF EXISTS"),
        };
        let name = self.path()?;
        let action = match verb {
            "ALTER" => DefinitionAction::Alter { if_exists: guarded, alterations: self.list(Self::alteration)? },
            "DROP" => {
                let cascade = self.one_of(&["CASCADE", "RESTRICT"]) == Some("CASCADE");
                DefinitionAction::Drop { if_exists: guarded, cascade }
            }
            _ => {
                let existing = match (verb, guarded) {
                    ("CREATE", true) => Existing::Keep,
                    ("CREATE", false) => Existing::Fail,
                    _ => Existing::Replace,
                };
                let (body, options) = match object {
                    Object::Table => self.table()?,
                    Object::View | Object::MaterializedView => self.view()?,
                    Object::Schema => (Body::Schema, self.options()?),
                    Object::Function | Object::TableFunction | Object::Procedure => {
                        let tree = self.routine(object)?;
                        (Body::Routine(Box::new(Sourced { tree, text: self.text_since(start) })), Vec::new())
                    }
                };
                DefinitionAction::Create { existing, options, body: Box::new(body) }
            }
        };
        Ok(Some(Definition { object, name, temporary, action }))
    }

    fn table(&mut self) -> Parsed<(Body, Options)> {
        let mut source = match self.one_of(&["LIKE", "COPY", "CLONE"]) {
            Some("LIKE") => TableSource::Like(self.path()?),
            Some(_) => TableSource::Copy(self.path()?),
            None => TableSource::Empty,
        };
        let element = |reader: &mut Self| if reader.key()? { Ok(None) } else { reader.column().map(Some) };
        let elements = if self.at(&Token::LParen) { self.parenthesised(element)? } else { Vec::new() };
        let partition = self.after("PARTITION BY", Self::expression)?.map(Box::new);
        let cluster = self.after("CLUSTER BY", |reader| reader.list(Self::name))?.unwrap_or_default();
        let options = self.options()?;
        if matches!(source, TableSource::Empty) && self.takes("AS") {
            source = TableSource::Query(self.parser.parse_query()?);
        }
        Ok((Body::Table { columns: elements.into_iter().flatten().collect(), partition, cluster, source }, options))
    }

    /// Skips a primary or foreign key, if one comes next.
    fn key(&mut self) -> Parsed<bool> {
        if !["PRIMARY KEY", "FOREIGN KEY", "CONSTRAINT", "REFERENCES"].iter().any(|words| self.sees(words)) {
            return Ok(false);
        }
        while !self.takes("NOT ENFORCED") {
            if matches!(self.parser.next_token().token, Token::EOF | Token::SemiColon) {
                return self.expected("NOT ENFORCED");
            }
        }
        Ok(true)
    }

    fn column(&mut self) -> Parsed<ColumnDefinition> {
        let (name, data_type) = (self.name()?, self.parser.parse_data_type()?);
        if self.takes("COLLATE") {
            return self.unsupported("COLLATE");
        }
        self.key()?;
        let required = self.takes("NOT NULL");
        let default = self.after("DEFAULT", |reader| reader.sourced(Self::default_value))?;
        let required = required || self.takes("NOT NULL");
        self.key()?;
        Ok(ColumnDefinition { name, data_type, required, default, options: self.options()? })
    }

    /// Stops before `NOT NULL`, which sqlparser would take for an operator.
    fn default_value(&mut self) -> Parsed<sqlparser::ast::Expr> {
        self.parser.parse_subexpr(20)
    }

    fn view(&mut self) -> Parsed<(Body, Options)> {
        let column = |reader: &mut Self| reader.name().and_then(|name| reader.options().map(|_| name));
        let columns = if self.at(&Token::LParen) { self.parenthesised(column)? } else { Vec::new() };
        self.after("PARTITION BY", Self::expression)?;
        self.after("CLUSTER BY", |reader| reader.list(Self::name))?;
        let options = self.options()?;
        self.needs("AS")?;
        Ok((Body::View { columns, query: self.sourced(|reader| reader.parser.parse_query())? }, options))
    }

    fn parameter(&mut self, object: Object) -> Parsed<Parameter> {
        let mode = if object == Object::Procedure { self.one_of(&["IN", "OUT", "INOUT"]) } else { None };
        let name = self.name()?;
        let data_type = if self.takes("ANY TYPE") { None } else { Some(self.parser.parse_data_type()?) };
        Ok(Parameter { name, data_type, input: mode != Some("OUT"), output: matches!(mode, Some("OUT" | "INOUT")) })
    }

    fn routine(&mut self, object: Object) -> Parsed<Routine> {
        let parameters = self.parenthesised(|reader| reader.parameter(object))?;
        if self.takes("RETURNS TABLE") {
            return self.unsupported("RETURNS TABLE");
        }
        let returns = self.after("RETURNS", |reader| reader.parser.parse_data_type())?;
        self.one_of(&["DETERMINISTIC", "NOT DETERMINISTIC"]);
        let language = self.after("LANGUAGE", Self::name)?;
        self.options()?;
        if object != Object::Procedure {
            self.needs("AS")?;
        }
        let body = match (language, object) {
            (Some(language), _) => {
                self.parser.parse_value()?;
                RoutineBody::Foreign(language)
            }
            (None, Object::Procedure) => RoutineBody::Script(Box::new(self.statement()?)),
            (None, Object::TableFunction) => RoutineBody::Query(self.parser.parse_query()?),
            (None, _) => RoutineBody::Expression(Box::new(self.expression()?)),
        };
        self.options()?;
        Ok(Routine { parameters, returns, body })
    }

    fn alteration(&mut self) -> Parsed<Alteration> {
        Ok(if self.takes("ADD COLUMN") {
            let if_missing = self.takes("IF NOT EXISTS");
            Alteration::AddColumn { column: Box::new(self.column()?), if_missing }
        } else if self.takes("DROP COLUMN") {
            let if_exists = self.takes("IF EXISTS");
            Alteration::DropColumn { column: self.name()?, if_exists }
        } else if self.takes("RENAME COLUMN") {
            let (if_exists, column) = (self.takes("IF EXISTS"), self.name()?);
            self.needs("TO")?;
            Alteration::RenameColumn { column, to: self.name()?, if_exists }
        } else if self.takes("RENAME TO") {
            Alteration::Rename(self.name()?)
        } else if self.takes("ALTER COLUMN") {
            self.column_alteration()?
        } else if self.sees("SET OPTIONS") && self.takes("SET") {
            Alteration::SetOptions(self.options()?)
        } else if self.takes("DROP PRIMARY KEY") {
            self.takes("IF EXISTS");
            Alteration::Key
        } else if self.takes("DROP CONSTRAINT") {
            self.takes("IF EXISTS");
            self.name().map(|_| Alteration::Key)?
        } else if self.takes("ADD") && self.key()? {
            Alteration::Key
        } else {
            return self.expected("ADD, DROP, RENAME, ALTER COLUMN or SET OPTIONS");
        })
    }

    fn column_alteration(&mut self) -> Parsed<Alteration> {
        let column = self.name()?;
        Ok(match self.one_of(&["SET DATA TYPE", "SET DEFAULT", "DROP DEFAULT", "DROP NOT NULL"]) {
            Some("SET DATA TYPE") => Alteration::SetColumnType { column, data_type: self.parser.parse_data_type()? },
            Some("SET DEFAULT") => {
                Alteration::SetDefault { column, default: Some(Box::new(self.sourced(Self::expression)?)) }
            }
            Some("DROP DEFAULT") => Alteration::SetDefault { column, default: None },
            Some(_) => Alteration::DropNotNull { column },
            None if self.sees("SET OPTIONS") && self.takes("SET") => {
                Alteration::SetColumnOptions { column, options: self.options()? }
            }
            None => return self.expected("SET or DROP"),
        })
    }
}
