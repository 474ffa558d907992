#pragma once

#include "fa_doctor/commands/requests.hpp"
#include "fa_doctor/commands/result.hpp"
#include "fa_doctor/commands/stacks.hpp"
#include "fa_doctor/commands/workplace.hpp"

namespace fa_doctor::commands {

/// `install` with several requirements, a file of them, an ordinary package, or leave to change torch.
void install_stack(const InstallRequest& request, const StackRequest& asked, const Workplace& workplace,
                   const Knowledge& knowledge, Result& result);

/// Where another torch would let the request be met: the stack with that torch. Nothing is changed or fetched.
std::optional<plan::Selection> stack_with_other_torch(const InstallRequest& request, const StackRequest& asked,
                                                      const match::WheelSupply& wheels, const Knowledge& knowledge);

}  // namespace fa_doctor::commands
