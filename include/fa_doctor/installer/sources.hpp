#pragma once

#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/model/source_tree.hpp"

namespace fa_doctor::installer {

/// Looks into a folder, a git URL or a source archive. Gives nothing for one that cannot be fetched or unpacked, since
/// the installer will then say why.
std::optional<SourceTree> look_into_source(const std::string& address, Installer& installer);

/// The source whose build failed, as the installer's output names it: by its version or by its URL.
std::optional<Requirement> source_that_failed(std::string_view output);

}  // namespace fa_doctor::installer
