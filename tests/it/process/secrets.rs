//! Secrets never reach a log.

use dagdeck::journal::Secrets;
use dagdeck::journal::logs::Log;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sandbox::{Output, Sandbox};

fn logged<'a>(secrets: &Secrets, chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
    let sandbox = Sandbox::empty();
    let log = Log::new(sandbox.path("log"), secrets.clone(), None);
    chunks.into_iter().for_each(|chunk| log.write(chunk));
    log.close().unwrap();
    sandbox.read("log")
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn masking_does_not_depend_on_where_the_stream_is_cut(
        values in prop::collection::vec("[ab]{1,5}", 1..4),
        chunks in prop::collection::vec("[abc]{0,6}", 0..12),
    ) {
        let secrets = Secrets::new(&values);
        let masked = logged(&secrets, chunks.iter().map(String::as_bytes));
        prop_assert_eq!(&masked, &secrets.mask(&chunks.concat()).into_owned());
        prop_assert!(values.iter().all(|value| !masked.contains(value)));
        prop_assert_eq!(masked.matches('c').count(), chunks.concat().matches('c').count());
    }
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    assert_eq!(Secrets::new(["abcd", "cdef", "bc"]).mask("<abcdef> <abcdabcd>"), "<***> <******>");
}

#[test]
fn a_value_of_several_lines_is_masked_whole_by_line_and_as_json() {
    let secrets = Secrets::new(["{\nfirst line\nsecond \"line\"\n}\n"]);
    assert_eq!(logged(&secrets, b"<{\nfirst line\nsecond \"line\"\n}>".chunks(1)), "<***>");
    assert_eq!(secrets.mask("{\r\n  first line\r\n  second \"line\"\r\n}"), "{\r\n  ***\r\n  ***\r\n}");
    assert_eq!(secrets.mask(r#""{\nfirst line\nsecond \"line\"\n}""#), r#""***""#);
}

#[test]
fn an_empty_value_masks_nothing() {
    assert!(Secrets::new(["", " \n"]).is_empty());
}

#[test]
fn only_what_may_begin_a_secret_is_held_back_from_a_live_log() {
    let sandbox = Sandbox::empty();
    let log = Log::new(sandbox.path("log"), Secrets::new(["hunter2"]), None);
    log.write(b"waiting for the hunt");
    assert_eq!(sandbox.read("log"), "waiting for the ");
    log.write(b"\n");
    assert_eq!(sandbox.read("log"), "waiting for the hunt\n");
}

#[test]
fn secrets_and_credentials_reach_neither_the_output_nor_the_state_folder() {
    let sandbox = Sandbox::with_config(
        r#"
secrets: [API_TOKEN]
vars: {note: none}
environments:
  dev: {}
  prod: {bigquery: {project: acme-prod, credentials: key.json}, protected: true}
areas:
  account:
    announce: {note: "${note}"}
    steps:
      - {id: tell, publish: {message: "sent ${note}", attributes: {note: "${note}"}}}
      - {id: absent, run: ["${note}"], allow_failure: true}
  customer:
    after: account
    on_failure: {run: 'echo $reason $note'}
    steps:
      - id: leak
        run: printf "${API_TOKEN:0:4}"; sleep 0.05; echo "${API_TOKEN:4}"; cat key.json; exit 1
"#,
    );
    sandbox.write(
        "key.json",
        r#"{"project_id": "acme-prod", "private_key": "-----BEGIN-----\nMIIEvQIB\n-----END-----\n"}"#,
    );
    let output =
        Output::of(sandbox.command(&["run", "--json", "--var", "note=tok-93ab41"]).env("API_TOKEN", "tok-93ab41"))
            .exits(1);
    assert_eq!(output.events("log").iter().find(|event| event["node"] == "customer/leak").unwrap()["line"], "***");
    assert_eq!(output.events("message")[1]["attributes"]["note"], "***");
    assert!(output.stdout.contains("acme-prod"));
    let files = walkdir::WalkDir::new(sandbox.path(".dagdeck"))
        .into_iter()
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
    for text in files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).chain([output.stdout, output.stderr]) {
        assert!(!text.contains("tok-93ab41") && !text.contains("MIIEvQIB"));
    }
}
