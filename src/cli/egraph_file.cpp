#include "egraph_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tautomer/egraph/language.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/suggest.hpp"

namespace tautomer::cli {
namespace {

using egraph::Serialized;

/// A file need not be closed under congruence, so several classes may hold a term.
std::set<std::uint32_t> classes_with_term(const Serialized& graph, const std::string& text) {
  egraph::Language language;
  const egraph::Term term = egraph::parse_term(text, language, "--root");
  std::vector<std::set<std::uint32_t>> classes(term.size());
  const auto holds = [&](std::uint32_t eclass, egraph::Term::Index part) { return classes[part].contains(eclass); };
  for (egraph::Term::Index part = 0; part < term.size(); ++part) {
    for (const Serialized::Node& node : graph.nodes) {
      if (node.op == language.name(term.op(part)) && std::ranges::equal(node.children, term.children(part), holds))
        classes[part].insert(node.eclass);
    }
  }
  return classes.back();
}

std::uint32_t class_named(const Serialized& graph, const std::string& name, const std::string& path) {
  if (const auto eclass = std::ranges::find(graph.classes, name, &Serialized::Class::id); eclass != graph.classes.end())
    return static_cast<std::uint32_t>(eclass - graph.classes.begin());
  if (const auto node = std::ranges::find(graph.nodes, name, &Serialized::Node::id); node != graph.nodes.end())
    return node->eclass;
  const std::set<std::uint32_t> classes = classes_with_term(graph, name);
  if (classes.size() == 1) return *classes.begin();
  if (!classes.empty()) {
    throw Error(path,
                fmt::format("--root: several classes hold {}, such as {} and {}", quote(name),
                            quote(graph.classes[*classes.begin()].id), quote(graph.classes[*classes.rbegin()].id)));
  }
  std::vector<std::string> ids;
  for (const Serialized::Class& eclass : graph.classes) ids.push_back(eclass.id);
  throw Error(path,
              fmt::format("--root: {} is no class, node or term of the e-graph{}", quote(name), suggestion(name, ids)));
}

}  // namespace

Argument roots_argument(std::vector<std::string>& roots) {
  return {"--root", &roots, "CLASS",
          "In place of the e-graph's roots: a class's or a node's id, or a term; may be repeated"};
}

Serialized read_egraph(const std::string& path, const std::vector<std::string>& roots) {
  Serialized graph = egraph::read_serialized(path);
  if (!roots.empty()) graph.roots.clear();
  for (const std::string& root : roots) graph.roots.push_back(class_named(graph, root, path));
  if (graph.roots.empty()) {
    throw Error(path, "there is nothing to extract: 'root_eclasses' lists no class; name one with --root" +
                          (graph.classes.empty() ? "" : ", such as --root " + quote(graph.classes.back().id)));
  }
  return graph;
}

}  // namespace tautomer::cli
