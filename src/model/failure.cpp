#include "fa_doctor/model/failure.hpp"

namespace fa_doctor {

std::string MissingName::dotted() const {
    if (kind == Kind::module) return module;
    if (kind == Kind::argument) return std::string(text::before(holder, ".__init__")) + "(" + name + "=)";
    return (kind == Kind::name ? module : holder) + "." + name;
}

Strings MissingName::reproducers() const {
    return holder.empty() ? Strings{module + (name.empty() ? "" : ":" + name)} : Strings();
}

bool Failure::hints_at_skew() const {
    if (missing || owner.empty() || owner == "torch" || !culprit.empty() || !variable.empty()) return false;
    const bool is_between_packages = !callers.empty() || is_unforeseen;
    // Bad input raises these too, so a mention of another package is too little. RuntimeError is left out: torch's
    // kernels raise it for a lack of memory or a failing card, which may pass by itself at the next run.
    if (has(Strings{"ValueError", "KeyError", "OverflowError"}, builtin_exception)) return is_between_packages;
    return has(Strings{"TypeError", "AttributeError", "NotImplementedError"}, builtin_exception) &&
           (is_between_packages || !mentioned.empty());
}

bool Failure::comes_before(const Failure& other) const {
    const auto [ours, theirs] = std::ranges::mismatch(users_lines, other.users_lines);
    return ours != users_lines.end() && theirs != other.users_lines.end() && ours->first == theirs->first &&
           ours->second < theirs->second;
}

}  // namespace fa_doctor
