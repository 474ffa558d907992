#include "fa_doctor/commands/source_builds.hpp"

#include "fa_doctor/installer/sources.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/plan/selection.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::commands {

const std::optional<SourceTree>& SourceBuilds::tree_at(const std::string& address) {
    const auto [entry, is_new] = trees_.try_emplace(address);
    if (!is_new) return entry->second;
    entry->second = installer::look_into_source(address, installer_);
    if (entry->second) trees_.emplace(entry->second->address, entry->second);
    return entry->second;
}

void SourceBuilds::take(plan::RequestItem item, SourceTree tree, plan::Request& request) const {
    auto& name = item.requirement.name;
    name = catalog_.packages.real_name(name.empty() ? tree.metadata.name : name);
    if (name == "torch") throw cannot_honour(item.required_by, "torch is never compiled here: ask for a wheel of it");
    if (plan::is_served(name, catalog_))
        tree.language = SourceTree::Language::cuda, tree.must_compile = tree.imports_torch = true;
    if (item.is_editable && tree.is_immutable) item.is_editable = false;  // its checkout is not kept
    const auto is_its_hash = [&](const std::string& hash) {
        return has(tree.hashes, hash) || hash == url::fragment(tree.address, "sha256");
    };
    const auto hashes = item.hashes.empty() ? request.hashes_of(name) : item.hashes;
    if (!hashes.empty() && std::ranges::none_of(hashes, is_its_hash))
        throw Error(Exit::failed, "hash", "the source of " + name + " does not have a hash that is listed for it");
    item.source = std::move(tree);
    item.compile = plan::Compile::always;
    item.reinstall = plan::Reinstall::always;
    request.add(std::move(item));
}

void SourceBuilds::take_listed(plan::Request& request) {
    for (auto& item : std::exchange(request.packages, {})) {
        const auto address = item.requirement.url;
        if (address.empty() || item.wheel || item.source) {
            request.add(std::move(item));
            continue;
        }
        const auto& tree = tree_at(address);
        const auto name = item.package().empty() && tree ? tree->metadata.name : item.package();
        const bool is_ours = plan::is_selected_by_us(name, catalog_) || item.compile == plan::Compile::always;
        if (tree ? is_ours || tree->imports_torch : is_ours && !name.empty()) {
            take(std::move(item), tree.value_or(SourceTree{.address = address}), request);
        } else {
            request.add(std::move(item));
        }
    }
}

bool SourceBuilds::take_resolved(const Resolution& changes, plan::Request& request) {
    bool found_any = false;
    for (const auto& package : changes.packages) {
        const auto* known = request.find(package.name);
        const auto* spec = catalog_.packages.find(package.name);
        if (package.files.empty() || package.best_file().is_wheel() || plan::is_served(package.name, catalog_) ||
            (spec != nullptr && spec->build.compiles_on_use) || (known != nullptr && known->source))
            continue;
        auto tree = tree_at(plan::address_of(package));
        if (!tree || !tree->imports_torch) continue;
        tree->is_from_index = package.source == LockedPackage::Source::index;
        tree->metadata.version = package.version;
        const auto dependent = package.required_by.empty() ? "another package" : package.required_by.front();
        take({.requirement = {.name = package.name,
                              .specifier = tree->is_from_index ? Specifier("==" + package.version) : Specifier()},
              .why = dependent + " needs it",
              .required_by = dependent,
              .is_editable = package.is_editable},
             *tree, request);
        found_any = true;
    }
    return found_any;
}

bool SourceBuilds::take_failed(std::string_view installer_output, plan::Request& request) {
    auto failed = installer::source_that_failed(installer_output);
    if (!failed) return false;
    auto address = text::contains(failed->url, "://") || failed->url.empty()
                       ? failed->url
                       : url::from_path(sys::absolute_path(failed->url));
    const auto version = failed->specifier.exact_version();
    for (const auto& release : version ? dates_.releases_of(failed->name) : ReleaseDates::Releases()) {
        if (release.version == *version) address = release.source;
    }
    auto tree = address.empty() ? std::nullopt : tree_at(address);
    const auto* known = tree ? request.find(failed->name.empty() ? tree->metadata.name : failed->name) : nullptr;
    // Its setup script may import torch only through a module of its own.
    const bool needs_torch =
        tree && (tree->imports_torch || text::contains(installer_output, "No module named 'torch'"));
    if (!needs_torch || (known != nullptr && known->source)) return false;
    if (!std::exchange(tree->imports_torch, true)) tree->language = SourceTree::Language::cuda;
    tree->is_from_index = version.has_value();
    if (version) tree->metadata.version = version->str();
    plan::RequestItem item{.requirement = *failed, .why = "another package needs it", .required_by = "another package"};
    const auto listed =
        std::ranges::find(request.packages, address, [](const auto& each) { return each.requirement.url; });
    if (listed != request.packages.end()) item = *listed, request.packages.erase(listed);
    take(std::move(item), *tree, request);
    return true;
}

}  // namespace fa_doctor::commands
