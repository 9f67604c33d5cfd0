# shellcheck shell=bash
# Lints, format-checks and type-checks the JavaScript that the Dataform compiler runs.

(cd src/dataform/compiler/js && biome check --error-on-warnings && tsc)
