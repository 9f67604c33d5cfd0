# shellcheck shell=bash
# Installs the official Dataform CLI, which the compiler is compared with, and the checkers of dagdeck's JavaScript.

dataform="$TOOLS/dataform-3.0.52"
if [ ! -x "$dataform/node_modules/.bin/dataform" ]; then
  npm install --silent --ignore-scripts --prefix "$dataform" @dataform/cli@3.0.52 @dataform/core@3.0.52
fi

checkers="$TOOLS/javascript-checkers"
if [ ! -x "$checkers/node_modules/.bin/tsc" ]; then
  npm install --silent --ignore-scripts --prefix "$checkers" typescript@5.9.3 @biomejs/biome@2.3.8
fi

export DATAFORM_PACKAGES="$dataform/node_modules" PATH="$PATH:$checkers/node_modules/.bin"
