#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "harness/report/json.h"

namespace aggbench {

/// The report at `path`, with the cases that only its journal holds if its run was cut short.
/// Throws InputError unless it has the fields that the harness reads.
Json read_report(const std::filesystem::path& path);

/// Hands over the graphs and cases of the file at `path` one at a time, so that a large report is
/// never held as JSON, and returns its context. A case's samples come beside its record, in which
/// they are empty. Reads no journal. Throws as read_report() does.
Json scan_report(
    const std::filesystem::path& path,
    const std::function<void(const std::string& name, const Json& graph)>& on_graph,
    const std::function<void(const Json& record, std::span<const double> samples_us)>& on_case);

/// What tells two builds apart.
enum class BuildMatch {
  same_program,  ///< The program's bytes.
  same_source,   ///< The commit, or the bytes if the commit does not pin the source down.
};

/// The first difference in build, libraries or device between the contexts of two reports, as
/// `FIELD is A against B`. Two cards of one model under one driver count as the same device.
std::optional<std::string> difference_in_setup(const Json& first, const Json& second,
                                               BuildMatch match);

/// The same, for the device's model alone.
std::optional<std::string> difference_in_device(const Json& first, const Json& second);

/// The same, for the number of cores of two CPU runs, which a virtual CPU's name does not tell.
std::optional<std::string> difference_in_cores(const Json& first, const Json& second);

/// The same, for the driver and the libraries alone.
std::optional<std::string> difference_in_libraries(const Json& first, const Json& second);

/// Why two reports whose graphs called `name` have different hashes do not belong together.
std::string different_graphs_cause(const std::string& name);

}  // namespace aggbench
