//! The user's own keys and themes.

use dagdeck::tui::Settings;
use dagdeck::tui::action::ACTIONS;
use dagdeck::tui::theme::{Depth, Ink, Theme};
use ratatui::style::Color;

use super::terminal::Terminal;
use super::{chain, ran};
use crate::sandbox::{Sandbox, repository};

const CONFIG: &str = "../config/dagdeck/config.yaml";

fn manual() -> String {
    std::fs::read_to_string(repository("docs/tui.md")).unwrap()
}

/// The manual's YAML block that starts with this comment.
fn example(comment: &str) -> String {
    let manual = manual();
    let block = manual.split("```yaml\n").find(|block| block.starts_with(comment)).unwrap();
    block.split("```").next().unwrap().to_owned()
}

fn load(config: impl AsRef<[u8]>) -> Settings {
    let sandbox = Sandbox::empty();
    sandbox.write("config.yaml", config);
    Settings::load(Some(&sandbox.root()), None, Depth::True)
}

#[test]
fn the_manuals_settings_and_theme_work() {
    let sandbox = chain();
    sandbox.write(CONFIG, example("# config.yaml"));
    sandbox.write("../config/dagdeck/themes/mine.yaml", example("# themes/mine.yaml"));
    let mut tui = Terminal::of(sandbox.command(&[]).env("COLORTERM", "truecolor"));
    tui.sees("F5 trigger").keys("tl").shows("customer", "idle").keys("\x1b[15~").run_is(1, "succeeded");
    assert_eq!(ran(&sandbox), "customer");
    assert_eq!(tui.cell("● customer").fgcolor(), vt100::Color::Rgb(0x00, 0xd7, 0x87));
}

#[test]
fn the_manual_lists_every_action_with_its_keys() {
    let (manual, settings) = (manual(), load(""));
    for about in ACTIONS {
        let keys: Vec<String> = settings.keymap.keys(about.action).map(|key| format!("`{key}`")).collect();
        assert_eq!(keys.len(), about.keys.len(), "{}", about.name);
        assert!(settings.keymap.keys(about.action).all(|key| settings.keymap.action(key) == Some(about.action)));
        let row = format!("| {} | `{}` |", keys.join(" "), about.name);
        assert!(manual.contains(&row), "docs/tui.md lacks {row}");
    }
}

#[test]
fn a_fault_in_the_settings_names_its_place_and_cause() {
    let faults = [
        ("keys:\n  triger: g\n", ["config.yaml", "did you mean `trigger`?", "line 2"]),
        ("keys:\n  quit: ctrl+q\n", ["config.yaml", "`ctrl+q` is not a key", "line 2"]),
        ("keys: {quit: a, help: a}\n", ["config.yaml", "both `quit` and `help`", "`a`"]),
        ("mouse: true\nthem: dark\n", ["config.yaml", "unknown field `them`", "line 2"]),
        ("theme: drak\n", ["no theme `drak`", "dark", "colorblind"]),
    ];
    for (config, parts) in faults {
        let errors = load(config).errors.join("\n");
        assert!(parts.iter().all(|part| errors.contains(part)), "{errors}");
    }
    assert!(load("#".repeat(100_000)).errors[0].contains("limit of 64 KiB"));
}

#[test]
fn settings_with_a_byte_order_mark_and_crlf_read_the_same() {
    let settings = load("\u{feff}theme: light\r\nmouse: false\r\n");
    assert_eq!((settings.errors.len(), settings.theme.name.as_str(), settings.mouse), (0, "light", false));
}

#[test]
fn broken_settings_are_shown_and_the_defaults_stand_in() {
    let sandbox = chain();
    sandbox.write(CONFIG, "keys: [\n");
    Terminal::open(&sandbox, &[]).sees("your settings").sees("config.yaml").keys("q").exits(0);
}

#[test]
fn a_theme_that_extends_itself_through_another_is_an_error() {
    let sandbox = Sandbox::empty();
    sandbox.write("a.yaml", "extends: b").write("b.yaml", "extends: a");
    assert!(Theme::load("a", Some(&sandbox.root())).unwrap_err().contains("`a`"));
}

#[test]
fn no_color_is_honoured_even_for_logs() {
    let sandbox = super::script(r"printf '\e[31;42mscarlet\n'");
    let mut tui = Terminal::of(sandbox.command(&["run"]).env("NO_COLOR", "1").env("DAGDECK_THEME", "dark"));
    tui.run_is(1, "succeeded").sees("scarlet");
    let screen = tui.pty.display().parser.screen().clone();
    let mut cells = (0..40).flat_map(|row| (0..120).map(move |column| (row, column)));
    let colours = |(row, column)| screen.cell(row, column).map(|cell| (cell.fgcolor(), cell.bgcolor()));
    assert!(cells.all(|at| colours(at) == Some((vt100::Color::Default, vt100::Color::Default))));
}

#[test]
fn a_theme_is_chosen_by_key() {
    let sandbox = chain();
    let mut tui = Terminal::open(&sandbox, &[]);
    tui.keys("\x14").sees("colorblind").keys("ascii\r").until("only ASCII", |screen| screen.is_ascii());
}

/// WCAG's relative luminance.
fn luminance(color: Color) -> f64 {
    let rgb = match color {
        Color::Rgb(red, green, blue) => [red, green, blue],
        Color::Indexed(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Indexed(index @ 16..) => {
            [36, 6, 1].map(|place| (index - 16) / place % 6).map(|level| if level == 0 { 0 } else { 55 + 40 * level })
        }
        other => panic!("{other} depends on the terminal"),
    };
    let linear = rgb.map(|value| ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4));
    0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
}

#[test]
fn text_contrasts_with_its_background_and_the_default_theme_with_black_and_white() {
    use Ink::*;
    let inks = [Muted, Accent, Upstream, Downstream, Protected, Highlight, Keyword, String, Number];
    let states = [Pending, Held, Waiting, Running, Succeeded, Failed, Skipped, Deferred, Cancelled];
    for name in ["default", "dark", "light", "colorblind"] {
        let theme = Theme::load(name, None).unwrap();
        let (backgrounds, least) = match theme.color(Background) {
            Color::Reset => (vec![0.0, 1.0], 2.8),
            color => (vec![luminance(color)], 4.5),
        };
        for (ink, behind) in inks.iter().chain(&states).flat_map(|ink| backgrounds.iter().map(move |it| (ink, it))) {
            let ratio = (luminance(theme.color(*ink)) + 0.05) / (behind + 0.05);
            assert!(ratio.max(1.0 / ratio) >= least, "{ink:?} in {name}: {ratio}");
        }
    }
}
