# shellcheck shell=bash
# Installs check-jsonschema, which carries Cloud Build's published schema, and actionlint.

validator="$TOOLS/check-jsonschema-0.39.0"
if [ ! -x "$validator/bin/check-jsonschema" ]; then
  python3 -m venv "$validator"
  "$validator/bin/pip" install -q check-jsonschema==0.39.0
fi

actionlint="$TOOLS/actionlint-1.7.12"
if [ ! -x "$actionlint/bin/actionlint" ]; then
  micromamba create -q -y -p "$actionlint" -c conda-forge actionlint=1.7.12 shellcheck
fi

export CHECK_JSONSCHEMA="$validator/bin/check-jsonschema" PATH="$PATH:$actionlint/bin"
