// The features, labels and splits of the Open Graph Benchmark's raw layout: a row for each node, or
// for each member of a split, with no header.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "datasets/node_data.h"
#include "datasets/readers/readers.h"
#include "datasets/readers/text_file.h"
#include "kernels/core/errors.h"
#include "kernels/core/problem.h"

namespace aggbench {
namespace {

namespace fs = std::filesystem;
using namespace datasets;

constexpr const char* kFeatures = "raw/node-feat.csv";
constexpr const char* kLabels = "raw/node-label.csv";
constexpr Index kNoLabel = -1;

fs::path required_table(const fs::path& path) {
  if (const auto table = ogb_table(path)) return *table;
  refuse(path,
         "is missing, gzipped or not; training needs features, labels and a split, or --generate");
}

/// The items of all rows of `file`, in order.
template <class ParseRow>
auto rows_of(const TextFile& file, const ParseRow& parse_row, char separator = ',') {
  std::vector<decltype(parse_row(Fields()))> rows;
  for (auto& block : parse_rows(file, file.text(), separator, parse_row)) {
    std::ranges::move(block, std::back_inserter(rows));
  }
  return rows;
}

/// Blank lines are no rows, so where rows are missing, the first of them is the likely cause.
void require_row_for_each_node(const TextFile& file, std::size_t rows, Index nodes, char separator,
                               std::string_view remedy_for_blank) {
  if (std::cmp_equal(rows, nodes)) return;
  const std::string counts = fmt::format("has {} rows, and the graph has {} nodes", rows, nodes);
  for (std::string_view rest = file.text(); std::cmp_less(rows, nodes) && !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (!fields_of(line, separator).empty()) continue;
    file.fail(line, fmt::format("is blank, so the file {}; {}", counts, remedy_for_blank));
  }
  file.fail_at_end(counts + "; give one row for each node, with no header");
}

/// Why `field` is no label or node id.
const char* fault_of(std::string_view field) {
  return to_real(field) ? "is out of range" : "is not a number, and the file takes no header";
}

/// The first line that is neither blank nor a comment.
std::string_view first_row(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const Fields fields = fields_of(line, ',');
    if (!fields.empty() && !is_comment(fields)) return line;
  }
  return {};
}

char separator_of(std::string_view row) {
  for (const char separator : {'\t', ';', ','}) {
    if (row.find(separator) != std::string_view::npos) return separator;
  }
  return kBlanks;
}

/// Whether the first of several columns counts the rows from 0 or 1, as pandas and R write them.
bool starts_with_row_numbers(const std::vector<std::vector<float>>& rows) {
  constexpr std::size_t kFewestToTell = 8;
  if (rows.size() < kFewestToTell || rows.front().size() < 2) return false;
  const std::size_t first = rows.front().front() == 1 ? 1 : 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].front() != static_cast<float>(first + row)) return false;
  }
  return true;
}

void read_features(const fs::path& path, Index nodes, NodeData& data) {
  const TextFile file(path);
  const std::string_view line = first_row(file.text());
  const char separator = separator_of(line);
  const Fields first = fields_of(line, separator);
  const auto rows = rows_of(
      file,
      [&](const Fields& fields) {
        file.require_fields(fields, first.size());
        std::vector<float> row;
        row.reserve(fields.size());
        for (const std::string_view field : fields) {
          row.push_back(file.value(field));
          if (std::isinf(row.back()))
            file.fail(field, "a feature is infinite; give it a finite value");
        }
        return row;
      },
      separator);
  require_row_for_each_node(file, rows.size(), nodes, separator, "give each node its features");
  if (starts_with_row_numbers(rows)) {
    file.fail(line,
              "the first column numbers the rows; save the table without its index, or move that "
              "column if it is a feature");
  }
  data.width = static_cast<Index>(first.size());
  data.features.reserve(rows.size() * first.size());
  for (const auto& row : rows) data.features.insert(data.features.end(), row.begin(), row.end());
}

void read_labels(const fs::path& path, Index nodes, std::optional<Index> classes, NodeData& data) {
  struct Label {
    Index value;
    std::string_view text;
  };
  const TextFile file(path);
  const Index limit = classes.value_or(kMaxWidth);
  const auto labels = rows_of(file, [&](const Fields& fields) {
    file.require_fields(fields, 1);
    if (lower_case(fields[0]) == "nan") return Label{kNoLabel, fields[0]};
    const auto whole = to_whole(fields[0]);
    if (!whole || *whole >= static_cast<std::uint64_t>(limit)) {
      file.fail(fields[0], fmt::format("label {} {}; use a whole number from 0 to {}, "
                                       "or nan for a node with none",
                                       in_quotes(fields[0]), fault_of(fields[0]), limit - 1));
    }
    return Label{static_cast<Index>(*whole), fields[0]};
  });
  require_row_for_each_node(file, labels.size(), nodes, ',', "write nan for a node with no label");
  for (const Label& label : labels) data.labels.push_back(label.value);

  // No file declares the classes. A few may be unused, but a label far past the others is a slip.
  std::set<Index> used(data.labels.begin(), data.labels.end());
  used.erase(kNoLabel);
  for (const Label& label : labels) {
    if (classes || label.value < 2 * std::ssize(used)) continue;
    file.fail(label.text, fmt::format("label {} is out of range, since only {} labels are in use; "
                                      "number the classes from 0, or give --classes",
                                      label.value, used.size()));
  }
  data.classes = classes.value_or(used.empty() ? 0 : *used.rbegin() + 1);
}

std::set<std::string> splits_in(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (ogb_table(entry.path() / "train.csv")) names.insert(entry.path().filename().string());
  }
  return names;
}

std::string choose_split(const fs::path& folder, const std::string& wanted) {
  const std::set<std::string> names = splits_in(folder);
  if (names.empty()) refuse(folder, "holds no NAME/train.csv, gzipped or not; add a split");
  if (wanted.empty() && names.size() == 1) return *names.begin();
  if (!names.contains(wanted)) {
    refuse(folder, fmt::format("holds the splits {}; choose one of them with --split",
                               fmt::join(names, ", ")));
  }
  return wanted;
}

/// A table that may be absent, unless a file's name starts with `prefix` and so was meant to be it.
std::optional<fs::path> optional_table(const fs::path& path, std::string_view prefix) {
  if (auto table = ogb_table(path)) return table;
  for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path())) {
    if (!lower_case(entry.path().filename().string()).starts_with(prefix)) continue;
    refuse(entry.path(), fmt::format("would not be read; name it {}, gzipped or not, or remove it",
                                     path.filename().string()));
  }
  return std::nullopt;
}

/// Nothing for a file that is absent or empty. `is_taken` marks the nodes of the splits so far.
std::vector<Index> read_split(const std::optional<fs::path>& path, const std::vector<Index>& labels,
                              std::vector<bool>& is_taken) {
  if (!path) return {};
  std::vector<Member> members = read_members(*path);
  if (std::ranges::all_of(members, [](const Member& each) { return each.view().empty(); }))
    return {};
  const TextFile file(*path, graph_member(*path, std::move(members)));
  const auto listed = rows_of(file, [&](const Fields& fields) {
    file.require_fields(fields, 1);
    const auto node = to_whole(fields[0]);
    if (!node || *node >= labels.size()) {
      file.fail(fields[0],
                fmt::format("node id {} {}; the graph's are 0 to {}", in_quotes(fields[0]),
                            fault_of(fields[0]), labels.size() - 1));
    }
    if (labels[*node] == kNoLabel) {
      file.fail(fields[0], fmt::format("node {} has no label; label it or leave it out", *node));
    }
    return std::pair(static_cast<Index>(*node), fields[0]);
  });
  std::vector<Index> nodes;
  for (const auto& [node, text] : listed) {
    if (is_taken[node]) {
      file.fail(text, fmt::format("node {} is in a split already; list each node's id once, and "
                                  "not a mask of 0s and 1s",
                                  node));
    }
    is_taken[node] = true;
    nodes.push_back(node);
  }
  std::ranges::sort(nodes);
  return nodes;
}

}  // namespace

bool has_node_data(const fs::path& folder) {
  return ogb_table(folder / kFeatures) || ogb_table(folder / kLabels) ||
         !splits_in(folder / "split").empty();
}

NodeData read_node_data(const fs::path& folder, Index nodes, const std::string& split,
                        std::optional<Index> classes) {
  NodeData data;
  read_labels(required_table(folder / kLabels), nodes, classes, data);
  data.split = choose_split(folder / "split", split);
  const fs::path splits = folder / "split" / data.split;
  const fs::path train = required_table(splits / "train.csv");
  std::vector<bool> is_taken(nodes);
  data.train = read_split(train, data.labels, is_taken);
  if (data.train.empty()) {
    throw InputError(fmt::format(
        "{}, line 1: the training set is empty; list a node id on each line", train.string()));
  }
  data.valid = read_split(optional_table(splits / "valid.csv", "val"), data.labels, is_taken);
  data.test = read_split(optional_table(splits / "test.csv", "test"), data.labels, is_taken);
  read_features(required_table(folder / kFeatures), nodes, data);
  return data;
}

}  // namespace aggbench
