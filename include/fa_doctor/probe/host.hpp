#pragma once

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::probe {

/// `root` is the folder that holds proc, sys, etc and dev. Cores and memory are those that the cgroup allows.
Host probe_host(const fs::path& root = "/");

/// The C library, for a machine whose Python did not name a glibc.
void probe_c_library(Environment& environment);

/// The value of a line in one of the listings of /proc.
std::string_view field_of(std::string_view listing, std::string_view key);

}  // namespace fa_doctor::probe
