#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "datasets/source.h"

// The files that stand beside a report.

namespace aggbench {

/// `aggbench-DATE-TIME.json`.
std::string default_report_name();

/// Throws InputError if making way for the report would move a file of one of `graphs`.
void check_report_is_no_graph(const std::string& out, std::span<const GraphSource> graphs);

/// Holds the finished cases while a run goes on, and after one was killed.
std::filesystem::path journal_path_of(const std::filesystem::path& report);

/// Where a new report or journal is written, before it is renamed into place.
std::filesystem::path partial_path_of(const std::filesystem::path& report);

/// Whether a report with any content, or its journal, is at this path.
bool report_exists(const std::filesystem::path& report);

/// Renames a report that is in the way, with its journal, to `NAME.~N~`.
void keep_earlier_report(const std::filesystem::path& report);

/// The sole right to write a report, for as long as this object and its process live.
class ReportLock {
 public:
  /// Makes the report's folder if need be. Throws InputError if the report cannot be written
  /// there, or if another process is writing it.
  explicit ReportLock(const std::filesystem::path& report);
  ReportLock(const ReportLock&) = delete;
  ReportLock& operator=(const ReportLock&) = delete;
  /// Also removes what a failed write left aside.
  ~ReportLock();

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_path_;
  int descriptor_ = -1;
};

}  // namespace aggbench
