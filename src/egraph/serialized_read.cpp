#include <fmt/core.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>

#include "tautomer/egraph/serialized.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::egraph {
namespace {

/// Its keys point into the JSON, which must outlive it.
class SerializedReader {
 public:
  explicit SerializedReader(const std::string& file) : file_(file) {}

  Serialized read(const Json& document) {
    try {
      const Json& listed = document.at("nodes");
      part_ = "\"nodes\"";
      const Json::Object& nodes = listed.as_object();
      part_ = "node";
      graph_.nodes.reserve(nodes.size());
      class_of_node_.reserve(nodes.size());
      for (const auto& [id, node] : nodes) read_node(id, node);
      for (std::size_t node = 0; node < nodes.size(); ++node) read_children(nodes[node].second, graph_.nodes[node]);
      id_ = nullptr;
      if (const Json* roots = given(document, "root_eclasses")) read_roots(*roots);
      if (const Json* data = given(document, "class_data")) read_class_data(*data);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}{}", file_, part_, id_ == nullptr ? "" : " " + quote(*id_)), error.what());
    }
    return std::move(graph_);
  }

 private:
  using Positions = boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>>;

  static const Json* given(const Json& object, std::string_view key) {
    const Json* member = object.find(key);
    return member == nullptr || member->is_null() ? nullptr : member;
  }

  void read_node(const std::string& id, const Json& json) {
    id_ = &id;
    const std::string& eclass = json.at("eclass").as_string();
    const auto [entry, is_new] = classes_.try_emplace(eclass, static_cast<std::uint32_t>(classes_.size()));
    if (is_new) graph_.classes.push_back({.id = eclass});
    if (!class_of_node_.try_emplace(id, entry->second).second) throw Error("it is defined twice");
    Serialized::Node node{.id = id, .op = json.at("op").as_string(), .eclass = entry->second};
    // Writers put null for an infinite cost, which must not pass for the default.
    if (const Json* cost = json.find("cost")) {
      if (!cost->is_number()) throw Error("its cost is no finite number");
      node.cost = cost->as_number();
    }
    if (const Json* subsumed = given(json, "subsumed")) node.subsumed = subsumed->as_bool();
    graph_.nodes.push_back(std::move(node));
  }

  void read_children(const Json& json, Serialized::Node& node) {
    id_ = &node.id;
    const Json* children = given(json, "children");
    if (children == nullptr) return;
    node.children.reserve(children->as_array().size());
    for (const Json& child : children->as_array()) {
      const auto entry = class_of_node_.find(child.as_string());
      if (entry == class_of_node_.end()) throw Error(fmt::format("child {} names no node", quote(child.as_string())));
      node.children.push_back(entry->second);
    }
  }

  void read_roots(const Json& roots) {
    part_ = "\"root_eclasses\"";
    for (const Json& root : roots.as_array()) {
      const auto entry = classes_.find(root.as_string());
      if (entry == classes_.end()) throw Error(fmt::format("root {} names no class", quote(root.as_string())));
      graph_.roots.push_back(entry->second);
    }
  }

  void read_class_data(const Json& data) {
    part_ = "\"class_data\"";
    for (const auto& [id, members] : data.as_object()) {
      id_ = &id;
      const auto entry = classes_.find(id);
      if (entry == classes_.end() || members.is_null()) continue;
      for (const auto& [key, value] : members.as_object()) {
        if (value.is_string()) graph_.classes[entry->second].data.emplace_back(key, value.as_string());
      }
    }
  }

  const std::string& file_;
  /// What is being read, for messages.
  std::string_view part_ = "not an e-graph";
  const std::string* id_ = nullptr;
  Serialized graph_;
  Positions classes_;
  Positions class_of_node_;
};

}  // namespace

Serialized parse_serialized(std::string_view text, const std::string& file) {
  return SerializedReader(file).read(parse_json(text, file));
}

Serialized read_serialized(const std::string& path) { return parse_serialized(read_text(path), path); }

}  // namespace tautomer::egraph
