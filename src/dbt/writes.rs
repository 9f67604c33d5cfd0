//! The tables that a node's own text changes by way of `ref`. Deferring one of those would write to production.

use std::sync::LazyLock;

use regex::Regex;

use super::Node;

static WRITE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let statements = [
        r"delete(?:\s+from)?|update|merge(?:\s+into)?|copy\s+into|truncate(?:\s+table)?",
        r"insert(?:\s+or\s+\w+)?(?:\s+overwrite)?(?:\s+into|\s+table)?",
        r"(?:drop|alter|create(?:\s+or\s+replace)?)(?:\s+materialized)?\s+(?:table|view)(?:\s+if(?:\s+not)?\s+exists)?",
    ];
    Regex::new(&format!(r"(?i-u:\b(?:{}))\s+\{{\{{-?\s*ref\s*\(([^)]*)\)", statements.join("|"))).ok()
});

/// The names given to such a `ref`, in the node's code or its hooks. What a macro does cannot be seen.
pub fn written_names(node: &Node) -> impl Iterator<Item = &str> {
    let hooks = ["pre-hook", "post-hook"].into_iter().filter_map(|key| node.config[key].as_array()).flatten();
    let texts = hooks.filter_map(|hook| hook["sql"].as_str()).chain(node.raw_code.as_deref());
    let calls = texts.flat_map(|text| WRITE.iter().flat_map(|write| write.captures_iter(text)));
    calls.filter_map(|call| call.get(1)).flat_map(|arguments| arguments.as_str().split(['\'', '"']).skip(1).step_by(2))
}
