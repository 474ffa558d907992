#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/catalog/data_files.hpp"
#include "fa_doctor/explain/pattern.hpp"
#include "fa_doctor/model/code.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::explain {

/// How much a message says about why the run failed, most first. docs/contributing/signatures.md describes each.
enum class Role { cause, likely, vague, guess, echo, warning, suspicion, note, clue, harmless };

struct Condition {
    bool negated = false;
    std::string test;
    Strings choices;
};

/// Hands a message to another signature where every condition holds.
struct Redirect {
    std::string target;
    std::vector<Condition> conditions;
};

/// One block of data/signatures/.
struct Signature {
    std::string id;  // a finding code, then "/variant" where one code has several wordings
    Role role = Role::cause;
    std::vector<Pattern> patterns;
    std::vector<Redirect> redirects;
    std::string until;  // the clue that, later in the log, shows that this passed
    std::string package;
    std::string usual_package;  // named where the log shows none
    std::string summary;
    std::string fix;
    Strings remedies;

    /// Throws for a clue or a harmless message, whose id is no code.
    Code code() const { return parse_code(text::before(id, "/")).value(); }
};

std::vector<Signature> read_signatures(const catalog::DataFiles& files);

/// Throws where there is none.
const Signature& signature_named(const std::vector<Signature>& signatures, std::string_view id);

}  // namespace fa_doctor::explain
