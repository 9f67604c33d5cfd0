//! Input past a stated limit is refused at once, and input below it loads.

use std::fmt::Write;

use super::{project, refusal};

#[test]
fn a_file_past_the_size_limit_is_refused() {
    assert!(refusal(&"#".repeat((16 << 20) + 1)).contains("limit of 16 MiB"));
}

#[test]
fn aliases_cannot_multiply_a_small_file() {
    for (first, open, close) in [("[x]", "[", "]"), ("{k: v}", "{<<: [", "]}")] {
        let mut yaml = format!("x-0: &a0 {first}\n");
        for level in 1..12 {
            writeln!(yaml, "x-{level}: &a{level} {open}{}{close}", vec![format!("*a{}", level - 1); 9].join(", "))
                .unwrap();
        }
        assert!(refusal(&yaml).contains("with its aliases expanded"));
    }
    let long = format!("x-a: &a {}\nx-b: [{}]", "x".repeat(100_000), "*a, ".repeat(1000));
    assert!(refusal(&long).contains("with its aliases expanded"));
    assert!(refusal("x-a: &a [*a]").contains("inside its own anchor"));
}

#[test]
fn deep_nesting_is_refused() {
    let chained: String = (1..100).map(|level| format!("x-{level}: &a{level} [*a{}]\n", level - 1)).collect();
    for yaml in ["[".repeat(100_000), "- ".repeat(100_000), "{a: ".repeat(100_000), format!("x-0: &a0 x\n{chained}")] {
        assert!(refusal(&yaml).contains("limit of 64 levels"));
    }
}

#[test]
fn too_many_nodes_are_refused() {
    let areas: String = (0..101).map(|index| format!("  a{index}: {{steps: *steps}}\n")).collect();
    let yaml = format!("x-steps: &steps [{}]\nareas:\n{areas}", "{run: x}, ".repeat(1000));
    assert!(refusal(&yaml).contains("101101 areas and steps are past the limit of 100000"));
}

#[test]
fn a_chain_of_twenty_thousand_nodes_loads() {
    let mut yaml = "areas:\n".to_owned();
    for index in (1..10_000).rev() {
        writeln!(yaml, "  a{index}: {{after: a{}, steps: {{run: x}}}}", index - 1).unwrap();
    }
    let project = project(&(yaml + "  a0: {schedule: '@daily', steps: {run: x}}"));
    assert_eq!(project.outline().len(), 20_000);
    assert_eq!(project.schedule_of("a9999").unwrap().text, "@daily");
}

#[test]
fn faults_past_the_hundredth_are_only_counted() {
    let areas: String = (0..2000).map(|index| format!("  a{index}: {{after: b, external: true}}\n")).collect();
    let error = refusal(&format!("areas:\n{areas}"));
    assert!(error.starts_with("2000 problems") && error.ends_with("and 1900 more"), "{error}");
}
