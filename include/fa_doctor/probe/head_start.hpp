#pragma once

#include <memory>

#include "fa_doctor/probe/torch.hpp"

namespace fa_doctor::probe {

/// Reads torch and models its loading while Python is still starting, on a guess at what Python will answer. None of
/// that is used unless the answer bears the guess out.
class HeadStart {
public:
    HeadStart() = default;
    HeadStart(const InterpreterChoice& choice, bool models_loading, const Catalog& catalog);

    /// As `read_torch`.
    std::optional<Torch> torch_in(const std::string& folder, const Interpreter& interpreter,
                                  const Catalog& catalog) const;

    /// Throws as TorchProcess does.
    std::unique_ptr<TorchProcess> take_process(TorchStart start);

private:
    std::string base_prefix_;
    std::optional<Torch> torch_;
    std::unique_ptr<TorchProcess> process_;
};

}  // namespace fa_doctor::probe
