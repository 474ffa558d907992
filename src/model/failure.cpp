#include "fa_doctor/model/failure.hpp"

namespace fa_doctor {

std::string MissingName::dotted() const {
    if (kind == Kind::module) return module;
    if (kind == Kind::argument) return std::string(text::before(holder, ".__init__")) + "(" + name + "=)";
    return (kind == Kind::name ? module : holder) + "." + name;
}

bool Failure::comes_before(const Failure& other) const {
    const auto [ours, theirs] = std::ranges::mismatch(users_lines, other.users_lines);
    return ours != users_lines.end() && theirs != other.users_lines.end() && ours->first == theirs->first &&
           ours->second < theirs->second;
}

}  // namespace fa_doctor
