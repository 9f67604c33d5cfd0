//! Reading logs: following, searching, copying and paging.

use vt100::Color;

use super::script;
use super::terminal::{ESC, Terminal};
use crate::sandbox::Sandbox;

/// After the script has ended, with the focus on its log.
#[track_caller]
fn after(text: &str) -> (Sandbox, Terminal) {
    let sandbox = script(text);
    let mut command = sandbox.command(&["run"]);
    let mut tui = Terminal::of(command.env("PAGER", "cat > paged"));
    tui.run_is(1, "succeeded").find("job/work").keys("1").sees("search");
    (sandbox, tui)
}

#[test]
fn a_log_is_live_and_following_can_be_paused() {
    let sandbox = script("seq -f 'early %g' 100; until [ -e go ]; do sleep 0.05; done; seq -f 'late %g' 100");
    let mut tui = Terminal::open(&sandbox, &["run"]);
    tui.sees("early 100").sees("following").keys("f").sees("paused");
    sandbox.write("go", "");
    tui.run_is(1, "succeeded").sees("early 100");
    assert!(!tui.text().contains("late 100"));
    tui.keys("f").sees("late 100").keys("1g").sees("early 1 ").keys("G").sees("late 100");
}

#[test]
fn colours_and_progress_lines_are_shown_as_a_terminal_would() {
    let (_sandbox, mut tui) = after(r"printf '\e[31mscarlet\e[0m plain\n10%%\r50%%\rall done\nwindows\r\nab\bc\n'");
    assert_eq!(tui.cell("scarlet").fgcolor(), Color::Idx(1));
    assert_eq!(tui.cell("plain").fgcolor(), Color::Default);
    tui.sees("│ all done ").sees("│ windows ").sees("│ ac ");
    assert!(!tui.text().contains("50%"));
}

#[test]
fn escape_sequences_in_a_log_cannot_touch_the_terminal() {
    let sequences = r"\e]0;title\a\e]52;c;aGk=\a\e[2J\e[H\e[?1049l\ec\eP+q\e\\ \xc2\x9b2J \xff";
    let (_sandbox, mut tui) = after(&format!(r"printf 'before {sequences} after\n\e]0;unended\nlast line\n'"));
    tui.sees("before").sees("after").sees("last line").run_is(1, "succeeded");
    let display = tui.pty.display();
    assert!(display.parser.screen().alternate_screen());
    assert!(display.parser.callbacks().title.is_empty() && display.parser.callbacks().clipboard.is_empty());
}

#[test]
fn search_goes_through_a_large_log_in_both_directions() {
    let (_sandbox, mut tui) =
        after(r"echo Needle one; seq 300000; printf 'nee\e[1mdle\e[0m two\n'; seq 300000; echo needle three; seq 99");
    tui.keys("/needle\r").sees("▌Needle one");
    assert!(tui.cell("Needle one").inverse());
    tui.keys("n").sees("▌needle two").keys("n").sees("▌needle three").keys("n").sees("▌Needle one");
    tui.keys("N").sees("▌needle three").keys("N").sees("▌needle two");
    tui.keys("/a.*b\r").sees("no match for a.*b").keys(ESC).no_longer_sees("a.*b");
}

#[test]
fn one_key_goes_to_the_first_error_and_not_to_a_tally() {
    let (_sandbox, mut tui) =
        after("echo PASS=3 ERROR=0; echo 0 failed; seq 500; echo 'Database Error in model x'; seq 500; echo error");
    tui.keys("E").sees("▌Database Error in model x");
}

#[test]
fn long_lines_wrap_or_scroll_sideways() {
    let (_sandbox, mut tui) = after("echo start $(printf 'x%.0s' $(seq 100)) finish");
    tui.sees("start").sees("finish").keys("w").no_longer_sees("finish").keys("llllllll").sees("finish");
}

#[test]
fn a_line_of_megabytes_can_be_searched_and_paged_whole() {
    let (sandbox, mut tui) = after("head -c 3000000 /dev/zero | tr '\\0' x; printf marker; seq -s '' 20000");
    tui.keys("/marker\r").sees("marker1").keys("O");
    let whole = format!("{}marker{}\n", "x".repeat(3_000_000), (1..=20_000).map(|n| n.to_string()).collect::<String>());
    crate::sandbox::eventually("the pager has it all", || sandbox.read("paged") == whole);
}

#[test]
fn a_progress_line_of_any_length_shows_its_last_state() {
    let (_sandbox, mut tui) = after(r"echo before; printf '\rstep %s of 20000' $(seq 20000); printf '\nafter\n'");
    assert_eq!(tui.sees("before").keys("y").copied(), "before\nstep 20000 of 20000\nafter\n");
}

#[test]
fn copying_gives_the_terminal_plain_text() {
    let (_sandbox, mut tui) = after(r"printf '\e[32mgrün\e[0m\n1%%\r100%%\n'");
    assert_eq!(tui.keys("y").copied(), "grün\n100%\n");
    assert_eq!(tui.sees("copied 2 lines").keys("3y").copied(), "bash work.sh");
}

#[test]
fn of_a_log_too_large_for_the_clipboard_the_part_in_sight_is_copied() {
    let (_sandbox, mut tui) = after("seq 500000");
    assert!(tui.keys("y").copied().ends_with("\n499999\n500000\n"));
    assert!(tui.sees("the most that a terminal takes").keys("gy").copied().starts_with("1\n2\n"));
}

#[test]
fn an_area_shows_and_pages_the_logs_of_its_steps() {
    let sandbox = Sandbox::with_config("areas:\n  a: {steps: [{id: one, run: echo uno}, {id: two, run: echo due}]}\n");
    sandbox.run(&["run"]).exits(0);
    let mut tui =
        Terminal::of(sandbox.command(&[]).env("PAGER", "cat > paged; echo in the pager; read key < /dev/tty"));
    tui.shows("a", "succeeded").sees("uno").sees("due").keys("O").sees("in the pager");
    assert_eq!(sandbox.read("paged"), "==> a/one <==\nuno\n==> a/two <==\ndue\n");
    tui.keys("\r").shows("a", "succeeded").keys("q").exits(0);
}
