# shellcheck shell=bash
# Sourced by the other scripts: enters the checkout, installs its packages and puts the pinned Bun on the PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [[ ! node_modules/.installed -nt bun.lock ]]; then
  bun_version=$(sed -n 's/^ *"bun": "\([0-9.]*\)".*/\1/p' package.json | head -n 1)
  if command -v bun >/dev/null; then
    bun install --frozen-lockfile >&2
  elif command -v npm >/dev/null; then
    npm install --silent --no-save --no-package-lock --prefix .tools/bun "bun@$bun_version" >&2
    .tools/bun/node_modules/.bin/bun install --frozen-lockfile >&2
  else
    echo "Install Node (with npm) or Bun first." >&2
    exit 1
  fi
  touch node_modules/.installed
fi
export PATH="$PWD/node_modules/.bin:$PATH"

# Installs conda-forge's PACKAGEs in .tools/NAME, unless that has bin/PROGRAM. Fails without micromamba.
install_conda() {
  local prefix="$PWD/.tools/$1" program=$2
  shift 2
  [[ -x $prefix/bin/$program ]] && return
  command -v micromamba >/dev/null || return 1
  echo "Installing $* from conda-forge" >&2
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
}

# Puts PROGRAM on the PATH from conda-forge's PACKAGEs, unless it is there. Fails without micromamba.
from_conda() {
  command -v "$1" >/dev/null && return
  install_conda "$1" "$@" || return 1
  export PATH="$PATH:$PWD/.tools/$1/bin"
}
