#pragma once

#include <optional>
#include <string>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/remedy.hpp"

// From the loader's symptom to its cause, for a load that was modelled and for one that a log reports.
namespace fa_doctor::diagnose {

struct FailedLoad {
    std::string package;
    LoadFailure failure;
    std::optional<bool> cxx11_abi;     // of the library that failed
    std::optional<Series> torch_cuda;  // where it is known without torch's version
    bool from_log = false;             // the process may then have loaded some other torch than the known one
};

struct Cause {
    Code code = Code::lib_missing;
    std::string why;
    Strings evidence;
    std::string advice;
    Remedies remedies;
};

Cause classify(const FailedLoad& load, const Environment& environment, const Catalog& catalog);

/// Whether the C++ string ABI, and not the release, is why torch lacks the symbol.
bool blames_string_abi(const FailedLoad& load, const Environment& environment, const Catalog& catalog);

/// Whether the table says that this torch exports the symbol.
bool torch_exports(const Torch& torch, const std::string& symbol, const Catalog& catalog);

}  // namespace fa_doctor::diagnose
