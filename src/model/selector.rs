//! Selectors: from what a person types to nodes of the graph.
//!
//! Selectors form a union, and so do the words of one selector. Within a word, commas form an intersection of terms.
//! A term is `NAME` or `tag:TAG`, with `*` and `?` as wildcards, and `+` before or after for all upstream or downstream.

use std::collections::{BTreeSet, HashMap, HashSet};

use globset::{GlobBuilder, GlobMatcher};

use super::{Graph, Ix, Level, NodeId, NodeKind};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectorError {
    #[error("`{0}` is not a selector; write NAME, tag:TAG, +NAME, NAME+, or several joined by commas")]
    Malformed(String),
    #[error("`{selector}` matches nothing{}", .nearest.as_ref().map(|name| format!("; did you mean `{name}`?")).unwrap_or_default())]
    NoMatch { selector: String, nearest: Option<String> },
    #[error("`{selector}` could mean any of: {}", .candidates.join(", "))]
    Ambiguous { selector: String, candidates: Vec<String> },
}

struct Term<'a> {
    upstream: bool,
    downstream: bool,
    tag: bool,
    name: &'a str,
}

impl<'a> Term<'a> {
    fn parse(text: &'a str) -> Result<Self, SelectorError> {
        let (upstream, rest) = text.strip_prefix('+').map_or((false, text), |rest| (true, rest));
        let (downstream, rest) = rest.strip_suffix('+').map_or((false, rest), |rest| (true, rest));
        let (tag, name) = rest.strip_prefix("tag:").map_or((false, rest), |name| (true, name));
        let name = name.trim_end_matches('/');
        if name.is_empty() {
            return Err(SelectorError::Malformed(text.to_owned()));
        }
        Ok(Self { upstream, downstream, tag, name })
    }

    fn is_wild(&self) -> bool {
        self.name.contains(['*', '?'])
    }

    fn glob(&self) -> Result<GlobMatcher, SelectorError> {
        let glob = GlobBuilder::new(self.name).literal_separator(true).build();
        glob.map(|glob| glob.compile_matcher()).map_err(|_| SelectorError::Malformed(self.name.to_owned()))
    }
}

/// The names by which a node can be called: its id, its own name, and for `dataset.table` the table alone.
fn names(id: &NodeId) -> [&str; 3] {
    let short = match id.level() {
        Level::Action => id.name().rsplit('.').next(),
        _ => None,
    };
    [id.as_str(), id.name(), short.unwrap_or(id.name())]
}

/// The one node with this id or unique bare name.
pub fn find(graph: &Graph, name: &str) -> Result<Ix, SelectorError> {
    if let Some(ix) = graph.find(name) {
        return Ok(ix);
    }
    let nodes = graph.walk();
    let called =
        |form: usize| nodes.iter().copied().filter(|&ix| names(graph.id(ix))[form] == name).collect::<Vec<_>>();
    let in_step = || {
        let (step, short) = name.rsplit_once('/')?;
        let actions = graph.children(Some(graph.find(step)?)).iter().copied();
        Some(actions.filter(|&ix| names(graph.id(ix))[2] == short).collect::<Vec<_>>())
    };
    // A step's name goes before an action's, so that a name means the same whether or not anything is compiled.
    let mut found = [called(1), called(2), in_step().unwrap_or_default()].into_iter().find(|found| !found.is_empty());
    if let Some(found) = &mut found {
        let outermost = found.iter().map(|&ix| graph.id(ix).level()).min();
        found.retain(|&ix| Some(graph.id(ix).level()) == outermost);
    }
    match found.unwrap_or_default().as_slice() {
        [] => Err(no_match(name, nodes.iter().flat_map(|&ix| names(graph.id(ix))))),
        [only] => Ok(*only),
        several => Err(SelectorError::Ambiguous {
            selector: name.to_owned(),
            candidates: several.iter().take(12).map(|&ix| graph.id(ix).to_string()).collect(),
        }),
    }
}

/// The error for a name that is not known, with the nearest one that is.
pub fn no_match(selector: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> SelectorError {
    let nearest = super::suggest::likely(selector, known).map(|name| name.as_ref().to_owned());
    SelectorError::NoMatch { selector: selector.to_owned(), nearest }
}

fn matches(graph: &Graph, term: &Term) -> Result<Vec<Ix>, SelectorError> {
    if !term.tag && !term.is_wild() {
        return match find(graph, term.name) {
            // dbt's `2+NAME` and `@NAME`, which would otherwise read as a misspelt name.
            Err(SelectorError::NoMatch { .. }) if term.name.contains(['+', '@']) => {
                Err(SelectorError::Malformed(term.name.to_owned()))
            }
            found => Ok(vec![found?]),
        };
    }
    let glob = term.is_wild().then(|| term.glob()).transpose()?;
    let fits = |name: &str| glob.as_ref().map_or(name == term.name, |glob| glob.is_match(name));
    let mut found = graph.walk();
    found.retain(|&ix| match &graph[ix].spec {
        spec if spec.handler => false,
        spec if term.tag => spec.tags.iter().any(|tag| fits(tag)),
        spec => names(&spec.id).into_iter().any(fits),
    });
    match (found.is_empty(), term.tag) {
        (false, _) => Ok(found),
        (true, false) => Err(no_match(term.name, [""; 0])),
        (true, true) => {
            let tags: BTreeSet<&String> = graph.walk().into_iter().flat_map(|ix| &graph[ix].spec.tags).collect();
            Err(no_match(&format!("tag:{}", term.name), tags.into_iter().map(|tag| format!("tag:{tag}"))))
        }
    }
}

/// The words of a selector. A space parts them, unless it is one in a node's name.
fn words<'a>(graph: &Graph, selector: &'a str) -> Vec<&'a str> {
    let names_something = |text| {
        let found = Term::parse(text).and_then(|term| matches(graph, &term));
        matches!(found, Ok(_) | Err(SelectorError::Ambiguous { .. }))
    };
    match selector.contains(' ') && selector.split(',').all(names_something) {
        true => vec![selector],
        false => selector.split_whitespace().collect(),
    }
}

/// `from` with all that lies downstream (or upstream) of it.
///
/// From an action that follows the data, into any step. From a step or an area it follows the order of the run.
pub fn extend(graph: &Graph, from: &[Ix], downstream: bool) -> HashSet<Ix> {
    let (actions, outer): (Vec<Ix>, Vec<Ix>) = from.iter().partition(|&&ix| graph.id(ix).level() == Level::Action);
    let next = |ix: Ix| if downstream { &graph[ix].dependents } else { &graph[ix].needs };
    let beyond = outer.iter().flat_map(|&ix| graph.lineage(ix)).flat_map(|ix| next(ix).iter().copied());
    let mut all = Graph::reach(beyond, |ix| next(ix).iter().copied());
    all.extend(outer);
    if !actions.is_empty() {
        let mut by_name: HashMap<&str, Vec<Ix>> = HashMap::new();
        for ix in graph.walk().into_iter().filter(|&ix| graph.id(ix).level() == Level::Action) {
            match downstream {
                true => graph[ix].spec.inputs.iter().for_each(|input| by_name.entry(input).or_default().push(ix)),
                false => by_name.entry(graph.id(ix).name()).or_default().push(ix),
            }
        }
        all.extend(Graph::reach(actions, |ix| {
            let links = match downstream {
                true => vec![graph.id(ix).name()],
                false => graph[ix].spec.inputs.iter().map(String::as_str).collect(),
            };
            let linked = links.into_iter().filter_map(|name| by_name.get(name)).flatten();
            linked.chain(next(ix)).copied().collect::<Vec<_>>()
        }));
    }
    all
}

/// A set of nodes, held as the smallest units that the graph knows.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    units: HashSet<Ix>,
}

impl Selection {
    /// These nodes, with all inside them. An `on_failure` step is in only when named itself.
    pub fn of(graph: &Graph, nodes: impl IntoIterator<Item = Ix>) -> Self {
        let inside = |root: Ix| {
            let wanted = move |&ix: &Ix| ix == root || !graph[ix].spec.handler;
            graph.subtree(root).into_iter().filter(wanted).filter(|&ix| graph[ix].children.is_empty())
        };
        Self { units: nodes.into_iter().flat_map(inside).collect() }
    }

    pub fn everything(graph: &Graph) -> Self {
        Self::of(graph, graph.children(None).iter().copied())
    }

    /// The union of the selectors, each of which must match something.
    pub fn resolve(graph: &Graph, selectors: &[String]) -> Result<Self, SelectorError> {
        let mut union = Self::default();
        for selector in selectors {
            let words = words(graph, selector);
            if words.is_empty() {
                return Err(SelectorError::Malformed(selector.clone()));
            }
            for word in words {
                union.units.extend(Self::resolve_word(graph, word)?.units);
            }
        }
        Ok(union)
    }

    fn resolve_word(graph: &Graph, word: &str) -> Result<Self, SelectorError> {
        let mut common: Option<Self> = None;
        for text in word.split(',') {
            let term = Term::parse(text).map_err(|_| SelectorError::Malformed(word.to_owned()))?;
            let matched = matches(graph, &term)?;
            let mut nodes: HashSet<Ix> = matched.iter().copied().collect();
            for (wanted, downstream) in [(term.upstream, false), (term.downstream, true)] {
                if wanted {
                    nodes.extend(extend(graph, &matched, downstream));
                }
            }
            let mut selection = Self::of(graph, nodes);
            if let Some(common) = &common {
                selection.intersect(common);
            }
            common = Some(selection);
        }
        common.filter(|common| !common.is_empty()).ok_or_else(|| no_match(word, [""; 0]))
    }

    pub fn intersect(&mut self, other: &Self) {
        self.units.retain(|unit| other.units.contains(unit));
    }

    pub fn subtract(&mut self, other: &Self) {
        self.units.retain(|unit| !other.units.contains(unit));
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    /// The fewest ids that stand for the set, in the graph's order. External areas are left out.
    pub fn ids(&self, graph: &Graph) -> Vec<NodeId> {
        let mut ids = Vec::new();
        for &area in graph.children(None).iter().filter(|&&area| graph[area].spec.kind != NodeKind::External) {
            self.cover(graph, area, &mut ids);
        }
        ids
    }

    /// Adds the ids for the part of the set inside `ix`, and says whether that is all of it.
    fn cover(&self, graph: &Graph, ix: Ix, ids: &mut Vec<NodeId>) -> bool {
        let start = ids.len();
        let mut whole = !graph[ix].children.is_empty() || self.units.contains(&ix);
        for &child in &graph[ix].children {
            whole &= self.cover(graph, child, ids) || graph[child].spec.handler;
        }
        if whole {
            ids.truncate(start);
            ids.push(graph.id(ix).clone());
        }
        whole
    }
}

/// Whether the selectors can be resolved only once actions are compiled. `outline` has just areas and steps.
pub fn needs_actions(outline: &Graph, selectors: &[String]) -> bool {
    let words = selectors.iter().flat_map(|selector| words(outline, selector));
    words.flat_map(|word| word.split(',')).filter_map(|text| Term::parse(text).ok()).any(|term| {
        term.tag || term.is_wild() || matches!(find(outline, term.name), Err(SelectorError::NoMatch { .. }))
    })
}
