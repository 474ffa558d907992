#pragma once

#include "fa_doctor/pep/metadata.hpp"

namespace fa_doctor {

/// What a folder, a repository or an archive tells of its build, without its code being run.
struct SourceTree {
    enum class Language { python, cpp, cuda };

    std::string address;  // as pip takes it; with the commit or the hash, where that is known
    Strings hashes;       // of an archive that was read, in each form that a request may list
    Metadata metadata;    // as far as its text tells
    bool is_from_index = false;
    bool is_immutable = false;   // so a wheel that was built from it before will do
    bool imports_torch = false;  // as it is built
    Language language = Language::cuda;
    bool must_compile = true;         // else its compiled part is an option
    std::optional<int> cxx_standard;  // the oldest that it names
    Strings build_requirements;
    std::string backend = "setuptools.build_meta:__legacy__";
    Strings backend_path;
    std::string built_for;  // the torch of the wheel that has been made of it
};

}  // namespace fa_doctor
