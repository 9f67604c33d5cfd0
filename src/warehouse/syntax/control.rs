//! Reading the procedural language: variables, conditions, loops, blocks and transactions.

use sqlparser::ast::{BinaryOperator, Expr};
use sqlparser::tokenizer::Token;

use super::reader::{Parsed, Reader};
use super::{Control, LoopKind};

impl Reader<'_> {
    pub fn control(&mut self) -> Parsed<Option<Control>> {
        let mut label = None;
        if self.parser.peek_nth_token_ref(1).token == Token::Colon {
            label = Some(self.name()?);
            self.parser.advance_token();
        }
        #[rustfmt::skip]
        let verbs = [
            "DECLARE", "SET", "IF", "CASE", "BEGIN TRANSACTION", "BEGIN", "COMMIT", "ROLLBACK", "LOOP", "WHILE",
            "REPEAT", "FOR", "BREAK", "LEAVE", "CONTINUE", "ITERATE", "RETURN", "RAISE", "ASSERT", "EXECUTE IMMEDIATE",
            "CALL",
        ];
        let Some(verb) = self.one_of(&verbs) else { return Ok(None) };
        Ok(Some(match verb {
            "DECLARE" => {
                let names = self.list(Self::name)?;
                let data_type = if self.sees("DEFAULT") { None } else { Some(self.parser.parse_data_type()?) };
                Control::Declare { names, data_type, default: self.after("DEFAULT", Self::expression)? }
            }
            "SET" => self.set()?,
            "IF" | "CASE" => self.choose(verb)?,
            "BEGIN TRANSACTION" => Control::Begin,
            "BEGIN" if self.at(&Token::SemiColon) => Control::Begin,
            "BEGIN" => {
                let body = self.statements()?;
                let handler = self.after("EXCEPTION WHEN ERROR THEN", Self::statements)?;
                self.end("END", label.as_deref())?;
                Control::Block { label, body, handler }
            }
            "COMMIT" | "ROLLBACK" => {
                self.takes("TRANSACTION");
                if verb == "COMMIT" { Control::Commit } else { Control::Rollback }
            }
            "BREAK" | "LEAVE" => Control::Break(self.name().ok()),
            "CONTINUE" | "ITERATE" => Control::Continue(self.name().ok()),
            "RETURN" => Control::Return,
            "RAISE" => Control::Raise(self.after("USING MESSAGE", |reader| {
                reader.parser.expect_token(&Token::Eq)?;
                reader.expression()
            })?),
            "ASSERT" => Control::Assert {
                condition: self.sourced(Self::expression)?,
                message: self.after("AS", |reader| reader.parser.parse_literal_string())?,
            },
            "EXECUTE IMMEDIATE" => {
                let argument = |reader: &mut Self| {
                    reader.expression().and_then(|value| Ok((reader.after("AS", Self::name)?, value)))
                };
                Control::Execute {
                    sql: self.expression()?,
                    into: self.after("INTO", |reader| reader.list(Self::name))?.unwrap_or_default(),
                    using: self.after("USING", |reader| reader.list(argument))?.unwrap_or_default(),
                }
            }
            "CALL" => Control::Call { name: self.path()?, arguments: self.parenthesised(Self::expression)? },
            _ => self.repetition(verb, label)?,
        }))
    }

    fn end(&mut self, words: &str, label: Option<&str>) -> Parsed<()> {
        self.needs(words)?;
        if let Some(label) = label {
            self.takes(label);
        }
        Ok(())
    }

    fn set(&mut self) -> Parsed<Control> {
        let names = match self.parser.peek_token().token {
            Token::LParen => self.parenthesised(Self::name)?,
            Token::Placeholder(name) => {
                self.parser.advance_token();
                vec![name]
            }
            _ => vec![self.name()?],
        };
        self.parser.expect_token(&Token::Eq)?;
        Ok(Control::Set { names, value: self.expression()? })
    }

    fn choose(&mut self, verb: &str) -> Parsed<Control> {
        let mut operand = None;
        if verb == "CASE" {
            operand = if self.sees("WHEN") { None } else { Some(Box::new(self.expression()?)) };
            self.needs("WHEN")?;
        }
        let mut branches = Vec::new();
        while branches.is_empty() || self.takes(if verb == "IF" { "ELSEIF" } else { "WHEN" }) {
            let mut condition = self.expression()?;
            if let Some(left) = operand.clone() {
                condition = Expr::BinaryOp { left, op: BinaryOperator::Eq, right: Box::new(condition) };
            }
            self.needs("THEN")?;
            branches.push((condition, self.statements()?));
        }
        let otherwise = self.after("ELSE", Self::statements)?.unwrap_or_default();
        self.needs(&format!("END {verb}"))?;
        Ok(Control::Choose { branches, otherwise })
    }

    fn repetition(&mut self, verb: &str, label: Option<String>) -> Parsed<Control> {
        let mut kind = match verb {
            "WHILE" => LoopKind::While(self.expression()?),
            "FOR" => {
                let variable = self.name()?;
                self.needs("IN")?;
                LoopKind::For(variable, self.parser.parse_query()?)
            }
            _ => LoopKind::Forever,
        };
        if !matches!(kind, LoopKind::Forever) {
            self.needs("DO")?;
        }
        let body = self.statements()?;
        if verb == "REPEAT" {
            self.needs("UNTIL")?;
            kind = LoopKind::Until(self.expression()?);
        }
        self.end(&format!("END {verb}"), label.as_deref())?;
        Ok(Control::Loop { label, kind, body })
    }
}
