# shellcheck shell=bash
# Lints the GitHub workflows and the script that they call.

actionlint .github/workflows/*.yml
shellcheck .github/package.sh
