# shellcheck shell=bash
# Installs the Pub/Sub emulator. Each test starts its own on free loopback ports.

if [ ! -x "$TOOLS/py314/bin/python" ]; then
  micromamba create -q -y -p "$TOOLS/py314" -c conda-forge python=3.14 pip
fi

cloudbox="$TOOLS/cloudbox-0.2.3"
if [ ! -x "$cloudbox/bin/cloudbox" ]; then
  "$TOOLS/py314/bin/python" -m venv "$cloudbox"
  "$cloudbox/bin/pip" install -q cloudbox==0.2.3
fi

export CLOUDBOX="$cloudbox"
