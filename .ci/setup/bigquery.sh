# shellcheck shell=bash
# Installs Python 3.14 and the BigQuery emulator. Each test starts its own emulator on a free loopback port.

if [ ! -x "$TOOLS/py314/bin/python" ]; then
  micromamba create -q -y -p "$TOOLS/py314" -c conda-forge python=3.14 pip
fi

emulator="$TOOLS/local-bigquery-0.4.0"
if [ ! -e "$emulator/installed" ]; then
  "$TOOLS/py314/bin/python" -m venv "$emulator"
  "$emulator/bin/pip" install -q local-bigquery==0.4.0
  "$emulator/bin/pip" install -q --no-deps duckdb==1.5.5 duckdb-extension-{ducklake,icu,spatial}==1.5.5
  # The emulator looks for DuckDB's extensions below its home folder, and would otherwise download them.
  platform=$("$emulator/bin/python" -c 'import duckdb; print(duckdb.sql("PRAGMA platform").fetchone()[0])')
  extensions="$emulator/home/.duckdb/extensions/v1.5.5/$platform"
  mkdir -p "$extensions"
  find "$emulator/lib" -name '*.duckdb_extension' -exec cp {} "$extensions" \;
  touch "$emulator/installed"
fi

export LOCAL_BIGQUERY="$emulator"
