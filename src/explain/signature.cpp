#include "fa_doctor/explain/signature.hpp"

#include <stdexcept>

namespace fa_doctor::explain {
namespace {

Role parse_role(std::string_view word) {
    static constexpr std::array<std::string_view, 10> names{"cause",   "likely",    "vague", "guess", "echo",
                                                            "warning", "suspicion", "note",  "clue",  "harmless"};
    const auto* found = std::find(names.begin(), names.end(), word);
    if (found == names.end()) throw std::logic_error("unknown role in a signature: " + std::string(word));
    return static_cast<Role>(found - names.begin());
}

Redirect parse_redirect(std::string_view line) {
    const auto [conditions, target] = text::cut(line, " -> ");
    Redirect redirect{std::string(target)};
    for (auto clause : text::split(conditions, '&')) {
        clause = text::trim(clause);
        Condition condition{.negated = text::consume(clause, "not ")};
        condition.test = text::take_field(clause, ' ');
        for (const auto choice : text::split(clause, '|')) condition.choices.emplace_back(text::trim(choice));
        redirect.conditions.push_back(std::move(condition));
    }
    return redirect;
}

void read_field(Signature& signature, std::string_view key, std::string_view value) {
    if (key == "match") {
        signature.patterns.emplace_back(value);
    } else if (key == "when") {
        signature.redirects.push_back(parse_redirect(value));
    } else if (key == "until") {
        signature.until = value;
    } else if (key == "package") {
        signature.package = value;
    } else if (key == "usually") {
        signature.usual_package = value;
    } else if (key == "says") {
        signature.summary = value;
    } else if (key == "fix") {
        signature.fix = value;
    } else if (key == "remedy") {
        signature.remedies.emplace_back(value);
    } else {
        throw std::logic_error("unknown field in the signature " + signature.id + ": " + std::string(key));
    }
}

}  // namespace

std::vector<Signature> read_signatures(const catalog::DataFiles& files) {
    std::vector<Signature> parsed;
    for (const std::string subject : {"clues", "loader", "windows", "imports", "versions", "gpu", "installer",
                                      "toolchain", "build", "frameworks", "runtimes", "neighbours", "exceptions"}) {
        for (auto line : text::split(files["signatures/" + subject + ".txt"], '\n')) {
            if (line.empty() || line.starts_with('#')) continue;
            if (text::consume(line, "[")) {
                const auto [id, role] = text::cut(line, "] ");
                parsed.push_back({.id = std::string(id), .role = parse_role(role)});
            } else {
                const auto key = text::take_field(line, ' ');
                read_field(parsed.at(parsed.size() - 1), key, text::trim(line));
            }
        }
    }
    return parsed;
}

const Signature& signature_named(const std::vector<Signature>& signatures, std::string_view id) {
    for (const auto& signature : signatures) {
        if (signature.id == id) return signature;
    }
    throw std::logic_error("no signature is named " + std::string(id));
}

}  // namespace fa_doctor::explain
