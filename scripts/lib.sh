# shellcheck shell=bash
# Shared by the scripts that run other people's programs. Source it; do not run it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools

fail() {
  echo "error: $*" >&2
  exit 1
}

# need PROGRAM DEBIAN_PACKAGE: installs a missing program if we may, else says how.
need() {
  command -v "$1" >/dev/null && return
  if [[ $(id -u) != 0 ]] || ! command -v apt-get >/dev/null; then
    fail "$1 is missing; install it (on Debian: sudo apt-get install $2)"
  fi
  apt-get update -qq >&2 && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$2" >&2
}

# install_pinned NAME PACKAGE@VERSION...: installs npm packages into .tools/NAME, once per set of
# pins. Install scripts stay off: native programs come ready-made in platform packages.
install_pinned() {
  local folder=$tools/$1
  shift
  [[ -f $folder/pins && $(<"$folder/pins") == "$*" ]] && return
  need npm npm
  echo "Installing $* into $folder" >&2
  rm -rf "$folder"
  mkdir -p "$folder"
  npm install --prefix "$folder" --save-exact --ignore-scripts --no-audit --no-fund \
    --loglevel=error "$@" >&2 || fail "npm could not install $*"
  echo "$*" >"$folder/pins"
}

# install_python: installs the official OTLP packages and a linter into .tools/python.
install_python() {
  local folder=$tools/python
  local pins=(opentelemetry-proto==1.46.2 grpcio==1.86.1 protobuf==7.37.1 ruff==0.17.8)
  [[ -f $folder/pins && $(<"$folder/pins") == "${pins[*]}" ]] && return
  need python3 python3-venv
  echo "Installing ${pins[*]} into $folder" >&2
  python3 -m venv --clear "$folder" >&2 || fail "venv is missing (on Debian: python3-venv)"
  "$folder/bin/pip" install --quiet --only-binary :all: "${pins[@]}" >&2 ||
    fail "pip could not install ${pins[*]}"
  echo "${pins[*]}" >"$folder/pins"
}

# loopback_only COMMAND...: runs a command in a network namespace that holds only loopback.
loopback_only() {
  local PATH=$PATH:/usr/sbin:/sbin flags=(--net)
  need unshare util-linux
  need ip iproute2
  [[ $(id -u) == 0 ]] || flags+=(--map-root-user)
  unshare "${flags[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
}

# install_upstream: installs upstream's npm release, and sets upstream_node and upstream_script.
# shellcheck disable=SC2034
install_upstream() {
  install_pinned upstream @bradygaster/squad-cli@0.10.0 @bradygaster/squad-sdk@0.13.1
  upstream_script=$tools/upstream/node_modules/@bradygaster/squad-cli/dist/cli-entry.js
  upstream_node=$(node -p 'parseInt(process.versions.node) >= 24 ? process.execPath : ""')
  [[ -n $upstream_node ]] && return
  upstream_node=$tools/node/bin/node
  [[ -x $upstream_node ]] && return
  command -v micromamba >/dev/null || fail "upstream needs Node 24; put it, or micromamba, on PATH"
  micromamba create -qy -p "$tools/node" -c conda-forge nodejs=24 >&2
}
