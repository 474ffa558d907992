#pragma once

#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/requests.hpp"
#include "fa_doctor/match/choice.hpp"

// What the commands that look for wheels share.
namespace fa_doctor::commands {

/// Throws a usage error for an argument that is a file's name, where a package's is wanted.
void refuse_file_name(const std::string& argument);

/// An empty requirement is the default package. Throws a usage error for a package whose wheels no source could have.
match::Query make_query(const std::string& requirement, const WheelOptions& options, const Catalog& catalog);

/// Throws where a node lacks a fact without which no wheel could be chosen, and that the user can state.
void require_facts_for_matching(const std::vector<Environment>& nodes);

/// The machines of `plan` and `download`, each of which must have a Python. With only --python-version, it has no
/// torch.
Machines machines_to_plan_for(const MachineOptions& options, const Catalog& catalog);

/// Finds the indexes of this machine's installer, for a command that may be about another machine.
/// `network` must outlive it, and gets their logins.
index::IndexFinder local_index_finder(const std::string& stated_python, const index::SourceOptions& sources,
                                      net::Settings& network, const Catalog& catalog);

/// Learns of new torch releases, once a day at most. It never fails, since the command does not depend on it.
void keep_up_with_torch(index::Sources& sources, const net::Settings& network, const Catalog& catalog);

}  // namespace fa_doctor::commands
