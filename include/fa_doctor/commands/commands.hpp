#pragma once

#include "fa_doctor/commands/requests.hpp"
#include "fa_doctor/commands/result.hpp"

// Each fills in `result` as it goes, so that a failure still reports what came before it.
namespace fa_doctor::commands {

void run(const CheckRequest& request, const Catalog& catalog, Result& result);
void run(const MatchRequest& request, const Catalog& catalog, Result& result);
void run(const DownloadRequest& request, const Catalog& catalog, Result& result);
void run(const InstallRequest& request, const Catalog& catalog, Result& result);
void run(const FixRequest& request, const Catalog& catalog, Result& result);
void run(const UndoRequest& request, const Catalog& catalog, Result& result);
void run(const HistoryRequest& request, const Catalog& catalog, Result& result);
void run(const PlanRequest& request, const Catalog& catalog, Result& result);
void run(const InspectRequest& request, const Catalog& catalog, Result& result);
void run(const ExplainRequest& request, const Catalog& catalog, Result& result);
void run(const IndexRequest& request, const Catalog& catalog, Result& result);
void run(const CacheRequest& request, const Catalog& catalog, Result& result);

}  // namespace fa_doctor::commands
