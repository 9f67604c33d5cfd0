//! The window of an `OVER` clause.

use sqlparser::ast::{Ident, NamedWindowExpr, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType};

use super::query::sort_key;
use super::select::group_key;
use super::{Known, Scope, Typed};
use crate::warehouse::Result;
use crate::warehouse::embedded::error::invalid;
use crate::warehouse::embedded::quote;
use crate::warehouse::embedded::types::Type;

impl Scope<'_> {
    pub(super) fn window(&self, window: &WindowType) -> Result<String> {
        // A window takes each part that it lacks from the one that it names.
        let (mut layers, mut name): (Vec<&WindowSpec>, Option<&Ident>) = match window {
            WindowType::WindowSpec(own) => (vec![own], own.window_name.as_ref()),
            WindowType::NamedWindow(name) => (Vec::new(), Some(name)),
        };
        let mut earlier = self.windows;
        while let Some(wanted) = name {
            let place = earlier.iter().position(|named| named.0.value.eq_ignore_ascii_case(&wanted.value));
            let Some((before, [named, ..])) = place.map(|at| earlier.split_at(at)) else {
                return Err(invalid(format!("unrecognized window alias {}", wanted.value)));
            };
            earlier = before;
            name = match &named.1 {
                NamedWindowExpr::NamedWindow(next) => Some(next),
                NamedWindowExpr::WindowSpec(layer) => {
                    layers.push(layer);
                    layer.window_name.as_ref()
                }
            };
        }
        let mut parts = Vec::new();
        let keys = self.expressions(layers.iter().flat_map(|layer| &layer.partition_by))?;
        if keys.iter().any(|key| key.ty == Type::Float) {
            return Err(invalid("partitioning by expressions of type FLOAT64 is not allowed"));
        }
        if !keys.is_empty() {
            parts
                .push(format!("PARTITION BY {}", quote::list(keys.iter().map(group_key).collect::<Result<Vec<_>>>()?)));
        }
        let frame = layers.iter().find_map(|layer| layer.window_frame.as_ref());
        let end = frame.and_then(|frame| frame.end_bound.as_ref()).unwrap_or(&WindowFrameBound::CurrentRow);
        let has_distance = |bound: &WindowFrameBound| {
            matches!(bound, WindowFrameBound::Preceding(Some(_)) | WindowFrameBound::Following(Some(_)))
        };
        let by_distance = frame.is_some_and(|frame| {
            frame.units == WindowFrameUnits::Range && [&frame.start_bound, end].into_iter().any(has_distance)
        });
        let order: Vec<_> = layers.iter().flat_map(|layer| &layer.order_by).collect();
        let values = self.expressions(order.iter().map(|item| &item.expr))?;
        let unit = match values.as_slice() {
            _ if !by_distance => Type::Int,
            [Typed { ty: ty @ (Type::Int | Type::Float | Type::Numeric), .. }] => ty.clone(),
            _ => return Err(invalid("a RANGE window with a distance needs one ORDER BY key, which is a number")),
        };
        if !order.is_empty() {
            let keys = values.iter().zip(order).map(|(value, item)| sort_key(value, item, !by_distance));
            parts.push(format!("ORDER BY {}", quote::list(keys.collect::<Result<Vec<_>>>()?)));
        }
        if let Some(frame) = frame {
            let (start, end) = (self.bound(&frame.start_bound, &unit)?, self.bound(end, &unit)?);
            parts.push(format!("{} BETWEEN {start} AND {end}", frame.units));
        }
        Ok(parts.join(" "))
    }

    fn bound(&self, bound: &WindowFrameBound, unit: &Type) -> Result<String> {
        let (distance, side) = match bound {
            WindowFrameBound::CurrentRow => return Ok("CURRENT ROW".to_owned()),
            WindowFrameBound::Preceding(distance) => (distance, "PRECEDING"),
            WindowFrameBound::Following(distance) => (distance, "FOLLOWING"),
        };
        let Some(distance) = distance else { return Ok(format!("UNBOUNDED {side}")) };
        let distance = self.expression(distance)?.expect(unit, side)?;
        let negative = distance.sql.contains("(-") || distance.sql.contains("'-");
        match distance.is_constant() && !negative && !matches!(distance.known, Known::Null) {
            true => Ok(format!("{} {side}", distance.sql)),
            false => Err(invalid(format!("{side} takes a literal that is not negative"))),
        }
    }
}
