#include "fa_doctor/cure/release_reader.hpp"

#include "fa_doctor/binary/zip.hpp"
#include "fa_doctor/index/wheel_contents.hpp"
#include "fa_doctor/probe/owners.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::cure {
namespace {

/// A wheel that is damaged, or that cannot be read in ranges, tells nothing. A network that is down is an error.
template <class Read>
auto unless_unreadable(Read read) -> std::optional<decltype(read())> {
    try {
        return read();
    } catch (const Malformed& cause) {
        sys::log_debug(cause.what());
    } catch (const Error& error) {
        if (error.code != "budget") throw;
        sys::log_debug(error.what());
    }
    return std::nullopt;
}

std::string without_quoted(const std::string& code, const std::string& name) {
    return text::replace_all(text::replace_all(code, "'" + name + "'", ""), '"' + name + '"', "");
}

}  // namespace

/// The Python files of one wheel.
class ReleaseReader::Sources {
public:
    explicit Sources(binary::ByteSource& bytes) : bytes_(bytes), members_(binary::read_zip_directory(bytes)) {}

    bool has_module(const std::string& module) const {
        const auto folder = text::replace_all(module, ".", "/") + "/";
        return std::ranges::any_of(members_, [&](const binary::ZipMember& each) {
            return each.name.starts_with(folder) || probe::module_of_file(each.name) == module;
        });
    }

    /// Such a module may make submodules that have no file.
    bool has_compiled_module_in(const std::string& package) const {
        return std::ranges::any_of(members_, [&](const binary::ZipMember& each) {
            return (each.name.ends_with(".so") || each.name.ends_with(".pyd")) &&
                   probe::parent_module(probe::module_of_file(each.name)) == package;
        });
    }

    /// With its stub, which is all that tells of a compiled module.
    std::string code_of(const std::string& module) {
        if (code_.contains(module)) return code_.at(module);
        auto& code = code_[module];
        for (const auto& member : members_) {
            if ((member.name.ends_with(".py") || member.name.ends_with(".pyi")) &&
                probe::module_of_file(member.name) == module)
                code += binary::read_member(bytes_, member) + "\n";
        }
        return code;
    }

    /// Follows `from x import *`, for a few files.
    bool exports(const std::string& module, const std::string& name, bool needs_code) {
        constexpr size_t most_files = 6;
        Strings modules{module};
        for (size_t next = 0; next < std::min(modules.size(), most_files); ++next) {
            const auto current = modules[next];
            const auto code = code_of(current);
            if (probe::mentions(needs_code ? without_quoted(code, name) : code, name)) return true;
            const bool is_package = has_file(text::replace_all(current, ".", "/") + "/__init__.py");
            for (const auto& imported :
                 probe::imported_modules(code, is_package ? current : probe::parent_module(current))) {
                if (imported.ends_with(".*")) add_once(modules, imported.substr(0, imported.size() - 2));
            }
        }
        return false;
    }

private:
    bool has_file(const std::string& path) const {
        return std::ranges::count(members_, path, &binary::ZipMember::name) > 0;
    }

    binary::ByteSource& bytes_;
    std::vector<binary::ZipMember> members_;
    std::map<std::string, std::string> code_;
};

std::optional<bool> ReleaseReader::ask(const index::ProjectRelease& release, const std::string& question,
                                       const std::function<bool(Sources&)>& answer) {
    if (!release.wheel) return std::nullopt;
    const auto key = release.wheel->name.filename() + " " + question;
    if (!answers_.contains(key)) {
        answers_[key] = unless_unreadable([&] {
            bool is_so = false;
            index::with_bytes_of(*release.wheel, settings_, [&](binary::ByteSource& bytes) {
                Sources sources(bytes);
                is_so = answer(sources);
            });
            return is_so;
        });
    }
    return answers_.at(key);
}

std::optional<bool> ReleaseReader::has_name(const index::ProjectRelease& release, const MissingName& missing) {
    return ask(release, missing.dotted() + (missing.is_still_mentioned ? " in code" : ""), [&](Sources& sources) {
        using Kind = MissingName::Kind;
        if (missing.kind == Kind::module) return sources.has_module(missing.module);
        if (missing.kind == Kind::name)
            return sources.has_module(missing.dotted()) ||
                   sources.exports(missing.module, missing.name, missing.is_still_mentioned);
        const auto code = sources.code_of(missing.module);
        // An attribute may come from a base class, which is most often in the same file.
        if (missing.kind == Kind::attribute) {
            if (!missing.is_still_mentioned) return probe::mentions(code, missing.name);
            return !probe::definition_of(code, "def", missing.name).empty() ||
                   text::contains(code, "self." + missing.name + " =");
        }
        if (const auto signature = probe::signature_of(code, missing.holder); !signature.empty())
            return probe::mentions(signature, missing.name);
        // A dataclass has no constructor of its own, but lists its fields.
        const auto [holder, method] = text::cut(missing.holder, ".");
        return method == "__init__" &&
               text::contains(probe::definition_of(code, "class", holder), " " + missing.name + ":");
    });
}

std::optional<bool> ReleaseReader::file_uses(const index::ProjectRelease& release, const std::string& path,
                                             const MissingName& missing) {
    const auto word = missing.name.empty() ? missing.module : missing.name;
    return ask(release, path + " " + word,
               [&](Sources& sources) { return probe::mentions(sources.code_of(probe::module_of_file(path)), word); });
}

std::optional<bool> ReleaseReader::module_quotes(const index::ProjectRelease& release, const std::string& module,
                                                 const std::string& value) {
    return ask(release, module + " quotes " + value,
               [&](Sources& sources) { return probe::quotes(sources.code_of(module), value); });
}

std::vector<MissingName> ReleaseReader::surely_lacks(const index::ProjectRelease& release,
                                                     const std::vector<MissingName>& names) {
    std::vector<MissingName> lacking;
    ask(release, "lacks " + std::to_string(answers_.size()), [&](Sources& sources) {
        const auto lacks = [&](const std::string& module, const std::string& name) {
            if (sources.has_module(module + "." + name)) return false;
            const auto code = sources.code_of(module);
            const auto is_in_code = [&](const char* words) { return text::contains(code, words); };
            return !probe::mentions(code, name) &&
                   std::ranges::none_of(std::array{"import *", "__getattr__", "globals()", "sys.modules"}, is_in_code);
        };
        for (const auto& each : names) {
            const size_t dot = each.module.rfind('.');
            const auto parent = each.module.substr(0, dot);
            const bool is_lost =
                sources.has_module(each.module)
                    ? !each.name.empty() && !sources.code_of(each.module).empty() && lacks(each.module, each.name)
                    : dot != each.module.npos && sources.has_module(std::string(text::before(parent, "."))) &&
                          !sources.has_compiled_module_in(parent) &&
                          !probe::mentions(sources.code_of(parent), each.module.substr(dot + 1));
            if (is_lost) lacking.push_back(each);
        }
        return true;
    });
    return lacking;
}

std::optional<Metadata> ReleaseReader::metadata_of(const index::ProjectRelease& release) const {
    if (!release.wheel) return std::nullopt;
    return unless_unreadable([&] { return index::read_metadata(*release.wheel, settings_); });
}

std::optional<size_t> find_first(size_t count, std::optional<size_t> likely, const std::function<bool(size_t)>& holds) {
    size_t low = 0;  // all before it are taken not to hold
    std::optional<size_t> high = likely && *likely < count && holds(*likely) ? likely : std::nullopt;
    // Doubling strides may pass over all the releases that had a name, so short ones follow if they find none.
    for (const size_t longest_stride : {count, size_t{4}}) {
        if (!high) low = 0;
        for (size_t stride = 1; !high && low < count; stride = std::min(stride * 2, longest_stride)) {
            const size_t at = std::min(low + stride, count) - 1;
            if (holds(at)) high = at;
            if (!high) low = at + 1;
        }
    }
    while (high && low < *high) {
        const size_t middle = low + (*high - low) / 2;
        if (holds(middle)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return high;
}

}  // namespace fa_doctor::cure
