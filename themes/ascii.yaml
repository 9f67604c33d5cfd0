# For terminals and fonts that have only ASCII and sixteen colours.
colors:
  muted: reset
  faint: reset
  accent: cyan
  upstream: magenta
  downstream: cyan
  protected: red
  highlight: yellow
  keyword: magenta
  string: green
  number: cyan
  pending: reset
  held: magenta
  waiting: yellow
  running: cyan
  succeeded: green
  failed: red
  skipped: reset
  deferred: cyan
  cancelled: red
glyphs:
  idle: "."
  pending: "o"
  held: "="
  waiting: "~"
  running: "*"
  succeeded: "+"
  failed: "X"
  skipped: "-"
  deferred: "^"
  cancelled: "/"
  built-here: "#"
  borrowed: "v"
  modified: "M"
replace:
  "─╌·": "-"
  "│▏▕": "|"
  "╭╮╰╯├┤┬┴┼": "+"
  "━": "="
  "┃┏┓┗┛█▇": "#"
  "▶▸›→▌": ">"
  "◀‹←": "<"
  "▲↑": "^"
  "▼▾↓": "v"
  "◆": "*"
  "…": "~"
  "░": ":"
