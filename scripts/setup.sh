# shellcheck shell=bash
# Sourced by the other scripts: enters the checkout, installs its packages and puts the pinned Bun on the PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

missing() {
  echo "Install $1 first." >&2
  exit 1
}

# Finds the Bun in the folder MODULES that runs on this machine, and makes LINK point to it.
# Bun's install script does the same, but npm 12 blocks that script, and so does ignore-scripts in an .npmrc.
link_bun() {
  local bun
  for bun in "$PWD/$1"/{bun/bin/bun.exe,@oven/bun-*/bin/bun}; do
    "$bun" --version &>/dev/null && ln -sf "$bun" "$2" && return
  done
  echo "$1 holds no Bun that runs on this machine. Install Bun, or let npm install optional packages." >&2
  return 1
}

if [[ ! node_modules/.installed -nt bun.lock ]]; then
  if command -v bun >/dev/null; then
    bun install --frozen-lockfile >&2
  elif command -v npm >/dev/null; then
    bun_version=$(sed -n 's/^ *"bun": "\([0-9.]*\)".*/\1/p' package.json | head -n 1)
    npm install --loglevel error --ignore-scripts --include optional --no-audit --no-fund --no-save --no-package-lock \
      --prefix .tools/bun "bun@$bun_version" >&2
    link_bun .tools/bun/node_modules .tools/bun/bun
    .tools/bun/bun install --frozen-lockfile >&2
  else
    missing "Node (with npm) or Bun"
  fi
  link_bun node_modules node_modules/.bin/bun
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

# Installs Debian's PACKAGE, unless PROGRAM is on the PATH. Fails without apt or root.
from_apt() {
  command -v "$1" >/dev/null && return
  command -v apt-get >/dev/null && ((EUID == 0)) || return 1
  echo "Installing $2 with apt" >&2
  apt-get update -qq >&2 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >/dev/null
}

# Puts Terraform on the PATH from conda-forge, with the AWS provider in .tools/terraform/plugins. Fails without micromamba.
install_terraform() {
  install_conda terraform terraform terraform terraform-provider-aws=6.21.0 || return 1
  export PATH="$PWD/.tools/terraform/bin:$PATH"
}
