#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <future>

#include "harness/cli/commands.h"
#include "harness/compare/formats.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

std::string formatted(const Comparison& comparison, const std::string& format) {
  if (format == "markdown") return as_markdown(comparison);
  return format == "junit" ? as_junit(comparison) : as_table(comparison);
}

}  // namespace

int compare_command(const CompareRequest& request) {
  // Parsing is nearly all of the time.
  auto reading_old = std::async(std::launch::async, read_measured_run, request.old_report);
  const MeasuredRun after = read_measured_run(request.new_report);
  const Comparison comparison = compare_runs(reading_old.get(), after, request.options);

  const std::string text = formatted(comparison, request.format);
  // A verdict that was not delivered is neither a pass nor a regression.
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw InputError(fmt::format("cannot write the comparison: {}", std::strerror(errno)));
  }
  return comparison.passes() ? kExitFine : kExitFailedCase;
}

}  // namespace aggbench
