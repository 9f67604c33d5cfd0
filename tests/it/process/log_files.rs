//! Where logs are kept, and how their bytes become text.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;

use dagdeck::journal::logs::{self, Lines, Log, plain};
use dagdeck::journal::{Secrets, StateDir};
use dagdeck::model::{NodeId, RunId};

use crate::sandbox::Sandbox;

#[test]
fn a_nodes_name_cannot_reach_outside_the_state_folder() {
    let state = StateDir::at("/state".into());
    let long = "é".repeat(3000);
    let names = ["a/b", "a.b", "A/B", "a_b", "a/b/../../../../etc/passwd", "/etc/passwd", "..", "", "a\0b", &long];
    let paths = names.map(|name| logs::path(&state, RunId(3), &NodeId::new(name), 1));
    for path in &paths {
        assert_eq!(path.parent().unwrap(), logs::run_dir(&state, RunId(3)));
        assert!(path.file_name().unwrap().len() < 255);
    }
    let distinct: HashSet<String> = paths.iter().map(|path| path.to_str().unwrap().to_lowercase()).collect();
    assert_eq!(distinct.len(), names.len());
}

#[test]
fn an_action_that_is_named_like_a_path_logs_inside_the_state_folder() {
    let sandbox = Sandbox::with_config("areas: {shop: {steps: [{id: build, dataform: {}}]}}");
    sandbox.write("workflow_settings.yaml", "defaultProject: acme\ndefaultDataset: shop\n");
    sandbox.write("definitions/out.js", r#"operate("x/y", "SELECT 1").schema("/escaped");"#);
    let output = sandbox.run(&["run", "--json"]);
    assert!(output.nodes("running").iter().any(|node| node.contains("/escaped")), "{output:?}");
    let files =
        walkdir::WalkDir::new(sandbox.root().parent().unwrap()).into_iter().map(|entry| entry.unwrap().into_path());
    let logs: Vec<_> = files.filter(|file| file.to_str().unwrap().contains("escaped")).collect();
    assert!(
        !logs.is_empty() && logs.iter().all(|log| log.parent().unwrap() == sandbox.path(".dagdeck/logs/1")),
        "{logs:?}"
    );
}

#[test]
fn a_log_is_private_and_exists_only_once_written() {
    let sandbox = Sandbox::empty();
    let path = sandbox.path("logs/1/a.log");
    let log = Log::new(path.clone(), Secrets::default(), None);
    log.write(b"");
    assert!(!path.exists());
    log.write(b"no end");
    log.line("a note");
    log.close().unwrap();
    assert_eq!(sandbox.read(&path), "no end\na note\n");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_log_that_cannot_be_written_says_so_when_closed() {
    let sandbox = Sandbox::empty();
    sandbox.write("file", "");
    let log = Log::new(sandbox.path("file/a.log"), Secrets::default(), None);
    log.line("lost");
    assert!(log.close().unwrap_err().to_string().contains("file/a.log"));
}

#[test]
fn plain_text_cannot_steer_a_terminal() {
    for (bytes, text) in [
        (&b"a\tb \xc3\xa9"[..], "a\tb é"),
        (b"\x1b[1;31mred\x1b[0m\x1b[2J", "red"),
        (b"\x1b]52;c;aGk=\x07copied\x1b]0;title\x1b\\", "copied"),
        (b"\x1b]0;no end\nnext", "\nnext"),
        (b"10%\r50%\r100%\r", "100%"),
        (b"a\r\nb\r\n", "a\nb\n"),
        (b"ab\x08c\x07", "ac"),
        (b"\0\xff\xc2\x9b2J\xe2\x80\xae", "\u{fffd}\u{fffd}\u{fffd}2J\u{fffd}"),
    ] {
        assert_eq!(plain(bytes), text);
    }
    let every_pair: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    assert!(plain(&every_pair).chars().all(|character| !character.is_control() || "\t\n".contains(character)));
}

#[test]
fn a_long_line_comes_in_pieces_that_split_no_character() {
    let long = "€".repeat(100_000);
    let stream = format!("first\n\n{long}\nlast");
    for size in [7, 4096, stream.len()] {
        let (mut lines, mut found) = (Lines::default(), Vec::new());
        let mut keep = |line: &[u8]| found.push(String::from_utf8(line.to_vec()).unwrap());
        stream.as_bytes().chunks(size).for_each(|chunk| lines.push(chunk, &mut keep));
        lines.finish(&mut keep);
        let [first, empty, pieces @ .., last] = &found[..] else { panic!() };
        assert_eq!([first, empty, &pieces.concat(), last], ["first", "", &long, "last"]);
        assert!(pieces.iter().all(|piece| piece.len() <= 65_536));
    }
}

#[test]
fn the_tail_is_short_and_plain() {
    let sandbox = Sandbox::empty();
    sandbox.write("log", format!("old\n{}\n\x1b[31mfailed\x1b[0m\n\n", "x".repeat(1_000_000)));
    assert_eq!(logs::tail(&sandbox.path("log"), 2), [format!("{}…", "x".repeat(400)), "failed".to_owned()]);
    assert!(logs::tail(&sandbox.path("absent"), 2).is_empty());
}
