# shellcheck shell=bash
# Installs what exported files and workflows are checked with: the published schemas of builds (check-jsonschema) and of
# triggers (Google's API client), an evaluator for the triggers' filters, and actionlint.

schemas="$TOOLS/cloud-build-schemas-1"
if [ ! -e "$schemas/installed" ]; then
  python3 -m venv "$schemas"
  "$schemas/bin/pip" install -q check-jsonschema==0.39.0 cel-python==0.5.0
  "$schemas/bin/pip" install -q --no-deps google-api-python-client==2.202.0
  find "$schemas/lib" -name cloudbuild.v1.json -exec cp {} "$schemas" \;
  touch "$schemas/installed"
fi

actionlint="$TOOLS/actionlint-1.7.12"
if [ ! -x "$actionlint/bin/actionlint" ]; then
  micromamba create -q -y -p "$actionlint" -c conda-forge actionlint=1.7.12 shellcheck
fi

export CLOUD_BUILD_SCHEMAS="$schemas" PATH="$PATH:$actionlint/bin"
