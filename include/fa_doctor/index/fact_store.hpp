#pragma once

#include <map>
#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/net/settings.hpp"

namespace fa_doctor::index {

/// What is known of the insides of wheels: from the built-in list of PyPI, and from earlier looks, which are cached.
class FactStore {
public:
    FactStore(const net::Settings& settings, const Catalog& catalog) : settings_(settings), catalog_(catalog) {}

    /// Gives the wheels of one package the facts that are known of them.
    void recall(const std::string& package, std::vector<Wheel>& wheels);

    /// Reads the wheels side by side. One that cannot be read gets empty facts, and is not read again in this run.
    /// Returns why each of those failed.
    Strings look_inside(const std::vector<Wheel*>& wheels);

private:
    using Facts = std::shared_ptr<const WheelFacts>;

    struct Known {
        std::map<std::string, Facts> by_key;
        std::map<std::string, std::string> built_in_hashes;  // by file name
        std::string stored_lines;
    };

    Known& known_of(const std::string& package);
    static std::string key_of(const Wheel& wheel, const Known& known);

    const net::Settings& settings_;
    const Catalog& catalog_;
    std::map<std::string, Known> packages_;
};

inline constexpr size_t most_new_builds = 48;

/// Whether a platform tag is for Linux on x86_64 or Arm, or for 64-bit Windows.
bool is_served_platform(std::string_view platform_tag);

/// One wheel of each version and platform that has no facts yet, newest first.
std::vector<Wheel*> newest_unread_builds(std::vector<Wheel>& wheels, size_t most);

}  // namespace fa_doctor::index
