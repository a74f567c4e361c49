// Recursive descent, which checks names and shapes as it goes.

#include "kernels/expr/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "kernels/core/problem.h"
#include "kernels/expr/device/arguments.h"
#include "kernels/expr/tokens.h"

namespace aggbench::expr {
namespace {

struct Function {
  std::string_view name;
  std::size_t arguments;
  Op op;
};

constexpr std::array<Function, 9> kFunctions = {{{"abs", 1, Op::abs},
                                                 {"exp", 1, Op::exp},
                                                 {"leaky_relu", 2, Op::leaky_relu},
                                                 {"log", 1, Op::log},
                                                 {"max", 2, Op::max},
                                                 {"min", 2, Op::min},
                                                 {"sigmoid", 1, Op::sigmoid},
                                                 {"sqrt", 1, Op::sqrt},
                                                 {"tanh", 1, Op::tanh}}};

std::optional<Reduction> reduction_named(std::string_view name) {
  if (name == "sum") return Reduction::sum;
  if (name == "max") return Reduction::max;
  if (name == "mean") return Reduction::mean;
  return std::nullopt;
}

std::string spelled(Width width) { return width == kFeatureWidth ? "F" : std::to_string(width); }

/// What a name stands for: a tensor, or the term of a scatter that is too wide to store.
struct Definition {
  TensorId tensor = kNone;
  TermId term = kNone;
};

class Parser {
 public:
  Parser(std::string_view text, const std::string& file_name) : tokens_(text, file_name) {
    program_.tensors.push_back({.name = "weight", .domain = Domain::edge});
    names_["weight"] = {.tensor = kWeights};
  }

  Program parse() && {
    while (tokens_.peek().type != Token::Type::end_of_file) {
      read_statement();
      tokens_.expect("\n");
    }
    if (program_.outputs.empty()) {
      tokens_.fail(tokens_.peek(), "the program has no output; name its result as in 'output y'");
    }
    program_.canonical_text = tokens_.canonical_text();
    return std::move(program_);
  }

 private:
  void read_statement() {
    if (tokens_.take_if("input")) return read_input();
    if (tokens_.take_if("scatter")) return read_assignment(Domain::edge);
    if (tokens_.take_if("gather")) return read_assignment(Domain::node);
    if (tokens_.take_if("linear")) return read_linear();
    if (!tokens_.take_if("output")) {
      tokens_.fail_expecting("input, scatter, gather, linear or output");
    }
    do {
      read_output();
    } while (tokens_.take_if(","));
  }

  void read_input() {
    const Token& name = take_new_name();
    tokens_.expect(":");
    Tensor tensor{.name = std::string(name.text), .domain = read_domain()};
    if (tokens_.take_if("[")) {
      tensor.width = read_width();
      if (tensor.domain == Domain::parameter && tokens_.take_if(",")) {
        tensor.matrix_rows = tensor.width;
        tensor.width = read_width();
      }
      tokens_.expect("]");
    }
    program_.inputs.push_back(add_tensor(name, std::move(tensor)));
    names_[name.text] = {.tensor = program_.inputs.back()};
  }

  Domain read_domain() {
    if (tokens_.take_if("node")) return Domain::node;
    if (tokens_.take_if("edge")) return Domain::edge;
    if (tokens_.take_if("parameter")) return Domain::parameter;
    tokens_.fail_expecting("node, edge or parameter");
  }

  Width read_width() {
    if (tokens_.take_if("F")) return kFeatureWidth;
    return read_integer(1, kMaxWidth, "F or a width");
  }

  int read_integer(int least, int most, std::string_view what) {
    const std::string_view text = tokens_.peek().text;
    int value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || value < least || value > most) {
      tokens_.fail_expecting(fmt::format("{} from {} to {}", what, least, most));
    }
    tokens_.take();
    return value;
  }

  void read_assignment(Domain domain) {
    const Token& name = take_new_name();
    tokens_.expect("=");
    const auto first_new_tensor = static_cast<TensorId>(program_.tensors.size());
    first_edge_read_ = nullptr;
    const TermId body = read_sum();
    if (domain == Domain::node && first_edge_read_ != nullptr) {
      tokens_.fail(*first_edge_read_,
                   fmt::format("{} differs from edge to edge here, and a gather has one value for "
                               "each node; put it inside sum, max or mean",
                               first_edge_read_->quoted()));
    }
    const Term term = terms()[body];
    if (domain == Domain::edge && term.is_wide()) {
      check_size(name, body);
      names_[name.text] = {.term = body};
      return;
    }
    const bool is_one_reduction = term.op == Op::load && term.tensor >= first_new_tensor &&
                                  program_.tensors[term.tensor].domain == domain;
    define(name, is_one_reduction ? term.tensor
                                  : add_statement(name, {.body = body}, domain, term.width));
  }

  void read_linear() {
    const Token& name = take_new_name();
    tokens_.expect("=");
    const Token& left = take_name();
    if (tokens_.peek().text == "(") {
      tokens_.fail(left, "linear takes only 'x @ w'; apply functions in a gather");
    }
    const TensorId features = definition_of(left).tensor;
    if (features == kNone || program_.tensors[features].domain != Domain::node) {
      tokens_.fail(left, left.quoted() + " is not a node tensor, which linear multiplies");
    }
    tokens_.expect("@");
    const Token& right = tokens_.peek();
    const TensorId matrix = take_definition().tensor;
    const Width width = program_.tensors[features].width;
    if (matrix == kNone || program_.tensors[matrix].matrix_rows != width) {
      tokens_.fail(right, fmt::format("{0} has width {1}, so {2} must be a parameter[{1}, WIDTH]",
                                      left.quoted(), spelled(width), right.quoted()));
    }
    const Statement product{.kind = Kind::linear,
                            .body = terms().load(features, width, Place::target),
                            .matrix = matrix};
    define(name, add_statement(name, product, Domain::node, program_.tensors[matrix].width));
  }

  void read_output() {
    const Token& name = tokens_.peek();
    const TensorId tensor = take_definition().tensor;
    if (tensor == kNone) {
      tokens_.fail(name, name.quoted() +
                             " has features for each edge, which are never stored; "
                             "output a gather or a dot of it");
    }
    if (std::ranges::count(program_.statements, tensor, &Statement::result) == 0) {
      tokens_.fail(name, name.quoted() + " is an input; output the result of a statement");
    }
    if (std::ranges::count(program_.outputs, tensor) > 0) {
      tokens_.fail(name, name.quoted() + " is an output already");
    }
    program_.outputs.push_back(tensor);
  }

  TermId read_sum() {
    TermId term = read_product();
    while (tokens_.peek().text == "+" || tokens_.peek().text == "-") {
      const Token& sign = tokens_.take();
      term = combine(sign, sign.text == "+" ? Op::add : Op::subtract, term, read_product());
    }
    if (tokens_.peek().text == "@") {
      tokens_.fail(tokens_.peek(), "'@' needs a statement of its own, as in 'linear h = x @ w'");
    }
    return term;
  }

  TermId read_product() {
    TermId term = read_factor();
    while (tokens_.peek().text == "*" || tokens_.peek().text == "/") {
      const Token& sign = tokens_.take();
      term = combine(sign, sign.text == "*" ? Op::multiply : Op::divide, term, read_factor());
    }
    return term;
  }

  TermId read_factor() {
    if (depth_ > kDeepestNesting) {
      tokens_.fail(tokens_.peek(),
                   fmt::format("the nesting is over the limit of {} levels; split the statement",
                               kDeepestNesting));
    }
    ++depth_;
    const TermId term =
        tokens_.take_if("-") ? terms().apply(Op::negate, read_factor()) : read_value();
    --depth_;
    return term;
  }

  TermId read_value() {
    if (tokens_.take_if("(")) {
      const TermId term = read_sum();
      tokens_.expect(")");
      return term;
    }
    if (tokens_.take_if("F")) return terms().feature_count();
    if (tokens_.peek().type == Token::Type::number) return read_number();
    if (tokens_.peek().type != Token::Type::name) tokens_.fail_expecting("a value");
    const Token& name = tokens_.take();
    return tokens_.take_if("(") ? read_call(name) : read_load(name);
  }

  TermId read_number() {
    const Token& token = tokens_.take();
    float value = 0;
    const auto [end, error] = std::from_chars(token.text.begin(), token.text.end(), value);
    if (error != std::errc() || end != token.text.end()) {
      tokens_.fail(token, token.quoted() + " is not a number that fp32 holds, such as 0.2 or 1e-3");
    }
    return terms().number(value);
  }

  TermId read_call(const Token& name) {
    if (names_.contains(name.text) && is_place(tokens_.peek())) {
      tokens_.fail(name, fmt::format("{} is a tensor; write {}[{}]", name.quoted(), name.text,
                                     tokens_.peek().text));
    }
    const Token* earlier_edge_read = first_edge_read_;
    std::vector<TermId> arguments;
    do {
      arguments.push_back(read_sum());
    } while (tokens_.take_if(","));
    tokens_.expect(")");

    if (const auto reduction = reduction_named(name.text); reduction && arguments.size() == 1) {
      first_edge_read_ = earlier_edge_read;
      const Statement gather{.kind = Kind::gather, .body = arguments[0], .reduction = *reduction};
      return load_result(name, gather, Domain::node, terms()[arguments[0]].width);
    }
    if (name.text == "dot") {
      check_arguments(name, arguments, 2);
      const TermId products = combine(name, Op::multiply, arguments[0], arguments[1]);
      const Domain domain = terms()[products].varies_by_edge ? Domain::edge : Domain::node;
      return load_result(name, {.kind = Kind::dot, .body = products}, domain, kScalar);
    }
    if (name.text == "relu") {
      check_arguments(name, arguments, 1);
      return terms().apply(Op::max, arguments[0], terms().number(0));
    }
    const auto* function = std::ranges::find(kFunctions, name.text, &Function::name);
    if (function == kFunctions.end()) {
      if (reduction_named(name.text)) check_arguments(name, arguments, 1);
      tokens_.fail(name,
                   fmt::format("unknown function {}; there are abs, dot, exp, leaky_relu, log, "
                               "max, mean, min, relu, sigmoid, sqrt, sum and tanh",
                               name.quoted()));
    }
    check_arguments(name, arguments, function->arguments);
    if (arguments.size() == 1) return terms().apply(function->op, arguments[0]);
    return combine(name, function->op, arguments[0], arguments[1]);
  }

  void check_arguments(const Token& name, const std::vector<TermId>& arguments,
                       std::size_t wanted) const {
    if (arguments.size() == wanted) return;
    tokens_.fail(name, fmt::format("{} takes {} argument{}, not {}", name.quoted(), wanted,
                                   wanted == 1 ? "" : "s", arguments.size()));
  }

  TermId read_load(const Token& name) {
    const Definition definition = definition_of(name);
    const bool is_stored = definition.tensor != kNone;
    const Tensor tensor =
        is_stored ? program_.tensors[definition.tensor] : Tensor{.domain = Domain::edge};
    if (tensor.matrix_rows != 0) {
      tokens_.fail(name, name.quoted() + " is a matrix, which only linear can use");
    }
    const bool is_parameter = tensor.domain == Domain::parameter;
    const Place place = is_parameter ? Place::parameter : read_place(name, tensor.domain);
    TermId term =
        is_stored ? terms().load(definition.tensor, tensor.width, place) : definition.term;
    const bool has_component = tokens_.take_if(is_parameter ? "[" : ",");
    if (has_component && is_parameter && is_place(tokens_.peek())) {
      tokens_.fail(tokens_.peek(),
                   fmt::format("'{0}' is a parameter, the same everywhere; write {0}", name.text));
    }
    if (has_component) term = read_component(name, term);
    if (has_component || !is_parameter) tokens_.expect("]");
    return term;
  }

  Place read_place(const Token& name, Domain domain) {
    const bool has_index = tokens_.take_if("[");
    const bool is_node = domain == Domain::node;
    if (has_index && is_node && tokens_.take_if("i")) return Place::target;
    if (!has_index || !tokens_.take_if(is_node ? "j" : "e")) {
      tokens_.fail(has_index ? tokens_.peek() : name,
                   is_node ? fmt::format("'{0}' is a node tensor; write {0}[i] for the target or "
                                         "{0}[j] for the source",
                                         name.text)
                           : fmt::format("'{0}' is an edge tensor; write {0}[e]", name.text));
    }
    if (first_edge_read_ == nullptr) first_edge_read_ = &name;
    return is_node ? Place::source : Place::edge;
  }

  TermId read_component(const Token& name, TermId term) {
    const Width width = terms()[term].width;
    if (width == kFeatureWidth) {
      tokens_.fail(tokens_.peek(),
                   name.quoted() + " has width F; only a fixed width has features to pick from");
    }
    return terms().component(term, read_integer(0, width - 1, "a feature"));
  }

  TermId combine(const Token& where, Op op, TermId left, TermId right) {
    const Term& first = terms()[left];
    const Term& second = terms()[right];
    if (first.is_wide() && second.is_wide() && first.width != second.width) {
      tokens_.fail(where, fmt::format("{} joins widths {} and {}; they must be equal, or one be 1",
                                      where.quoted(), spelled(first.width), spelled(second.width)));
    }
    return terms().apply(op, left, right);
  }

  /// Makes a reduction a statement of its own, and reads its result.
  TermId load_result(const Token& where, const Statement& statement, Domain domain, Width width) {
    return terms().load(add_statement(where, statement, domain, width), width,
                        domain == Domain::edge ? Place::edge : Place::target);
  }

  TensorId add_statement(const Token& where, Statement statement, Domain domain, Width width) {
    check_size(where, statement.body);
    statement.result = add_tensor(where, {.domain = domain, .width = width});
    program_.statements.push_back(statement);
    return statement.result;
  }

  void check_size(const Token& where, TermId body) {
    if (terms().reachable({body}).size() <= kMostStatementTerms) return;
    tokens_.fail(where, fmt::format("{} is over the limit of {} values and operations, with those "
                                    "of the wide scatters that it reads; split it",
                                    where.quoted(), kMostStatementTerms));
  }

  TensorId add_tensor(const Token& where, Tensor tensor) {
    if (program_.tensors.size() == kMostTensors) {
      tokens_.fail(where, fmt::format("the program is over the limit of {} tensors, which counts "
                                      "weight and each sum, max, mean and dot",
                                      kMostTensors));
    }
    program_.tensors.push_back(std::move(tensor));
    return static_cast<TensorId>(program_.tensors.size()) - 1;
  }

  const Token& take_name() {
    if (tokens_.peek().type != Token::Type::name) tokens_.fail_expecting("a name");
    return tokens_.take();
  }

  const Token& take_new_name() {
    const Token& name = take_name();
    if (name.text == "F" || name.text == "weight") {
      tokens_.fail(name, name.quoted() + " is built in; choose another name");
    }
    if (names_.contains(name.text)) {
      tokens_.fail(name, name.quoted() + " is defined already; choose another name");
    }
    return name;
  }

  void define(const Token& name, TensorId tensor) {
    program_.tensors[tensor].name = name.text;
    names_[name.text] = {.tensor = tensor};
  }

  Definition take_definition() { return definition_of(take_name()); }

  [[nodiscard]] Definition definition_of(const Token& name) const {
    const auto found = names_.find(name.text);
    if (found == names_.end()) {
      tokens_.fail(name,
                   fmt::format("unknown name {}; define it on an earlier line", name.quoted()));
    }
    return found->second;
  }

  [[nodiscard]] bool is_place(const Token& token) const {
    return (token.text == "i" || token.text == "j" || token.text == "e") &&
           !names_.contains(token.text);
  }

  Terms& terms() { return program_.terms; }

  Tokens tokens_;
  Program program_;
  std::map<std::string_view, Definition> names_;
  int depth_ = 0;
  /// The first name of this statement that is read at j or e outside any gather's reduction.
  const Token* first_edge_read_ = nullptr;
};

}  // namespace

Program parse(std::string_view text, const std::string& file_name) {
  return Parser(text, file_name).parse();
}

}  // namespace aggbench::expr
