//! `CAST … FORMAT` between strings and dates or times, by way of `FORMAT_DATE`, `PARSE_DATE` and their like.

use sqlparser::ast::CastFormat;

use super::Typed;
use super::builtin::apply;
use crate::warehouse::Result;
use crate::warehouse::embedded::error::unsupported;
use crate::warehouse::embedded::types::Type;

/// Each element with its `%` form and whether it is of the date, longer ones first. The spelling of a name gives its
/// letter case, and other elements are read in any.
#[rustfmt::skip]
const ELEMENTS: [(&str, &str, bool); 22] = [
    ("YYYY", "%E4Y", true), ("YY", "%y", true), ("MONTH", "%^B", true), ("Month", "%B", true), ("MON", "%^b", true),
    ("Mon", "%b", true), ("MM", "%m", true), ("DDD", "%j", true), ("DD", "%d", true), ("DAY", "%^A", true),
    ("Day", "%A", true), ("DY", "%^a", true), ("Dy", "%a", true), ("HH24", "%H", false), ("HH12", "%I", false),
    ("HH", "%I", false), ("MI", "%M", false), ("SS.FF3", "%E3S", false), ("SS.FF6", "%E6S", false), ("SS", "%S", false),
    ("AM", "%p", false), ("PM", "%p", false),
];

fn percent_form(mut rest: &str, ty: &Type, parses: bool) -> Option<String> {
    let mut form = String::new();
    if rest.to_uppercase().contains("SSSSS") {
        return None;
    }
    while let Some(first) = rest.chars().next() {
        if "-./,';: ".contains(first) {
            form.push(first);
            rest = &rest[1..];
        } else if let Some((text, after)) = rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
            form += Some(text).filter(|text| !text.contains(['%', '\\']))?;
            rest = after;
        } else {
            let fits = |(spelling, percent, _): &&(&str, &str, bool)| {
                let is_name = percent.ends_with(['B', 'b', 'A', 'a', 'p']) && !parses;
                rest.get(..spelling.len())
                    .is_some_and(|start| start == *spelling || (!is_name && start.eq_ignore_ascii_case(spelling)))
            };
            let (spelling, percent, of_date) = ELEMENTS.iter().find(fits)?;
            if *ty == if *of_date { Type::Time } else { Type::Date } {
                return None;
            }
            form += &if parses { percent.replace('^', "") } else { (*percent).to_owned() };
            rest = &rest[spelling.len()..];
        }
    }
    // In parsing, a year or a month that is left out or cut short is taken from today.
    let has = |elements: &[&str]| elements.iter().any(|element| form.contains(element));
    let whole = (*ty == Type::Time || (has(&["%E4Y"]) && has(&["%m", "%b", "%B"]))) && !has(&["%y", "%j", "%A", "%a"]);
    (!parses || (whole && has(&["%I"]) == has(&["%p"]))).then_some(form)
}

pub fn cast(value: &Typed, to: &Type, format: &CastFormat) -> Result<Typed> {
    let (written, zone) = match format {
        CastFormat::Value(written) => (written, None),
        CastFormat::ValueAtTimeZone(written, zone) => (written, zone.value.clone().into_string()),
    };
    let refusal = || unsupported(format!("CAST from {} to {to} with the FORMAT {written}", value.ty));
    let (verb, ty) = match (&value.ty, to) {
        (ty @ (Type::Date | Type::Datetime | Type::Time | Type::Timestamp), Type::String) => ("FORMAT", ty),
        (Type::String, ty @ (Type::Date | Type::Datetime | Type::Time | Type::Timestamp)) => ("PARSE", ty),
        _ => return Err(refusal()),
    };
    let form = written.value.clone().into_string().and_then(|text| percent_form(&text, ty, verb == "PARSE"));
    let mut arguments = vec![Typed::text(&form.ok_or_else(refusal)?), value.clone()];
    arguments.extend(zone.as_deref().map(Typed::text));
    apply(&format!("{verb}_{ty}"), &arguments)
}
