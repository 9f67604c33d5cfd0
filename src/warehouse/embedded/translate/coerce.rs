//! The conversions that BigQuery makes unasked, and the common type of several values.

use super::typed::{each, share, unless_null};
use super::{Known, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::invalid;
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::{Field, Type};

/// How far a value of one type is from another that it coerces to. Among overloads the nearest wins.
fn distance(from: &Type, to: &Type) -> Option<u32> {
    match (from, to) {
        (Type::Null, _) => Some(0),
        _ if from == to => Some(0),
        (Type::Int, Type::Float) => Some(1),
        (Type::Int, Type::Numeric) | (Type::Date, Type::Datetime) => Some(2),
        (Type::Numeric, Type::Float) => Some(4),
        (Type::Array(from), Type::Array(to)) => distance(from, to).filter(|distance| *distance == 0),
        (Type::Struct(from), Type::Struct(to)) if from.len() == to.len() => {
            from.iter().zip(to).map(|(from, to)| distance(&from.ty, &to.ty)).sum()
        }
        _ => None,
    }
}

fn join(one: &Type, other: &Type) -> Option<Type> {
    match (one, other) {
        (Type::Struct(one), Type::Struct(other)) if one.len() == other.len() => {
            let field =
                |(one, other): (&Field, &Field)| Some(Field { name: one.name.clone(), ty: join(&one.ty, &other.ty)? });
            one.iter().zip(other).map(field).collect::<Option<_>>().map(Type::Struct)
        }
        (Type::Array(first), Type::Array(second)) => {
            let joined = join(first, second)?.array();
            distance(one, &joined).and(distance(other, &joined)).map(|_| joined)
        }
        _ if distance(other, one).is_some() => Some(one.clone()),
        _ => distance(one, other).map(|_| other.clone()),
    }
}

/// The type that all the values coerce to. A struct's field names are those of the first.
pub fn supertype(values: &[&Typed]) -> Option<Type> {
    let typed: Vec<_> = values.iter().copied().filter(|value| value.ty != Type::Null).collect();
    let Some(first) = typed.first() else { return Some(Type::Null) };
    if typed.iter().all(|value| value.ty == first.ty) {
        return Some(first.ty.clone());
    }
    let parts = typed.iter().map(|value| if let Known::Parts(parts) = &value.known { Some(parts) } else { None });
    let by_parts = parts.collect::<Option<Vec<_>>>().and_then(|parts| match &first.ty {
        Type::Struct(fields) => {
            let field = |(at, field): (usize, &Field)| {
                let column = parts.iter().map(|parts| parts.get(at)).collect::<Option<Vec<_>>>()?;
                Some(Field { name: field.name.clone(), ty: supertype(&column)? })
            };
            fields.iter().enumerate().map(field).collect::<Option<_>>().map(Type::Struct)
        }
        _ => supertype(&parts.iter().flat_map(|parts| parts.iter()).collect::<Vec<_>>()).map(Type::array),
    });
    let joined = |literals: bool| {
        let soft = |value: &Typed| matches!(value.known, Known::Text(_) | Known::Float(_) | Known::Parts(_));
        let mut counted = typed.iter().filter(|value| literals || !soft(value));
        counted.try_fold(Type::Null, |all, value| join(&all, &value.ty))
    };
    let fits = |ty: &Type| typed.iter().all(|value| value.distance(ty).is_some());
    let mut common = by_parts.filter(fits).or_else(|| joined(false).filter(fits)).or_else(|| joined(true))?;
    if let (Type::Struct(fields), Type::Struct(named)) = (&mut common, &first.ty) {
        fields.iter_mut().zip(named).for_each(|(field, named)| field.name.clone_from(&named.name));
    }
    Some(common)
}

/// The values as their common type. `what` names the place, for the error.
pub fn unify(what: &str, values: &[Typed]) -> Result<(Type, Vec<Typed>)> {
    let ty = supertype(&values.iter().collect::<Vec<_>>()).ok_or_else(|| mismatch(what, values))?;
    let values = values.iter().map(|value| value.coerce(&ty)).collect::<Result<_>>()?;
    Ok((ty, values))
}

pub fn mismatch(what: &str, values: &[Typed]) -> crate::warehouse::WarehouseError {
    let types = quote::list(values.iter().take(8).map(|value| value.ty.to_string()));
    invalid(format!("no matching signature for {what} for argument types: {types}"))
}

impl Typed {
    pub fn distance(&self, to: &Type) -> Option<u32> {
        match (&self.known, &self.ty, to) {
            _ if self.ty == *to => Some(0),
            (Known::Text(_), _, Type::Date | Type::Datetime | Type::Time | Type::Timestamp) => Some(1),
            (Known::Float(_), _, Type::Numeric) => Some(3),
            (Known::Parts(parts), Type::Array(own), Type::Array(element)) => match parts.is_empty() {
                true => distance(own, element).filter(|distance| *distance == 0),
                false if self.is_constant() => parts.iter().map(|part| part.distance(element)).sum(),
                false => distance(&self.ty, to),
            },
            (Known::Parts(parts), Type::Struct(_), Type::Struct(fields)) if parts.len() == fields.len() => {
                parts.iter().zip(fields).map(|(part, field)| part.distance(&field.ty)).sum()
            }
            _ => distance(&self.ty, to),
        }
    }

    pub fn coerce(&self, to: &Type) -> Result<Self> {
        match self.distance(to) {
            Some(_) => self.cast(to),
            None => Err(invalid(format!("a value of type {} cannot be used as {to}", self.ty))),
        }
    }

    /// As the place `what` needs it.
    pub fn expect(&self, to: &Type, what: &str) -> Result<Self> {
        match self.distance(to) {
            Some(_) => self.cast(to),
            None => Err(invalid(format!("{what} needs type {to}, but the value has type {}", self.ty))),
        }
    }

    /// With `INT64` wherever nothing gave a `NULL` its type.
    pub fn settled(self) -> Result<Self> {
        if self.ty.holds(&|ty| *ty == Type::Null) { self.cast(&self.ty.settled()) } else { Ok(self) }
    }

    /// Converts an array or a struct part by part, and by position, where DuckDB would go by name.
    pub(super) fn cast_parts(&self, to: &Type) -> Option<Result<Self>> {
        let rebuilt = |parts: &[Self], fields: &[Field]| {
            let members = parts.iter().zip(fields).map(|(part, field)| Ok((field.name.clone(), part.cast(&field.ty)?)));
            Self::structure(members.collect::<Result<_>>()?)
        };
        Some(match (&self.known, &self.ty, to) {
            (Known::Parts(parts), Type::Array(_), Type::Array(element)) => {
                let parts = parts.iter().map(|part| part.cast(element)).collect::<Result<_>>();
                parts.map(|parts| Self::array((**element).clone(), parts))
            }
            (_, Type::Array(from), Type::Array(element)) => each(self, from, |value| value.cast(element)),
            (_, Type::Struct(from), Type::Struct(fields)) if from.len() != fields.len() => return None,
            (Known::Parts(parts), Type::Struct(_), Type::Struct(fields)) => rebuilt(parts, fields),
            (_, Type::Struct(_), Type::Struct(fields)) => share([self], |[whole]| {
                let parts: Vec<_> = whole.fields().into_iter().map(|(_, part)| part).collect();
                Ok(unless_null(whole, rebuilt(&parts, fields)?))
            }),
            _ => return None,
        })
    }
}
