# Okabe and Ito's palette: good and bad are blue and orange, never green and red.
extends: dark
colors:
  accent: "#56b4e9"
  upstream: "#cc79a7"
  downstream: "#56b4e9"
  protected: "#e69f00"
  highlight: "#f0e442"
  keyword: "#56b4e9"
  string: "#e69f00"
  number: "#cc79a7"
  held: "#cc79a7"
  waiting: "#f0e442"
  running: "#ffffff"
  succeeded: "#56b4e9"
  failed: "#e69f00"
  deferred: "#009e73"
  cancelled: "#d55e00"
