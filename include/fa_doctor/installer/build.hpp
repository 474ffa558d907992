#pragma once

#include <string>

#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/plan/request.hpp"

namespace fa_doctor::installer {

struct BuildPlaces {
    std::string cache_folder;
    std::string view;  // of packages that are not installed yet; may be empty
};

/// Builds the item's wheel against the environment's torch. It writes to neither the environment nor, unless the item
/// is editable, the source. The wheel and build.log stay in the cache, and serve again for the same source and
/// settings.
Wheel build_and_keep(const plan::RequestItem& item, Environment environment, Installer& installer,
                     const BuildPlaces& places, const Catalog& catalog);

/// pip builds a folder in place. This sends what setuptools writes elsewhere, and keeps old objects out of the wheel.
void build_outside_source(sys::Invocation& command, const std::string& output);

}  // namespace fa_doctor::installer
