// The e-graph engine for Python. An operator crosses as its name, and a term as a list of nodes, children first.
#include <fmt/core.h>
#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include <map>
#include <mutex>
#include <tuple>

#include "_native.hpp"
#include "tautomer/egraph/explain.hpp"
#include "tautomer/egraph/folding.hpp"
#include "tautomer/egraph/runner.hpp"
#include "tautomer/egraph/serialized.hpp"
#include "tautomer/extract/egraph.hpp"

namespace tautomer::python {
namespace {

namespace py = pybind11;
using egraph::ClassId;
using Numbers = std::vector<std::int64_t>;
using Names = std::vector<std::string>;
/// A name and its children. A variable has none, not even an empty list.
using FlatNode = std::pair<std::string, std::optional<Numbers>>;
using FlatTerm = std::vector<FlatNode>;

Numbers numbers_of(std::span<const ClassId> ids) {
  Numbers numbers;
  for (const ClassId id : ids) numbers.push_back(id.index());
  return numbers;
}

FlatTerm flat(const egraph::Term& term, const egraph::Language& language, const Names& variables = {}) {
  FlatTerm nodes;
  for (egraph::Term::Index node = 0; node < term.size(); ++node) {
    const auto children = term.children(node);
    term.is_variable(node)
        ? nodes.emplace_back(variables[term.op(node)], std::nullopt)
        : nodes.emplace_back(language.name(term.op(node)), Numbers(children.begin(), children.end()));
  }
  return nodes;
}

/// Variables that `variables` lacks are appended to it.
egraph::Term term_of(const FlatTerm& nodes, egraph::Language& language, Names& variables) {
  egraph::Term term;
  for (const auto& [name, children] : nodes) {
    if (children) {
      term.add(language.op(name), std::vector<egraph::Term::Index>(children->begin(), children->end()));
      continue;
    }
    if (std::ranges::find(variables, name) == variables.end()) variables.push_back(name);
    term.add_variable(static_cast<egraph::Variable>(std::ranges::find(variables, name) - variables.begin()));
  }
  return term;
}

/// What the calls that are under way allow a callback to do.
enum class Access : std::uint8_t { read, change, rebuild };

struct State {
  egraph::Language language;
  Access access = Access::rebuild;
  /// An analysis has raised an exception in the middle of a change.
  bool is_broken = false;

  /// Calls `work` with no more than this access.
  template <class Work>
  auto allowing(Access most, const Work& work) {
    struct Restore {
      Access& access;
      Access before;
      ~Restore() { access = before; }
    };
    const Restore restore{access, std::exchange(access, std::min(access, most))};
    return work();
  }
};

class PythonAnalysis : public egraph::Analysis<py::object> {
 public:
  PythonAnalysis(State& state, const py::object& hooks)
      : state_(&state),
        make_(hooks.attr("make")),
        join_(hooks.attr("join")),
        modify_(hooks.attr("modify")),
        prunes_(hooks.attr("prunes")) {}

  py::object make(egraph::Node node) override {
    py::list operands;
    for (const ClassId child : node.children) operands.append(data(child));
    return call(Access::read, [&] { return make_(state_->language.name(node.op), operands); });
  }
  bool join(py::object& into, const py::object& from) override {
    return call(Access::read, [&] {
      const py::object before = std::exchange(into, join_(into, from));
      return !before.is(into) && !before.equal(into);
    });
  }
  void modify(egraph::EGraph& /*graph*/, ClassId id) override {
    if (!modify_.is_none()) call(Access::change, [&] { return modify_(id.index()); });
  }
  bool prunes(ClassId id, egraph::Node node) override {
    return !prunes_.is_none() && call(Access::read, [&] {
      return static_cast<bool>(py::bool_(prunes_(state_->language.name(node.op), numbers_of(node.children), data(id))));
    });
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> call(Access most, const Work& work) try {
    return state_->allowing(most, work);
  } catch (...) {
    state_->is_broken = true;
    throw;
  }

  State* state_;
  py::object make_;
  py::object join_;
  py::object modify_;
  py::object prunes_;
};

class GuardedFolding : public egraph::ConstantFolding {
 public:
  GuardedFolding(State& state, egraph::Numbers numbers) : ConstantFolding(state.language, numbers, 0), state_(&state) {}

  bool join(std::optional<egraph::Constant>& into, const std::optional<egraph::Constant>& from) override try {
    return ConstantFolding::join(into, from);
  } catch (const Error&) {
    state_->is_broken = true;
    throw;
  }

 private:
  State* state_;
};

/// Gets the matched class and the bindings.
using Callback = std::function<bool(std::int64_t, const std::map<std::string, std::int64_t>&)>;

struct RuleSource {
  std::string name;
  /// The positions of a rule file and of a rule in it, or else the fields below.
  std::optional<std::pair<std::size_t, std::size_t>> parsed;
  FlatTerm lhs;
  FlatTerm rhs;
  std::string condition;
  Callback test;
  Callback apply;
  bool subsumes = false;
};

class Engine {
 public:
  Engine(const py::object& hooks, const std::string& fold, bool explains) : explains_(explains) {
    reason_named("arithmetic");
    if (explains) graph_.enable_explanations();
    if (!fold.empty())
      folding_ = &graph_.attach<GuardedFolding>(
          state_, fold == "integer" ? egraph::Numbers::integer : egraph::Numbers::rational);
    if (!hooks.is_none()) analysis_ = &graph_.attach<PythonAnalysis>(state_, hooks);
  }

  std::int64_t add(const FlatTerm& nodes, const std::map<std::string, std::int64_t>& bindings) {
    const auto lock = enter(Access::change);
    const auto [term, ids] = bound(nodes, bindings);
    return graph_.add(term, ids).index();
  }
  std::optional<std::int64_t> lookup(const FlatTerm& nodes, const std::map<std::string, std::int64_t>& bindings) {
    const auto lock = read();
    const auto [term, ids] = bound(nodes, bindings);
    const std::optional<ClassId> id = graph_.lookup(term, ids);
    return id ? std::optional<std::int64_t>(id->index()) : std::nullopt;
  }
  bool merge(std::int64_t a, std::int64_t b, const std::string& reason) {
    const auto lock = enter(Access::change);
    return graph_.merge(checked(a), checked(b), reason_named(reason));
  }
  void prune(const std::string& op, const Numbers& children, bool removes) {
    const auto lock = enter(Access::change);
    std::vector<ClassId> ids;
    for (const std::int64_t child : children) ids.push_back(checked(child));
    const egraph::Node node{state_.language.op(op), ids};
    removes ? graph_.remove(node) : graph_.subsume(node);
    // An `add` before the next rebuild would be lost.
    if (removes && state_.access == Access::rebuild) graph_.rebuild();
  }

  std::int64_t find(std::int64_t id) {
    const auto lock = read();
    return graph_.find(checked(id)).index();
  }
  Numbers classes() {
    const auto lock = read();
    return numbers_of(graph_.classes());
  }
  std::vector<std::pair<std::string, Numbers>> nodes(std::int64_t id) {
    const auto lock = read();
    std::vector<std::pair<std::string, Numbers>> result;
    for (const egraph::Node node : graph_.nodes(checked(id)))
      result.emplace_back(state_.language.name(node.op), numbers_of(node.children));
    return result;
  }
  std::pair<std::size_t, std::size_t> counts() {
    const auto lock = read();
    return {graph_.node_count(), graph_.class_count()};
  }
  py::object data(std::int64_t id) {
    const auto lock = read();
    return analysis_ != nullptr ? analysis_->data(checked(id)) : py::none();
  }
  bool has_overflowed() const { return folding_ != nullptr && folding_->has_overflowed(); }

  std::vector<std::pair<std::int64_t, std::map<std::string, std::int64_t>>> search(const FlatTerm& nodes,
                                                                                   std::optional<std::int64_t> root) {
    const auto lock = read();
    Names variables;
    const egraph::Pattern pattern = term_of(nodes, state_.language, variables);
    std::vector<std::pair<std::int64_t, std::map<std::string, std::int64_t>>> result;
    for (const egraph::Found& found :
         root ? egraph::search(graph_, pattern, checked(*root)) : egraph::search(graph_, pattern))
      result.emplace_back(found.root.index(), by_name(variables, found.bindings));
    return result;
  }

  std::vector<std::pair<FlatTerm, double>> best(
      std::int64_t id, std::size_t count,
      const std::function<double(std::string_view, const std::vector<double>&)>& cost) {
    const auto lock = read();
    extract::TermCost priced;
    if (cost) {
      priced = [&](const egraph::Node& node, std::span<const double> parts) {
        return cost(state_.language.name(node.op), {parts.begin(), parts.end()});
      };
    }
    std::vector<std::pair<FlatTerm, double>> result;
    for (const auto& ranked :
         state_.allowing(Access::read, [&] { return extract::best_terms(graph_, checked(id), count, priced); }))
      result.emplace_back(flat(ranked.term, state_.language), ranked.cost);
    return result;
  }

  std::vector<std::tuple<std::string, bool, FlatTerm>> explain(std::int64_t from, std::int64_t to) {
    const auto lock = read();
    if (!explains_) throw Error("the e-graph was made without explanations=True");
    if (!graph_.equal(checked(from), checked(to))) throw Error("the terms are not known to be equal");
    const auto steps = egraph::Explainer(graph_).steps(checked(from), checked(to));
    if (!steps) throw Error("the explanation has over 10,000 steps");
    std::vector<std::tuple<std::string, bool, FlatTerm>> result;
    for (const egraph::Step& step : *steps)
      result.emplace_back(reasons_.name(step.reason), step.forward, flat(step.term, state_.language));
    return result;
  }

  std::string write(const Numbers& roots, bool as_dot) {
    const auto lock = read();
    std::vector<ClassId> ids;
    for (const std::int64_t root : roots) ids.push_back(checked(root));
    if (state_.access != Access::rebuild) throw Error("a callback cannot write the e-graph out");
    const egraph::Serialized plain =
        serialize(graph_, ids, [&](egraph::Op op) { return std::string(state_.language.name(op)); });
    return as_dot ? to_dot(plain) : to_json(plain);
  }

  /// To be called before `run` moves to another thread, where it would wait for the callback that called it.
  void check_can_run() { enter(Access::rebuild); }

  /// The stop reason, the nodes and classes after each iteration, and each rule's applications.
  std::tuple<std::string, std::vector<std::pair<std::size_t, std::size_t>>, std::vector<std::size_t>> run(
      const Names& files, const std::vector<RuleSource>& sources, std::size_t iterations, std::size_t nodes,
      const std::string& scheduler, const std::function<bool()>& until, const Search& search) {
    const auto lock = enter(Access::rebuild);
    const egraph::RuleSet rules = compile(files, sources);
    egraph::RunOptions options{.limits = {.iterations = iterations, .nodes = nodes},
                               .scheduler = egraph::scheduler_named(scheduler).value(),
                               .stop = search.stop,
                               .threads = search.threads};
    if (until) options.until = [&](egraph::EGraph&) { return until(); };
    // Callbacks take the GIL for themselves, but an analysis's data are Python objects.
    std::optional<py::gil_scoped_release> released;
    if (analysis_ == nullptr) released.emplace();
    const egraph::RunReport report = state_.allowing(Access::change, [&] { return saturate(graph_, rules, options); });
    std::vector<std::pair<std::size_t, std::size_t>> sizes;
    for (const egraph::Iteration& iteration : report.iterations) sizes.emplace_back(iteration.nodes, iteration.classes);
    return {std::string(to_string(report.stop)), sizes, report.applications};
  }

 private:
  using Lock = std::unique_lock<std::recursive_mutex>;

  /// Other threads wait, without the GIL, since a callback of the thread that has the lock will need it.
  Lock enter(Access needed) {
    Lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const py::gil_scoped_release released;
      lock.lock();
    }
    if (state_.is_broken)
      throw Error("an analysis has failed in the middle of a change, so the e-graph is of no more use");
    if (state_.access < needed) {
      throw Error(needed == Access::rebuild ? "a callback cannot run rules on its own e-graph"
                                            : "make, join, prunes and a cost function cannot change the e-graph");
    }
    return lock;
  }
  /// Outside callbacks, whatever is read is up to date.
  Lock read() {
    Lock lock = enter(Access::read);
    if (state_.access == Access::rebuild) graph_.rebuild();
    return lock;
  }

  ClassId checked(std::int64_t id) const {
    if (id < 0 || std::cmp_greater_equal(id, graph_.id_bound()))
      throw Error(fmt::format("the e-graph has no class {}", id));
    return ClassId(static_cast<std::size_t>(id));
  }
  egraph::Reason reason_named(std::string_view name) { return reasons_.op(name); }

  static std::map<std::string, std::int64_t> by_name(std::span<const std::string> variables,
                                                     std::span<const ClassId> ids) {
    std::map<std::string, std::int64_t> bindings;
    for (std::size_t at = 0; at < ids.size(); ++at) bindings.emplace(variables[at], ids[at].index());
    return bindings;
  }

  std::pair<egraph::Term, std::vector<ClassId>> bound(const FlatTerm& nodes,
                                                      const std::map<std::string, std::int64_t>& bindings) {
    Names variables;
    egraph::Term term = term_of(nodes, state_.language, variables);
    std::vector<ClassId> ids;
    for (const std::string& name : variables) {
      if (!bindings.contains(name)) throw Error(fmt::format("nothing binds the variable {}", quote(name)));
      ids.push_back(checked(bindings.at(name)));
    }
    return {std::move(term), std::move(ids)};
  }

  egraph::Rule compile(const RuleSource& source) {
    const auto wrapped = [](const Callback& callback) {
      return [&callback](const egraph::Match& match) {
        return callback(match.root.index(), by_name(match.variables, match.bindings));
      };
    };
    egraph::Rule rule{.name = source.name, .subsumes = source.subsumes};
    rule.lhs = term_of(source.lhs, state_.language, rule.variables);
    rule.rhs = term_of(source.rhs, state_.language, rule.variables);
    if (!source.condition.empty())
      rule.condition = parse_condition_of(rule, source.condition, state_.language, source.name);
    if (source.test) rule.condition = wrapped(source.test);
    if (source.apply) rule.apply = wrapped(source.apply);
    return rule;
  }

  egraph::RuleSet compile(const Names& texts, const std::vector<RuleSource>& sources) {
    std::vector<std::vector<egraph::Rule>> files;
    for (const std::string& text : texts) files.push_back(egraph::parse_rules(text, state_.language));
    std::vector<egraph::Rule> rules;
    for (const RuleSource& source : sources) {
      rules.push_back(source.parsed ? files.at(source.parsed->first).at(source.parsed->second) : compile(source));
      rules.back().reason = reason_named(source.name);
    }
    return egraph::RuleSet(std::move(rules));
  }

  std::recursive_mutex mutex_;
  State state_;
  egraph::EGraph graph_;
  bool explains_;
  const GuardedFolding* folding_ = nullptr;
  const PythonAnalysis* analysis_ = nullptr;
  /// The names of reasons. The first is that of folding.
  egraph::Language reasons_;
};

FlatTerm parse_term(const std::string& text) {
  egraph::Language language;
  Names variables;
  const egraph::Pattern pattern = egraph::parse_pattern(text, language, variables, "term");
  return flat(pattern, language, variables);
}

std::string write_term(const FlatTerm& nodes) {
  egraph::Language language;
  Names variables;
  const egraph::Term term = term_of(nodes, language, variables);
  return to_string(term, language, variables);
}

/// The name and the sides of each rule of a file.
std::vector<std::tuple<std::string, FlatTerm, FlatTerm>> list_rules(const std::string& text, const std::string& file) {
  egraph::Language language;
  std::vector<std::tuple<std::string, FlatTerm, FlatTerm>> result;
  for (const egraph::Rule& rule : egraph::parse_rules(text, language, file))
    result.emplace_back(rule.name, flat(rule.lhs, language, rule.variables), flat(rule.rhs, language, rule.variables));
  return result;
}

void check_condition(const FlatTerm& lhs, const std::string& text, const std::string& place) {
  egraph::Language language;
  egraph::Rule rule;
  term_of(lhs, language, rule.variables);
  parse_condition_of(rule, text, language, place);
}

}  // namespace

void define_egraph(py::module_& module) {
  py::class_<RuleSource>(module, "RuleSource")
      .def(py::init<std::string, std::optional<std::pair<std::size_t, std::size_t>>, FlatTerm, FlatTerm, std::string,
                    Callback, Callback, bool>());
  py::class_<Engine>(module, "Engine")
      .def(py::init<const py::object&, const std::string&, bool>())
      .def("add", &Engine::add)
      .def("lookup", &Engine::lookup)
      .def("merge", &Engine::merge)
      .def("prune", &Engine::prune)
      .def("find", &Engine::find)
      .def("classes", &Engine::classes)
      .def("nodes", &Engine::nodes)
      .def("counts", &Engine::counts)
      .def("data", &Engine::data)
      .def("check_can_run", &Engine::check_can_run)
      .def("has_overflowed", &Engine::has_overflowed)
      .def("search", &Engine::search)
      .def("best", &Engine::best)
      .def("explain", &Engine::explain)
      .def("write", &Engine::write)
      .def("run", &Engine::run);
  module.def("parse_term", parse_term);
  module.def("write_term", write_term);
  module.def("list_rules", list_rules);
  module.def("check_condition", check_condition);
}

}  // namespace tautomer::python
