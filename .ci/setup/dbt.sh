# shellcheck shell=bash
# Installs dbt-core with dbt-duckdb, and pre-commit. Tests put DBT_BIN on the PATH of what they start.

dbt="$TOOLS/dbt-1.12.6"
if [ ! -e "$dbt/installed" ]; then
  python3 -m venv "$dbt"
  "$dbt/bin/pip" install -q uv
  # This optional dependency of dbt-core downloads a binary while it builds.
  echo 'dbt-core-experimental-parser ; sys_platform == "never"' >"$dbt/overrides.txt"
  "$dbt/bin/uv" pip install -q --compile-bytecode --python "$dbt/bin/python" --override "$dbt/overrides.txt" \
    dbt-core==1.12.6 dbt-duckdb==1.12.0 pre-commit==4.7.0
  touch "$dbt/installed"
fi

export DBT_BIN="$dbt/bin"
