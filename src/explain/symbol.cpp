#include "fa_doctor/explain/symbol.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/load_failure.hpp"
#include "fa_doctor/explain/pasted.hpp"

namespace fa_doctor::explain {
namespace {

bool demangles(const std::string& symbol) { return demangle(symbol) != symbol; }
bool is_exported(const std::string& symbol, const Catalog& catalog) {
    return !catalog.symbols.releases_exporting(symbol).empty();
}

/// Takes the word that the next line starts with, where this line has ended and that word could end a symbol.
std::string_view take_continuation(std::string_view& text) {
    text::take_while(text, [](char c) { return is_noise(c) && c != '\n'; });
    if (!text::consume(text, "\n")) return {};
    const auto line = up_to_line_break(text);
    auto rest = without_prefix(line);
    const auto word = text::take_while(rest, text::is_word);
    if (!std::all_of(rest.begin(), rest.end(), is_noise) && !rest.starts_with(", version")) return {};
    text.remove_prefix(line.size() - rest.size());
    return word;
}

bool looks_mangled(std::string_view piece) { return piece.find_first_of("0123456789_E") != piece.npos; }

/// The qualified name at the start of a symbol that is cut short.
std::string leading_name(std::string_view symbol) {
    text::take_while(symbol, [](char c) { return !text::is_digit(c); });
    Strings parts;
    while (const auto size = text::number<size_t>(text::take_while(symbol, text::is_digit))) {
        parts.emplace_back(symbol.substr(0, *size));
        symbol.remove_prefix(parts.back().size());
    }
    return text::join(parts, "::");
}

}  // namespace

std::string recover_symbol(std::string_view text, const Catalog& catalog) {
    text::take_while(text, is_noise);
    std::string joined(text::take_while(text, [](char c) { return text::is_word(c) || c == ':'; }));
    if (joined.ends_with(':')) joined.pop_back();
    if (joined.starts_with("ZN") || joined.starts_with("ZT") || joined.starts_with("ZSt")) joined.insert(0, "_");
    if (joined.empty() || joined.front() != '_') return joined;

    std::string exported;
    std::string best = joined;
    while (true) {
        if (is_exported(joined + "_", catalog)) exported = joined + "_";
        if (is_exported(joined, catalog)) exported = joined;
        const auto piece = take_continuation(text);
        if (piece.empty()) break;
        joined += piece;
        // A word such as "done" also demangles, as a list of parameter types.
        if (demangles(best) ? demangles(joined) && looks_mangled(piece) : demangles(joined) || looks_mangled(piece)) {
            best = joined;
        }
    }
    if (!exported.empty()) return exported;
    return !demangles(best) && demangles(best + "_") ? best + "_" : best;
}

Strings describe_symbol(const std::string& symbol, const Environment& environment, const Catalog& catalog) {
    if (!symbol.starts_with("_Z") && !is_torch_symbol(symbol)) return {};
    Strings lines;
    const bool is_whole = demangles(symbol) || !symbol.starts_with("_Z") || is_exported(symbol, catalog);
    if (is_whole) {
        lines.push_back("it needs " + demangle(symbol));
    } else if (const auto name = leading_name(symbol); !name.empty()) {
        lines.push_back(fmt::format("it needs {} (the symbol is cut short)", name));
    }
    if (!is_torch_symbol(symbol)) return lines;

    const bool abi_fault = diagnose::blames_string_abi(
        {.failure = {.kind = LoadFailure::Kind::symbol, .name = symbol}, .from_log = true}, environment, catalog);
    if (abi_fault) {
        lines.emplace_back(
            *symbol_cxx11_abi(symbol)
                ? "that is a new-ABI name; PyPI's torch has the old ABI up to 2.6"
                : "that is an old-ABI name; torch has the new ABI from 2.6+cu126, in conda-forge and in NGC");
    }
    if (auto exporters = catalog.symbols.describe_exporters(symbol); !exporters.empty()) {
        lines.push_back(std::move(exporters));
    } else if (is_whole && !abi_fault) {
        const auto& releases = catalog.symbols.releases();
        lines.push_back(
            fmt::format("PyPI's torch {} to {} do not export this; the extension was built for another build",
                        releases.front().series().str(), releases.back().series().str()));
    }
    if (const auto& torch = environment.torch; torch && diagnose::torch_exports(*torch, symbol, catalog)) {
        lines.push_back(fmt::format("torch {} does export this, so the failing process loaded some other torch",
                                    torch->version.str()));
    }
    return lines;
}

}  // namespace fa_doctor::explain
