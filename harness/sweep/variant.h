#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/operation.h"
#include "kernels/core/strategy.h"

namespace aggbench {

/// A strategy with the settings that the user asked for.
struct Variant {
  std::string label;  ///< Such as `neighbor-group:size=16`; the bare name if nothing is set.
  Strategy strategy;
  Parameters parameters;
};

/// An operation with its settings.
struct OperationVariant {
  std::string name;
  std::string settings;  ///< All of them, defaults too, as in `heads=1`.
  std::unique_ptr<const Operation> operation;
  Parameters parameters = {};  ///< What `settings` spells.
};

/// The strategies that `text` names, one for each operation that has one. Throws InputError if
/// there are none.
std::vector<const Strategy*> strategies_named(const std::string& text,
                                              std::span<const Strategy> table);

/// Reads `name[:key=value[,value]...[,key=...]]` into one variant for each combination of values.
/// Besides the strategy's own parameters, `on=STRATEGY` chooses what a transform runs on, and
/// `tune=sample|exhaustive` lets the tuner choose. Gives none if only other operations than `op`
/// have a strategy of that name. Throws InputError.
std::vector<Variant> parse_variants(const std::string& text, std::span<const Strategy> table,
                                    std::string_view op = "spmm");

/// The same, but it also gives none if the settings suit only another operation's strategy of that
/// name. So `gas:shuffle=1` can be asked of a suite that holds both `spmm` and `gat`.
std::vector<Variant> variants_that_apply(const std::string& text, std::span<const Strategy> table,
                                         std::string_view op);

/// Reads an operation and its settings in the same way, as in `gat:heads=1,8`. `expr` has a variant
/// for each of `expressions`.
std::vector<OperationVariant> parse_operations(const std::string& text,
                                               std::vector<std::string> expressions = {});

/// Reads a whole number. Throws an InputError that calls it `what`.
int parse_integer(std::string_view what, const std::string& text);

}  // namespace aggbench
