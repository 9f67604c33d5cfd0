# shellcheck shell=bash
# Lints every shell script in the repository.

git grep -z -l -E '^(#!.*[ /](ba)?sh$|# shellcheck shell=)' -- ':!*.rs' ':!*.md' ':!tests/fixtures' | xargs -0 shellcheck
