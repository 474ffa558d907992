#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fa_doctor/catalog/data_files.hpp"

namespace fa_doctor::explain {

/// Puts the messages of data/signatures/translations.tsv back into English, since patterns see only ASCII.
class Translator {
public:
    explicit Translator(const catalog::DataFiles& files);

    /// The text before `from` is done, but a message may start there and end after it.
    void translate(std::string& text, size_t from) const;

private:
    std::vector<std::pair<std::string_view, std::string_view>> phrases_;
    std::bitset<1 << 16> openings_;  // the first two bytes of each phrase
    size_t longest_ = 0;
};

}  // namespace fa_doctor::explain
