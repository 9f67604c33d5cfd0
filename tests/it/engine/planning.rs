//! `plan`.

use super::chain;

#[test]
fn a_plan_shows_the_order_and_the_messages_and_changes_nothing() {
    let project = chain();
    let plan = project.run(&["plan", "customer+", "--session", "2027-01-04"]).exits(0);
    let expected = "\
plan in dev for session 2027-01-04T00:00:00+00:00
note: customer does not wait for account, which is not selected

customer
  customer/join  (run)

sales  (after customer)
  sales/report  (run)

announces SUCCESS on dataform-deployments  covers=sales environment=dev sessionTime=2027-01-04T00:00:00+00:00 subjectArea=CUSTOMER
announces SUCCESS on dataform-deployments  environment=dev sessionTime=2027-01-04T00:00:00+00:00 subjectArea=SALES
";
    assert_eq!(plan.stdout, expected);
    assert_eq!(std::fs::read_dir(project.root()).unwrap().count(), 1);
}

#[test]
fn a_plan_can_be_drawn() {
    let project = chain();
    let mermaid = project.run(&["plan", "account", "--format", "mermaid"]).exits(0).stdout;
    assert_eq!(
        mermaid,
        "flowchart LR\n  subgraph n0 [\"account\"]\n    n4[\"load\"]\n    n5[\"clean\"]\n    n4 --> n5\n  end\n"
    );
    project.run(&["plan", "--format", "dot"]).exits(0).says("n0 -> n1 [ltail=cluster_0, lhead=cluster_1];");
}

#[test]
fn deferring_needs_somewhere_to_defer_to() {
    chain().run(&["plan", "--defer-node", "account"]).exits(2).says("has no `defer_to`");
}
