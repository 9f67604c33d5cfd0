//! A project's areas and steps, as one value that any number of runs share.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::NodeSpec;

/// Each area comes before its steps. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Outline(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    specs: Vec<NodeSpec>,
    /// The places in `specs` of each area and its steps.
    areas: OnceLock<HashMap<String, Vec<usize>>>,
}

impl Outline {
    /// One area and its steps.
    pub fn of_area(&self, area: &str) -> impl Iterator<Item = &NodeSpec> + use<'_> {
        let areas = self.0.areas.get_or_init(|| {
            let mut areas: HashMap<String, Vec<usize>> = HashMap::new();
            for (place, spec) in self.iter().enumerate() {
                areas.entry(spec.id.area().to_owned()).or_default().push(place);
            }
            areas
        });
        areas.get(area).into_iter().flatten().map(|&place| &self[place])
    }

    /// Whether one is a clone of the other.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl From<Vec<NodeSpec>> for Outline {
    fn from(specs: Vec<NodeSpec>) -> Self {
        Self(Arc::new(Shared { specs, areas: OnceLock::new() }))
    }
}

impl std::ops::Deref for Outline {
    type Target = [NodeSpec];

    fn deref(&self) -> &[NodeSpec] {
        &self.0.specs
    }
}

impl PartialEq for Outline {
    fn eq(&self, other: &Self) -> bool {
        self[..] == other[..]
    }
}

impl Serialize for Outline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from)
    }
}
