#!/usr/bin/env bash
# package.sh BINARIES NAME: runs the sample with the binaries, then packs them with their manuals as NAME.tar.gz.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
package="$scratch/$2"
dagdeck="$package/bin/dagdeck"

mkdir -p "$package/bin" "$package/completions"
cp "$1/dagdeck" "$1/dbt-auto-defer" "$package/bin"
cp "$repository/README.md" "$repository"/LICENSE* "$package"
cp -R "$repository/docs" "$package"
"$dagdeck" man -o "$package/man/man1"
"$dagdeck" schema >"$package/dagdeck.schema.json"
"$dagdeck" completions bash >"$package/completions/dagdeck.bash"
"$dagdeck" completions fish >"$package/completions/dagdeck.fish"
"$dagdeck" completions zsh >"$package/completions/_dagdeck"

"$dagdeck" init --sample "$scratch/sample"
"$dagdeck" -C "$scratch/sample" run --no-tui

tar -czf "$2.tar.gz" -C "$scratch" "$2"
