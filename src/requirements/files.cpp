#include "fa_doctor/requirements/files.hpp"

#include <fmt/core.h>

#include <set>

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::requirements {
namespace {

constexpr size_t largest_file = size_t{16} << 20;
constexpr size_t most_files = 1000;

std::string read_list_file(const std::string& place, const net::Settings& network, const std::string& what) {
    std::string contents;
    if (url::is_remote(place)) {
        if (network.offline) throw Error(Exit::failed, "offline", "under --offline, cannot read " + what);
        net::Client client(network);
        contents = net::with_retries(network, [&] {
            auto response = client.get({.url = place});
            if (response.status != 200) throw response.failure(place);
            return std::move(response.body);
        });
    } else if (place != "-" && (!sys::exists(place) || sys::is_folder(place))) {
        throw input_error(
            fmt::format("cannot read {}: {}", what, sys::exists(place) ? "it is a folder" : "no such file"));
    } else {
        const auto file = sys::File::open_stream(place);
        std::string block(size_t{64} << 10, '\0');
        while (const size_t got = contents.size() <= largest_file ? file.read(block.data(), block.size()) : 0)
            contents.append(block, 0, got);
    }
    if (contents.size() > largest_file) throw input_error(fmt::format("cannot read {}: it is larger than 16 MB", what));
    return contents;
}

/// The place that `name` stands for in the file at `place`.
std::string place_beside(const std::string& place, const std::string& name) {
    if (url::is_remote(place)) return net::resolve_url(place, name);
    const fs::path file = place;
    const bool is_whole = text::is_absolute(name) || text::contains(name, "://") || !text::contains(file.native(), "/");
    return is_whole ? name : text::parent_path(file.native()) + "/" + name;
}

class ListReader {
public:
    ListReader(net::Settings& network, const ProjectOptions& options) : network_(network), options_(options) {
        for (const auto& extras : options.extras) {
            for (const auto extra : text::split(extras, ','))
                add_once(parts_.extras, normalize_name(text::trim(extra)));
        }
        for (const auto& group : options.groups) {
            if (!text::contains(group, ":")) add_once(parts_.groups, normalize_name(group));
        }
    }

    void read_arguments(RequirementList list) {
        std::vector<ListedRequirement> folders;
        std::erase_if(list.requirements, [&](const ListedRequirement& listed) {
            const auto& address = listed.requirement.url;
            const bool is_folder = !address.empty() && sys::is_folder(url::path_of(address));
            if (is_folder) folders.push_back(listed);
            return is_folder;
        });
        for (const auto& folder : folders)
            add(read_project_folder(folder, parts_, options_.installer, *options_.catalog), {});
        has_project_ = !folders.empty();
        add(std::move(list), {});
        if (!has_project_ && !parts_.extras.empty())
            throw usage_error("--extra needs a project: a folder, or -r with its pyproject.toml or its lock");
        // As for uv, a group without a project is of the working folder's.
        for (const auto& group : options_.groups) {
            const size_t colon = group.rfind(':');
            if (colon == group.npos && has_project_) continue;
            const auto file = colon == group.npos ? "pyproject.toml" : group.substr(0, colon);
            add(read_project_file(file, file, read_list_file(file, network_, file),
                                  {.groups = {normalize_name(group.substr(colon + 1))}, .has_main = false},
                                  options_.installer),
                {});
        }
    }

    RequirementList all;

private:
    void add_requirement(ListedRequirement listed, bool is_constraint, const fs::path& base) {
        auto& address = listed.requirement.url;
        if (url::is_remote(address)) {
            if (!url::is_valid(address) || url::has_unencoded_login(address))
                throw cannot_honour(listed.source, "its URL is not valid");
            address = network_.keep_credentials(address);
        } else if (!address.empty() && !text::contains(address, "://")) {
            address = url::from_path(sys::absolute_path(base / url::path_of(address)));
        }
        // A project's requirements.txt often lists the project too.
        const auto project = std::ranges::find_if(all.requirements, [&](const ListedRequirement& each) {
            return each.is_project && each.requirement.url == address && listed.requirement.extras.empty();
        });
        if (project != all.requirements.end())
            return void(project->is_editable = project->is_editable || listed.is_editable);
        if (url::is_remote(listed.index)) listed.index = network_.keep_credentials(listed.index);
        (is_constraint ? all.constraints : all.requirements).push_back(std::move(listed));
    }

    void read(const RequirementList::Include& file) {
        const auto place =
            url::is_remote(file.place) ? network_.keep_credentials(file.place) : url::path_of(file.place);
        // A file that is included twice, or by itself, says nothing new.
        if (!seen_.emplace(url::is_remote(place) ? place : sys::absolute_path(place), file.is_constraints).second)
            return;
        if (seen_.size() > most_files)
            throw cannot_honour(file.source, fmt::format("more than {} files are included", most_files));
        const auto name = place == "-" ? "standard input" : url::mask_secrets(place);
        const auto contents =
            read_list_file(place, network_, file.source.empty() ? name : name + ", which " + file.source + " names");
        if (!url::is_remote(place) && place != "-" && !file.is_constraints)
            all.dependency_files.push_back(sys::absolute_path(place));
        auto from = file;
        from.place = place;
        add(parse(contents, name, from), from);
    }

    RequirementList parse(const std::string& contents, const std::string& name, RequirementList::Include& file) {
        const auto ending = text::lower(text::file_name(file.place));
        const auto folder = text::parent_path(sys::absolute_path(file.place));
        if (ending.ends_with(".yml") || ending.ends_with(".yaml")) {
            file.base = folder;  // conda runs pip there
            return read_conda_file(contents, name, sys::variable);
        }
        const bool is_project = ending.ends_with(".toml") || has(Strings{"setup.py", "setup.cfg", "uv.lock"}, ending);
        if (!is_project || !options_.installer) {
            if (is_project || ending.ends_with(".py") || ending.ends_with(".whl") ||
                (ending.ends_with(".lock") && !ending.starts_with("requirements")))
                throw input_error(name + " is no file of dependencies that can be read" +
                                  (ending == "poetry.lock" ? "; give the output of `poetry export`" : ""));
            return read_requirements_text(contents, name, sys::variable);
        }
        has_project_ = true;
        if (ending.starts_with("pylock.")) return read_lock_file(contents, name, folder, parts_);
        if (ending == "uv.lock") return options_.installer().read_uv_lock(folder, name, parts_);
        auto list = read_project_file(file.place, name, contents, parts_, options_.installer);
        file.place.clear();
        return list;
    }

    void add(RequirementList list, const RequirementList::Include& file) {
        for (auto& listed : list.requirements) add_requirement(std::move(listed), file.is_constraints, file.base);
        for (auto& listed : list.constraints) add_requirement(std::move(listed), true, file.base);
        append(all.overrides, list.overrides);
        add_options(list, file.place);
        for (auto& included : list.includes) {
            included.place = place_beside(file.place, included.place);
            if (included.base.empty()) included.base = file.base;
            read(included);
        }
    }

    /// uv takes the login of a named index from UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD.
    void take_login(const std::string& address, std::string name) {
        for (char& c : name) c = text::is_alnum(c) ? static_cast<char>(std::toupper(c)) : '_';
        const auto part = [&](const char* ending) {
            return text::replace_all(url::encode_path(sys::variable_text("UV_INDEX_" + name + ending)), "/", "%2F");
        };
        if (const auto login = part("_USERNAME") + ":" + part("_PASSWORD"); login != ":")
            network_.credentials[url::origin(address)] = login;
    }

    void add_options(const RequirementList& list, const std::string& place) {
        const auto plain = [&](const std::string& each) {
            return url::is_remote(each) ? network_.keep_credentials(each) : each;
        };
        if (!list.index.empty()) all.index = plain(list.index);
        for (const auto& index : list.extra_indexes) add_once(all.extra_indexes, plain(index));
        for (const auto& links : list.find_links) {
            const auto beside = place_beside(place, links);
            add_once(all.find_links, plain(url::is_remote(beside) || sys::exists(beside) ? beside : links));
        }
        for (const auto& [address, name] : list.index_names) take_login(address, name);
        all.takes_first_index = all.takes_first_index || list.takes_first_index;
        all.no_index = all.no_index || list.no_index;
        all.require_hashes = all.require_hashes || list.require_hashes;
        append(all.options, list.options);
        append(all.ignored_options, list.ignored_options);
        if (list.python) all.python = list.python;
        if (!list.exclude_newer.empty()) all.exclude_newer = list.exclude_newer;
        if (list.cuda) all.cuda = list.cuda;
        all.is_cpu_only = all.is_cpu_only || list.is_cpu_only;
        if (!list.conda.source.empty()) all.conda.source = list.conda.source;
        append(all.conda.channels, list.conda.channels);
        append(all.conda.specs, list.conda.specs);
        append(all.project_folders, list.project_folders);
        append(all.dependency_files, list.dependency_files);
        append(all.build_requirements, list.build_requirements);
    }

    net::Settings& network_;
    const ProjectOptions& options_;
    ProjectParts parts_;
    bool has_project_ = false;
    std::set<std::pair<std::string, bool>> seen_;
};

}  // namespace

RequirementList with_includes(RequirementList list, net::Settings& network, const ProjectOptions& options) {
    ListReader reader(network, options);
    reader.read_arguments(std::move(list));
    return std::move(reader.all);
}

void add_sources(const RequirementList& list, const MarkerValues& markers, bool offline,
                 index::SourceOptions& sources) {
    for (const auto& links : list.find_links) {
        if (url::is_remote(links) ? !offline : sys::exists(index::local_path(links))) {
            add_once(sources.find_links, links);
        } else if (!offline) {
            sys::log_info("Passing over --find-links " + links + ", as pip does: it does not exist");
        }
    }
    for (const auto& index : list.no_index || offline ? Strings() : list.extra_indexes) {
        add_once(sources.extra_indexes, index);
        sources.takes_first_index =
            sources.takes_first_index || (list.takes_first_index && index::torch_backend_of(index).empty());
    }
    for (const auto& listed : list.requirements) {
        if (listed.index.empty() || offline || !marker_holds(listed.requirement.marker, markers)) continue;
        sources.tied[listed.requirement.name] = listed.index;
        if (!index::torch_backend_of(listed.index).empty()) add_once(sources.extra_indexes, listed.index);
    }
    if (sources.index.empty() && !list.no_index) sources.index = list.index;
    if (sources.exclude_newer.empty()) sources.exclude_newer = list.exclude_newer;
    if (list.no_index) sources.no_publishers = sources.no_index = true;
}

}  // namespace fa_doctor::requirements
