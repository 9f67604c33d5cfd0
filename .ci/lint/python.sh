# shellcheck shell=bash
# Lints and type-checks the Python scripts.

linters="$TOOLS/python-linters"
[ -x "$linters/bin/pip" ] || python3 -m venv "$linters"
"$linters/bin/pip" install -q ruff==0.17.8 mypy==2.5.0 -r scripts/requirements.txt
"$linters/bin/ruff" check --no-cache --line-length 120 scripts
"$linters/bin/ruff" format --no-cache --line-length 120 --check scripts
"$linters/bin/mypy" --strict --cache-dir /dev/null scripts
