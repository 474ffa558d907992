# shellcheck shell=bash
# Shared by the scripts beside it: installing what is missing, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/build/tools

die() {
  echo "error: $*" >&2
  exit 3
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) || {
    echo "$output" >&2
    die "$1 failed"
  }
}

# Installs Debian packages with apt where it may, and else names them.
need_packages() {
  command -v dpkg-query >/dev/null || return 0  # elsewhere, CMake names what it cannot find
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    sudo -n true 2>/dev/null || die "packages are missing; run: sudo apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  quietly "${as_root[@]}" apt-get update
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

need_build_packages() {
  need_packages g++ cmake ninja-build ccache libcli11-dev nlohmann-json3-dev libcurl4-openssl-dev libfmt-dev \
    libspdlog-dev libssl-dev libtomlplusplus-dev libutfcpp-dev libyaml-dev zlib1g-dev
}

# A virtual environment with the Python tools of tests/requirements.txt.
need_python_tools() {
  cmp -s "$root/tests/requirements.txt" "$tools/requirements.txt" && return 0
  need_packages python3-venv python3-dev
  echo "Installing the Python test tools" >&2
  quietly "$(PATH=/usr/bin:$PATH command -v python3)" -m venv --clear "$tools"
  quietly "$tools/bin/pip" install -r "$root/tests/requirements.txt"
  cp "$root/tests/requirements.txt" "$tools/"
}

# build FOLDER TARGET [CMAKE OPTION...]
build() {
  local folder=$root/$1 target=$2 setup=()
  shift 2
  export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1  # so that another checkout shares the cache
  if [[ ! -f $folder/CMakeCache.txt ]]; then
    command -v cmake >/dev/null || die "cmake is missing"
    command -v ninja >/dev/null && setup+=(-G Ninja)
    command -v ccache >/dev/null && setup+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  [[ -f $folder/CMakeCache.txt ]] || echo "Building in ${folder#"$root"/}/; the first time takes a few minutes" >&2
  if [[ ! -x $folder/fa-doctor ]] || (($# > 0)); then quietly cmake -S "$root" -B "$folder" "${setup[@]}" "$@"; fi
  quietly cmake --build "$folder" --target "$target" --parallel "$(nproc)"
}

# build-windows/fa-doctor.exe and what runs it. It is optimised, since GNU ld takes minutes over an unoptimised one.
build_for_wine() {
  command -v micromamba >/dev/null || die "micromamba is missing; it installs conda-forge's Python for Windows"
  need_packages wine wine64 wine64-preloader  # without the last, a start fails if the heap falls on an address that Wine needs
  local libraries=${FA_DOCTOR_WINE:-/var/tmp/fa-doctor-wine}/libraries
  "$root/scripts/windows-libraries" "$libraries"
  build build-windows fa-doctor "-DCMAKE_PREFIX_PATH=$libraries" "-DFA_DOCTOR_WERROR=${CI:-OFF}" \
    "-DCMAKE_TOOLCHAIN_FILE=$root/cmake/self_contained/mingw.cmake"
}
