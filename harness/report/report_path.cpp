#include "harness/report/report_path.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "harness/report/text_table.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

namespace fs = std::filesystem;

fs::path with_suffix(fs::path path, const std::string& suffix) { return path += suffix; }

}  // namespace

std::string default_report_name() {
  const std::time_t now = std::time(nullptr);
  return fmt::format("aggbench-{:%Y%m%d-%H%M%S}.json", *std::localtime(&now));
}

void check_report_is_no_graph(const std::string& out, std::span<const GraphSource> graphs) {
  for (const GraphSource& graph : graphs) {
    std::error_code absent;
    if (std::filesystem::equivalent(out, graph.path, absent)) {
      throw InputError(fmt::format("--out {} is a graph of this run; name another file", out));
    }
    // A dataset's folder may hold earlier reports beside its tables.
    if (!fs::is_directory(graph.path, absent) || !fs::exists(out, absent) ||
        fs::path(out).extension() == ".json") {
      continue;
    }
    const fs::path within = fs::relative(out, graph.path, absent);
    if (!within.empty() && *within.begin() != "..") {
      throw InputError(fmt::format("--out {} is a file of the dataset {}; name another file", out,
                                   graph.path.string()));
    }
  }
}

fs::path journal_path_of(const fs::path& report) { return with_suffix(report, ".journal"); }

fs::path partial_path_of(const fs::path& report) { return with_suffix(report, ".partial"); }

bool report_exists(const fs::path& report) {
  return (fs::exists(report) && !fs::is_empty(report)) || fs::exists(journal_path_of(report));
}

void keep_earlier_report(const fs::path& report) {
  if (!report_exists(report)) return;
  fs::path backup;
  for (int number = 1; backup.empty() || report_exists(backup); ++number) {
    backup = with_suffix(report, fmt::format(".~{}~", number));
  }
  if (fs::exists(report)) fs::rename(report, backup);
  if (fs::exists(journal_path_of(report))) {
    fs::rename(journal_path_of(report), journal_path_of(backup));
  }
  fmt::print(stderr, "Kept the earlier {} as {}\n", printable(report.string()),
             printable(backup.string()));
}

ReportLock::ReportLock(const fs::path& report)
    : path_(with_suffix(report, ".lock")), partial_path_(partial_path_of(report)) {
  const auto refuse = [&](std::string_view cause) {
    throw InputError(
        fmt::format("cannot write the report to '{}': {}; give --out a file in a writable folder",
                    report.string(), cause));
  };
  std::error_code error;
  if (!report.has_filename() ||
      (fs::exists(report, error) && !fs::is_regular_file(report, error))) {
    refuse("it is not a regular file");
  }
  if (report.extension() == ".gz") {
    throw InputError(fmt::format("reports are written as plain JSON; remove .gz from --out '{}'",
                                 report.string()));
  }
  // One missing folder is made. More than one is most likely a mistyped path.
  if (report.has_parent_path()) fs::create_directory(report.parent_path(), error);
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT, 0666);
  if (descriptor_ < 0) refuse(std::strerror(errno));
  // Unlike flock's, this lock does not pass to the workers, so it ends when the supervisor does.
  if (lockf(descriptor_, F_TLOCK, 0) != 0 && (errno == EAGAIN || errno == EACCES)) {
    close(descriptor_);
    throw InputError(
        fmt::format("another aggbench is writing {}; wait for it, or give --out another file",
                    report.string()));
  }
}

ReportLock::~ReportLock() {
  unlink(partial_path_.c_str());
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace aggbench
