# shellcheck shell=bash
# Installs strace, which injects faults into system calls.

strace="$TOOLS/strace-7.2"
if [ ! -x "$strace/bin/strace" ]; then
  micromamba create -q -y -p "$strace" -c conda-forge strace=7.2
fi

export STRACE="$strace/bin/strace"
