#pragma once

#include <set>

#include "harness/report/json.h"
#include "harness/sweep/case_result.h"
#include "harness/sweep/sweep.h"

// The entries of a report, as docs/report.schema.json describes them.

namespace aggbench {

inline constexpr int kFormatVersion = 1;

Json graph_record(const GraphSource& source, const LoadOptions& options, const Csr& graph);

/// Stands in for the record of a graph that could not be loaded.
Json unloaded_graph_record(const GraphSource& source, const LoadOptions& options,
                           const std::string& reason);

inline bool was_loaded(const Json& graph) { return !graph.contains("load_error"); }

/// The case at `position` of the sweep, less the fields that add_speedups() fills in.
Json case_record(const Sweep& sweep, std::size_t position, const CaseResult& result);

/// Adds to `record` the samples that another process took of its case. Both must be ok.
void add_process(Json& record, const Json& later);

/// The same text for all the records that are compared with each other.
std::string setting_key(const Json& record);

/// Gives each timed case its speedup over the fastest correct baseline of its setting.
void add_speedups(Json& records);

inline bool is_ok(const Json& record) { return record.at("status") == "ok"; }

/// Whether its strategy was asked for by name. A report need not say.
inline bool was_named(const Json& record) { return record.value("is_named", Json()) == true; }

/// The cases that make the run fail. A method may need more memory than the device has, so running
/// out is no failure for a strategy that nobody named, unless it leaves a setting with no time.
std::set<const Json*> failures_among(const Json& records);

}  // namespace aggbench
