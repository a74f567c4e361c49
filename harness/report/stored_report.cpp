#include "harness/report/stored_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <initializer_list>
#include <set>

#include "harness/report/journal.h"
#include "harness/report/records.h"
#include "harness/report/report_path.h"
#include "kernels/core/errors.h"

namespace aggbench {
namespace {

namespace fs = std::filesystem;

void require(const Json& object, bool (Json::*is_of_type)() const noexcept,
             std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    const auto field = object.find(key);
    if (field == object.end() || !(*field.*is_of_type)()) {
      throw InputError(fmt::format(
          "\"{}\" is missing or of the wrong type{}; name a file that aggbench wrote", key,
          object.contains("run_name") ? " in " + to_line(object["run_name"]) : ""));
    }
  }
}

void check_graph(const Json& graph) { require(graph, &Json::is_boolean, {"synthetic"}); }

void check_case(const Json& record) {
  require(record, &Json::is_string,
          {"run_name", "op", "graph", "strategy", "variant", "weights", "precision", "order",
           "cache", "device", "status", "reason"});
  if (record.contains("op_settings")) require(record, &Json::is_string, {"op_settings"});
  require(record, &Json::is_number, {"width"});
  require(record, &Json::is_boolean, {"is_baseline"});
  require(record, &Json::is_array, {"experiments", "samples_us"});
  require(record, &Json::is_object, {"missing_counters"});
  if (!is_ok(record)) return;
  require(record, &Json::is_number, {"real_time", "plan_ms"});
  // Training and PyTorch Geometric are timed without being verified, and have a null here.
  if (!record.value("error", Json(false)).is_null()) require(record, &Json::is_number, {"error"});
}

void check_report(const Json& report) {
  require(report, &Json::is_number, {"format_version"});
  if (report["format_version"] != kFormatVersion) {
    throw InputError(fmt::format("its format_version is {}, and this program reads {}; upgrade it",
                                 to_line(report["format_version"]), kFormatVersion));
  }
  require(report, &Json::is_object, {"context", "graphs"});
  require(report, &Json::is_array, {"benchmarks"});
  require(report["context"], &Json::is_string,
          {"date", "commit", "command", "device", "device_name"});
  require(report["context"], &Json::is_boolean, {"complete"});
  for (const Json& graph : report["graphs"]) check_graph(graph);
  for (const Json& record : report["benchmarks"]) {
    check_case(record);
    require(report["graphs"], &Json::is_object,
            {record["graph"].get_ref<const std::string&>().c_str()});
  }
}

std::ifstream open_report(const fs::path& path) {
  std::ifstream file(path);
  if (!file) throw InputError(std::strerror(errno));
  return file;
}

Json parse_json(std::istream& file, const Json::parser_callback_t& callback = nullptr) {
  try {
    return Json::parse(file, callback);
  } catch (const Json::parse_error&) {
    // The parser's own message would give a position that leaves out what a callback has read.
    if (file.eof()) throw InputError("it is truncated; copy or measure it again");
    const std::streamoff position = file.tellg();
    throw InputError(fmt::format("it is not JSON{}; name a file that aggbench wrote",
                                 position < 0 ? "" : fmt::format(" near byte {}", position)));
  }
}

Json parse_report(const fs::path& path) {
  std::ifstream file = open_report(path);
  return parse_json(file);
}

/// Takes the numbers of an array whose `[` has just been read, and leaves its `]` in the stream.
std::vector<double> take_samples(std::istream& file) {
  std::string text;
  if (!std::getline(file, text, ']').eof()) file.unget();
  const auto is_separator = [](char c) { return c == ',' || c <= ' '; };
  const char* end = text.data() + text.size();
  std::vector<double> samples;
  for (const char* next = text.data(); (next = std::find_if_not(next, end, is_separator)) != end;) {
    const auto [stop, error] = std::from_chars(next, end, samples.emplace_back());
    if (error != std::errc() || !std::isfinite(samples.back())) {
      throw InputError("\"samples_us\" holds something that is not a number");
    }
    next = stop;
  }
  return samples;
}

using OnEntry = std::function<void(const std::string& section, const std::string& key,
                                   const Json& entry, std::span<const double> samples_us)>;

/// The report, less the graphs and cases, which go to `on_entry`.
Json parse_by_entry(const fs::path& path, const OnEntry& on_entry) {
  using Event = Json::parse_event_t;
  std::ifstream file = open_report(path);
  std::string section;
  std::string key;
  bool is_at_samples = false;
  std::vector<double> samples_us;
  std::exception_ptr fault;
  Json rest = parse_json(file, [&](int depth, Event event, Json& parsed) {
    if (depth > 3) return true;
    if (event == Event::key && depth < 3) parsed.get_to(depth == 1 ? section : key);
    if (event == Event::key) is_at_samples = parsed.get_ref<const std::string&>() == "samples_us";
    const bool is_entry = depth == 2 && event == Event::object_end &&
                          (section == "graphs" || section == "benchmarks");
    try {
      // Samples are most of a report, and the parser takes ten times as long over a number. It
      // does not read ahead, so it sees an empty array.
      if (event == Event::array_start && is_at_samples && !fault) samples_us = take_samples(file);
      if (is_entry && !fault) on_entry(section, key, parsed, samples_us);
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
    return !is_entry;
  });
  // A newer format, which may be declared last, explains any other fault.
  check_report(rest);
  if (fault) std::rethrow_exception(fault);
  return rest;
}

std::optional<std::string> difference_in(const std::vector<std::string>& fields, const Json& first,
                                         const Json& second) {
  for (const std::string& field : fields) {
    const auto value_in = [pointer = Json::json_pointer("/" + field)](const Json& context) {
      return to_line(context.contains(pointer) ? context[pointer] : Json());
    };
    if (value_in(first) != value_in(second)) {
      return fmt::format("{} is {} against {}", field, value_in(first), value_in(second));
    }
  }
  return std::nullopt;
}

Json read_checked(const fs::path& path, const std::function<Json(const fs::path&)>& read) {
  if (path.extension() == ".gz") {
    throw InputError(fmt::format("{} is compressed; gunzip it first", path.string()));
  }
  try {
    Json report = read(path);
    check_report(report);
    return report;
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{} cannot be read as a report: {}", path.string(), error.what()));
  }
}

}  // namespace

Json read_report(const fs::path& path) {
  const fs::path journal_path = journal_path_of(path);
  if (!fs::exists(journal_path)) return read_checked(path, parse_report);
  Json journal = read_checked(journal_path, replay_journal);
  if (fs::exists(path) && !fs::is_empty(path)) {
    const Json context = read_checked(path, parse_report).at("context");
    if (context["date"] != journal["context"]["date"] ||
        difference_in_setup(context, journal["context"], BuildMatch::same_program)) {
      throw InputError(fmt::format("{} is from another run, build or device than {}; move one away",
                                   path.string(), journal_path.string()));
    }
  }
  return journal;
}

Json scan_report(const fs::path& path,
                 const std::function<void(const std::string&, const Json&)>& on_graph,
                 const std::function<void(const Json&, std::span<const double>)>& on_case) {
  std::set<std::string> graphs;
  std::set<std::string> graphs_of_cases;
  const auto on_entry = [&](const std::string& section, const std::string& key, const Json& entry,
                            std::span<const double> samples_us) {
    if (section == "graphs") {
      check_graph(entry);
      graphs.insert(key);
      on_graph(key, entry);
    } else {
      check_case(entry);
      graphs_of_cases.insert(entry["graph"].get<std::string>());
      on_case(entry, samples_us);
    }
  };
  const auto scan = [&](const fs::path& file) {
    Json rest = parse_by_entry(file, on_entry);
    for (const std::string& name : graphs_of_cases) {
      if (!graphs.contains(name)) throw InputError(fmt::format("the graph '{}' is missing", name));
    }
    return rest;
  };
  return read_checked(path, scan).at("context");
}

std::optional<std::string> difference_in_setup(const Json& first, const Json& second,
                                               BuildMatch match) {
  if (auto difference = difference_in_device(first, second)) return difference;
  if (auto difference = difference_in({"version", "commit", "plugins"}, first, second))
    return difference;
  if (auto difference = difference_in_libraries(first, second)) return difference;
  const auto commit = first.at("commit").get<std::string>();
  if (match == BuildMatch::same_program || commit == "unknown" || commit.ends_with("-dirty")) {
    return difference_in({"build"}, first, second);
  }
  return std::nullopt;
}

std::optional<std::string> difference_in_device(const Json& first, const Json& second) {
  return difference_in(
      {"device", "device_name", "gpu/name", "gpu/architecture", "gpu/sm_count", "gpu/memory_bytes"},
      first, second);
}

std::optional<std::string> difference_in_cores(const Json& first, const Json& second) {
  if (first.at("device") != "cpu") return std::nullopt;
  return difference_in({"num_cpus"}, first, second);
}

std::optional<std::string> difference_in_libraries(const Json& first, const Json& second) {
  std::vector<std::string> fields = {"gpu/driver"};
  for (const Json* context : {&first, &second}) {
    const Json libraries = context->value("libraries", Json::object());
    for (const auto& [name, version] : libraries.items()) fields.push_back("libraries/" + name);
  }
  return difference_in(fields, first, second);
}

std::string different_graphs_cause(const std::string& name) {
  return fmt::format(
      "they loaded different graphs as '{}'; check its file, --symmetrize and --transpose", name);
}

}  // namespace aggbench
