# Keeps the terminal's own background and text. Every colour is a mid-tone that reads on dark and on light.
# The other themes start from this one, so it names everything that a theme can set.
colors:
  background: reset
  text: reset
  muted: 244
  faint: 243
  accent: 33
  selection: reset
  upstream: 134
  downstream: 31
  protected: 196
  highlight: 136
  keyword: 134
  string: 29
  number: 166
  pending: 244
  held: 134
  waiting: 136
  running: 33
  succeeded: 35
  failed: 167
  skipped: 244
  deferred: 31
  cancelled: 166
glyphs:
  idle: "·"
  pending: "○"
  held: "‖"
  waiting: "◔"
  running: "◐◓◑◒"
  succeeded: "✓"
  failed: "✗"
  skipped: "↷"
  deferred: "◇"
  cancelled: "⊘"
  built-here: "▪"
  borrowed: "↓"
  modified: "±"
replace: {}
