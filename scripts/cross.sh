# shellcheck shell=bash
# Shared by the scripts that make libraries for another system. Both functions work in the current folder.

# fetch_from_debian ARCHITECTURE "SOURCE..." [PACKAGE...]
# apt gets lists of its own, so that the host gains neither an architecture nor source lists.
fetch_from_debian() {
  local sources apt=(apt-get -o "Dir::State::Lists=$PWD/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD"
    -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/nonexistent
    -o "APT::Architecture=$1" -o "APT::Architectures::=$1" -o APT::Sandbox::User=root)
  read -ra sources <<<"$2"
  # shellcheck disable=SC2016  # apt fills these in
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Component: main' |
    grep -E ' bookworm(-security|-updates)? ' | sort -u | sed 's/.*/deb &\ndeb-src &/' >sources.list ||
    die "builds for another system are made on Debian 12"
  mkdir -p lists/partial
  quietly "${apt[@]}" update
  (($# == 2)) || quietly "${apt[@]}" download "${@:3}"
  quietly "${apt[@]}" source "${sources[@]}"
}

# build_curl PREFIX CMAKE_TOOLCHAIN_FILE [CMAKE OPTION...]
build_curl() {
  quietly cmake -S curl-*/ -B build -G Ninja "-DCMAKE_TOOLCHAIN_FILE=$2" "-DCMAKE_PREFIX_PATH=$1" \
    -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON -DCMAKE_BUILD_TYPE=Release "-DCMAKE_C_FLAGS_RELEASE=-O2 -DNDEBUG" \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DHTTP_ONLY=ON -DUSE_LIBIDN2=OFF \
    -DCURL_USE_LIBSSH2=OFF -DCURL_USE_LIBPSL=OFF -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none "${@:3}"
  quietly cmake --build build
  cp build/lib/libcurl.a "$1/lib"
  cp -r curl-*/include/curl "$1/include"
}
