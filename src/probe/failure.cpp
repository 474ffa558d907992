#include "fa_doctor/probe/failure.hpp"

#include <ranges>

#include "fa_doctor/explain/stated_need.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/probe/damage.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/probe/shadows.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

using MissingKind = MissingName::Kind;

std::string name_of(const Distribution* distribution) {
    return distribution != nullptr ? distribution->metadata.name : "";
}

/// The words of a text that could name a package or a module.
Strings package_words(std::string_view text) {
    const auto belongs = [](char c) { return text::is_word(c) || c == '-'; };
    Strings words;
    while (!text.empty()) {
        text::take_while(text, std::not_fn(belongs));
        // A path's folders say where the file is, and not what is wrong.
        const auto word = text::take_while(text, belongs);
        if (word.size() > 2 && !text.starts_with('/') && !text.starts_with('\\')) add_once(words, std::string(word));
    }
    return words;
}

std::string variable_behind(const explain::Traceback& traceback) {
    const auto quoted = quoted_texts(traceback.message);
    for (const auto& name : sys::variable_names()) {
        const auto value = sys::variable_text(name);
        const auto reads_it = [&](const explain::Frame& frame) {
            return quotes(sys::read_file(frame.file).value_or(""), name);
        };
        if (!value.empty() && !text::is_absolute(value) && has(quoted, value) &&
            std::ranges::any_of(traceback.frames, reads_it))
            return name;
    }
    return "";
}

std::vector<Requirement> optional_needs_in(const Failure& failure, const Machine& machine,
                                           const Environment& environment) {
    const auto asked_for = explain::packages_asked_for(failure.message);
    std::vector<Requirement> needs;
    for (const auto& each : machine.distributions) {
        if (!failure.involves(each.metadata.name)) continue;
        for (const auto& line : each.metadata.requirements) {
            auto need = Requirement::parse_leniently(line);
            if (!need || !need->url.empty() || !text::contains(need->marker, "extra") || !has(asked_for, need->name))
                continue;
            need->marker.clear();
            const auto present = environment.installed_version(need->name);
            if ((!present || !need->specifier.contains(*present)) &&
                std::ranges::count(needs, need->str(), &Requirement::str) == 0)
                needs.push_back(std::move(*need));
        }
    }
    return needs;
}

/// A module's own __getattr__ words its refusal freely, but quotes the name first.
std::optional<MissingName> name_refused_by_module(const explain::Traceback& traceback, const explain::Frame& frame,
                                                  const std::string& path) {
    const auto quoted = quoted_texts(traceback.message);
    if (traceback.exception != "AttributeError" || frame.function != "__getattr__" || quoted.empty() ||
        quoted.front().empty() || !std::ranges::all_of(quoted.front(), text::is_word) ||
        !text::contains(sys::read_file(frame.file).value_or(""), "\ndef __getattr__("))
        return std::nullopt;
    return MissingName{.kind = MissingKind::name, .module = module_of_file(path), .name = std::string(quoted.front())};
}

/// Its holder is empty where the message has no word like "DynamicCache".
MissingName class_named_in(const std::string& message) {
    const auto words = package_words(text::after(message, ":"));
    const auto found = std::ranges::find_if(words, [](const std::string& word) {
        const auto capitals = std::ranges::count_if(word, [](char c) { return c >= 'A' && c <= 'Z'; });
        return capitals > 1 && word.front() <= 'Z' && word.back() >= 'a' && !text::contains(word, "_");
    });
    return {.kind = MissingKind::attribute, .holder = found != words.end() ? *found : ""};
}

}  // namespace

FailureReader::OwnedFrames FailureReader::frames_outside_python(const explain::Traceback& traceback,
                                                                Failure& failure) const {
    const auto& search_path = machine_.interpreter->path;
    OwnedFrames frames;
    for (const auto& frame : traceback.frames) {
        const auto& file = frame.file;
        const size_t site_end = file.rfind("-packages/");
        // Cython gives its files relative to site-packages.
        const auto path = site_end != file.npos ? file.substr(site_end + 10) : file.ends_with(".pyx") ? file : "";
        const auto* owner = owners_.of_file(path.ends_with(".pyx") ? path.substr(0, path.size() - 1) : path);
        const auto site = site_end != file.npos ? file.substr(0, site_end + 9) : "";
        const auto is_site = [&](const std::string& entry) { return sys::real_path(entry) == sys::real_path(site); };
        if (!site.empty() && site != failure.other_site && std::ranges::none_of(search_path, is_site) &&
            owners_.of_file(path) != nullptr && !text::contains(path, "_vendor"))
            failure.other_site = site;
        const bool is_pythons = file.starts_with("<frozen") || text::contains(text::lower(file), "/lib/python") ||
                                text::is_inside(file, machine_.interpreter->stdlib) || file.starts_with("importlib/");
        if (owner == nullptr && (is_pythons || !path.empty())) continue;
        frames.push_back({.frame = &frame, .package = name_of(owner), .path = path});
    }
    return frames;
}

/// pandas' OptionError is an AttributeError, as the first base of its class shows.
std::string FailureReader::builtin_base_of(const std::string& exception) const {
    const auto module = parent_module(exception);
    const auto* owner = module.empty() ? nullptr : owners_.of_module(module);
    if (owner == nullptr) return exception;
    const auto path = fs::path(owner->root) / text::replace_all(module, ".", "/");
    const auto code = sys::read_file(path.string() + ".py").value_or(sys::read_file(path / "__init__.py").value_or(""));
    auto name = exception.substr(module.size() + 1);
    for (Strings seen; !has(seen, name);) {
        seen.push_back(name);
        auto bases = text::after(text::before(definition_of(code, "class", name), ":"), "(");
        if (!bases.empty()) name = text::take_while(bases, text::is_word);
    }
    return name;
}

/// A message names a class or a function without its module, so its definition is looked for: in the packages that the
/// calling file imports, then in those of the traceback, and for a class in all the rest.
const Distribution* FailureReader::find_holder(MissingName& missing, const OwnedFrames& frames) const {
    if (frames.empty() || missing.holder.empty()) return nullptr;
    const auto& last = frames.back();
    // Before Python 3.10, a constructor's message does not name its class.
    if (missing.holder == "__init__") {
        const auto callee = package_words(text::before(last.frame->source, "("));
        if (!callee.empty()) missing.holder = callee.back() + ".__init__";
    }
    const std::string holder(text::before(missing.holder, "."));
    const bool is_class = missing.kind == MissingKind::attribute || holder != missing.holder;
    if (has(Strings{"NoneType", "str", "int", "float", "bool", "list", "tuple", "dict", "function"}, holder))
        return nullptr;

    std::vector<const Distribution*> suspects;
    const auto* calling = find_distribution(machine_.distributions, last.package);
    const auto code =
        sys::read_file(calling != nullptr ? fs::path(calling->root) / last.path : fs::path(last.frame->file));
    const auto imported = imported_modules(code ? *code : users_code(frames));
    for (const auto& module : imported) {
        if (!module.ends_with("." + holder)) continue;
        if (calling == nullptr && owners_.of_module(module) == nullptr) return nullptr;  // the user's own
        add_once(suspects, owners_.of_module(module));
    }
    add_once(suspects, calling);
    for (const auto& module : imported) add_once(suspects, owners_.of_module(module));
    for (const auto& frame : frames) add_once(suspects, find_distribution(machine_.distributions, frame.package));
    for (const auto& each : machine_.distributions) {
        if (is_class || !code) add_once(suspects, &each);
    }
    std::erase(suspects, nullptr);
    for (const auto* suspect : suspects) {
        for (const auto& path : suspect->files()) {
            if (!path.ends_with(".py") || text::contains(path, "test") || text::contains(path, "dummy") ||
                text::contains(path, "_vendor"))
                continue;
            const auto source = sys::read_file(fs::path(suspect->root) / path).value_or("");
            if (definition_of(source, is_class ? "class" : "def", holder).empty()) continue;
            missing.module = module_of_file(path);
            return suspect;
        }
    }
    return nullptr;
}

void FailureReader::name_packages(Failure& failure, const OwnedFrames& frames) const {
    auto& missing = failure.missing;
    const bool is_of_module = missing && (missing->kind == MissingKind::module || missing->kind == MissingKind::name);
    if (missing)
        failure.owner = name_of(is_of_module ? owners_.of_module(missing->module) : find_holder(*missing, frames));
    const auto caller = std::find_if(frames.rbegin(), frames.rend(), [&](const OwnedFrame& each) {
        return each.package.empty() || each.package != failure.owner;
    });
    // A package that misses a name of its own was not asked for it by another, unless its __getattr__ only says so.
    const bool is_own_fault = caller != frames.rbegin() && (frames.back().frame->function == "<module>" ||
                                                            (missing && !is_of_module && caller == frames.rend()));
    // Only a whole module can be brought by another package.
    if (is_own_fault || (failure.owner.empty() && missing && missing->kind != MissingKind::module)) missing.reset();
    if (!missing) {
        const auto raiser =
            std::find_if(frames.rbegin(), frames.rend(), [](const auto& each) { return !each.package.empty(); });
        failure.owner = raiser != frames.rend() ? raiser->package : "";
    } else if (caller != frames.rend()) {
        failure.calling_file = caller->path;
    }
    for (const auto& each : frames | std::views::reverse) {
        if (!each.package.empty() && each.package != failure.owner) add_once(failure.callers, each.package);
    }
    const auto source = frames.empty() || frames.back().package.empty() ? "" : frames.back().frame->source;
    const auto said = text::replace_all(failure.message, "PyTorch", "torch") + " " + source;
    for (const auto& word : package_words(text::replace_all(said, "np.", "numpy."))) {
        const auto name = name_of(owners_.named(word));
        // A message names pip to say how to install something else.
        if (!name.empty() && name != failure.owner && name != "pip") add_once(failure.mentioned, name);
    }
    // A class in the message may be another package's.
    if (missing || failure.owner.empty()) return;
    auto holder = class_named_in(failure.message);
    const auto name = name_of(find_holder(holder, frames));
    if (!name.empty() && name != failure.owner) add_once(failure.mentioned, name);
}

std::optional<Refusal> FailureReader::refusal_in(const Failure& failure, const OwnedFrames& frames) const {
    constexpr size_t most_values = 3;  // with more, the message was written in another file
    const auto message = text::after(failure.message, ": ");
    Refusal refusal;
    for (const char* words : {"deprecated", "been removed", "was removed", "been renamed", "was renamed", "no longer"})
        refusal.tells_of_removal |= text::contains(message, words);
    if (has(Strings{"ValueError", "KeyError", "NotImplementedError"}, failure.builtin_exception)) {
        const auto raising = sys::read_file(frames.back().frame->file).value_or("");
        for (const auto word : text::words(message)) {
            const auto value = text::trim(word, "'\"`.,:;()[]");
            if (!text::contains(raising, value)) add_once(refusal.values, std::string(value));
        }
        if (refusal.values.size() > most_values) refusal.values.clear();
        const auto calling = users_code(frames);
        for (const auto value : quoted_texts(message)) {
            if (refusal.values.size() < most_values && quotes(calling, value))
                add_once(refusal.values, std::string(value));
        }
    }
    for (const auto& each : frames) {
        if (each.package == failure.owner) add_once(refusal.modules, module_of_file(each.path));
    }
    auto holder = class_named_in(failure.message);
    if (!refusal.values.empty() && name_of(find_holder(holder, frames)) == failure.owner)
        add_once(refusal.modules, holder.module);
    return !refusal.tells_of_removal && refusal.values.empty() ? std::nullopt : std::optional(refusal);
}

std::string FailureReader::users_code(const OwnedFrames& frames) const {
    auto code = text::replace_all(text::join(command_, "\n"), ";", "\n");
    for (const auto& each : frames) {
        if (each.package.empty()) code += "\n" + sys::read_file(each.frame->file).value_or("");
    }
    return code;
}

/// A function that refuses the number of its arguments has no frame.
void FailureReader::name_callee(Failure& failure, const explain::Traceback& traceback,
                                const OwnedFrames& frames) const {
    const auto [function, complaint] = text::cut(traceback.message, "() ");
    if (traceback.exception != "TypeError" || !text::contains(complaint, " positional argument") ||
        !signature_of(users_code(frames), function).empty())
        return;
    MissingName callee{.kind = MissingKind::argument, .holder = std::string(function)};
    const auto* owner = find_holder(callee, frames);
    if (owner == nullptr || failure.involves(name_of(owner))) return;
    if (!failure.owner.empty()) return failure.mentioned.push_back(name_of(owner));
    failure.owner = name_of(owner);
    failure.refusal = {.tells_of_removal = true};
}

bool FailureReader::blame_hidden_copy(Failure& failure, const OwnedFrames& frames, const std::string& working_folder,
                                      Environment& environment) const {
    const auto& interpreter = *machine_.interpreter;
    Strings modules;
    if (failure.missing) modules.emplace_back(text::before(failure.missing->module, "."));
    for (size_t at = 1; at < frames.size(); ++at) {
        const auto& [frame, package, path] = frames[at];
        const bool was_imported_by_package = !frames[at - 1].package.empty() && frame->function == "<module>";
        if (package.empty() && was_imported_by_package)
            modules.push_back(fs::path(text::replace_all(module_of_file(frame->file), ".", "/")).filename());
    }
    // Python searches the folder of a script first, and with -c or -m the working folder.
    std::string first = working_folder;
    if (!first.empty() && !frames.empty() && frames.front().package.empty() && sys::is_file(frames.front().frame->file))
        first = fs::path(sys::absolute_path(frames.front().frame->file)).parent_path();
    for (const auto& module : modules) {
        auto shadow = find_hiding_copy(module, first, interpreter);
        const auto* torch = find_distribution(machine_.distributions, "torch");
        if (!shadow || (torch != nullptr && shadow->folder() == torch->root)) continue;
        const auto* owner = owners_.of_module(module);
        failure.culprit = shadow->package = owner != nullptr ? owner->metadata.name : module;
        if (std::ranges::count(environment.shadows, shadow->path, &Shadow::path) == 0)
            environment.shadows.push_back(*shadow);
        return true;
    }
    return false;
}

bool FailureReader::blame_damage(Failure& failure, Environment& environment) const {
    Strings packages{failure.owner};
    append(packages, failure.callers);
    // Either of two packages that share a folder may be the one that has lost its files.
    for (const auto* sharer : owners_.sharing_with(failure.owner)) add_once(packages, sharer->metadata.name);
    for (const auto& package : packages) {
        const auto* distribution = find_distribution(machine_.distributions, package);
        auto damage = distribution != nullptr && has_true_record(*distribution)
                          ? find_damage(*distribution, machine_.distributions, Files::loadable)
                          : std::nullopt;
        if (!damage || damage->kind == Damage::Kind::changed) continue;
        const bool lacks_library = text::contains(failure.message, "cannot open shared object") ||
                                   text::contains(failure.message, "DLL load failed");
        const bool explains_it = damage->kind == Damage::Kind::overwritten
                                     ? lacks_library || (failure.missing && !has(failure.callers, package))
                                 : failure.missing ? !has(failure.callers, package)
                                                   : package == failure.owner;
        if (!explains_it) continue;
        damage->overwriter_is_needed = is_needed(damage->overwritten_by, machine_.needs);
        if (std::ranges::count(environment.damage, package, &Damage::package) == 0)
            environment.damage.push_back(*damage);
        failure.culprit = package;
        return true;
    }
    return false;
}

void FailureReader::blame_pin(Failure& failure, Environment& environment) const {
    const bool lacks_module = failure.missing && failure.owner.empty();
    const auto said = normalize_name(failure.message);
    for (const auto& need : machine_.needs) {
        if (need.package == "torch" || environment.is_met(need)) continue;
        const bool is_absent = !environment.installed_version(need.package);
        const bool is_cause =
            is_absent ? (lacks_module && need.required_by == failure.caller()) ||
                            (failure.involves(need.required_by) && text::contains(said, need.package))
                      : failure.involves(need.package) && (failure.involves(need.required_by) || need.in_binary);
        if (!is_cause) continue;
        std::erase_if(environment.dependencies, [&](const Dependency& each) {
            return each.package == need.package && (each.is_required || each.in_binary);
        });
        append(environment.dependencies, dependencies_on(need.package, machine_.needs));
        failure.culprit = need.package;
        return;
    }
}

Failure FailureReader::read(const explain::Traceback& traceback, const std::string& package, Environment& environment,
                            const std::string& working_folder) const {
    Failure failure{.message = traceback.exception + ": " + traceback.message,
                    .builtin_exception = builtin_base_of(traceback.exception),
                    .missing = traceback.missing_name()};
    const auto frames = frames_outside_python(traceback, failure);
    failure.ends_in_package = !frames.empty() && !frames.back().package.empty();
    if (!failure.missing && failure.ends_in_package)
        failure.missing = name_refused_by_module(traceback, *frames.back().frame, frames.back().path);
    const auto asked_for = failure.missing;
    name_packages(failure, frames);
    if (!failure.missing && failure.owner.empty()) failure.owner = package;

    if (!failure.missing) {
        failure.variable = variable_behind(traceback);
        failure.optional_needs = optional_needs_in(failure, machine_, environment);
        if (failure.ends_in_package && failure.owner != "torch") {
            failure.refusal = refusal_in(failure, frames);
            failure.is_unforeseen = !text::trim(frames.back().frame->source).starts_with("raise ");
        }
        name_callee(failure, traceback, frames);
    }

    const auto imported = std::ranges::find_if(frames, [&](const OwnedFrame& each) {
        // The top level of a module that is run as a program lasts for the whole of it.
        const bool is_program = &each == &frames.front() && package.empty();
        return !each.package.empty() && each.frame->function == "<module>" && !is_program &&
               !each.path.ends_with("__main__.py");
    });
    failure.is_in_import = imported != frames.end() || !package.empty();
    for (const auto& each : frames) {
        if (each.package.empty()) failure.users_lines.emplace_back(each.frame->file, each.frame->line);
    }
    if (failure.missing && failure.calling_file.empty()) failure.reproducers = failure.missing->reproducers();
    if (imported != frames.end()) failure.reproducers.push_back(module_of_file(imported->path));

    // A file that is gone or hidden may be missed by its own package.
    const auto named = std::exchange(failure.missing, asked_for);
    const bool is_explained =
        blame_hidden_copy(failure, frames, working_folder, environment) || blame_damage(failure, environment);
    failure.missing = named;
    if (!is_explained) blame_pin(failure, environment);
    for (const auto& leftover : environment.leftovers) {
        if (!leftover.package.empty() && text::contains(normalize_name(failure.message), leftover.package))
            failure.culprit = leftover.package;
    }
    return failure;
}

}  // namespace fa_doctor::probe
