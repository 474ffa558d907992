#pragma once

#include <utility>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/explain/literal_finder.hpp"
#include "fa_doctor/explain/signature.hpp"
#include "fa_doctor/explain/translation.hpp"

namespace fa_doctor::explain {

/// The tables of data/signatures/, beside the rest of what is known. They are read only where there is a log to read.
struct LogCatalog {
    explicit LogCatalog(const Catalog& general);
    LogCatalog(const LogCatalog&) = delete;  // `patterns` points into `signatures`
    LogCatalog& operator=(const LogCatalog&) = delete;

    const Catalog& catalog;
    std::vector<Signature> signatures;
    std::vector<catalog::Row> owners;
    std::vector<catalog::Row> modules;
    std::vector<catalog::Row> moved_names;
    using Marks = std::vector<std::pair<std::string, std::string>>;
    Marks marks;  // a text, and the package that it shows; the first that a line has counts
    Translator translator;
    std::vector<std::pair<const Pattern*, size_t>> patterns;  // each with the index of its signature
    LiteralFinder anchors;                                    // one for each pattern
};

}  // namespace fa_doctor::explain
