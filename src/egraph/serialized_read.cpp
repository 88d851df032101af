#include <fmt/core.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>

#include "tautomer/egraph/serialized.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/json.hpp"

namespace tautomer::egraph {
namespace {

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
  using Positions = boost::unordered_flat_map<std::string, std::uint32_t, std::hash<std::string>>;

  /// Some writers give ids and operators as integers.
  static std::string name_of(const Json& name) {
    if (name.is_number() && !name.is_integer())
      throw Error("a number that names something must be an integer below 2^63");
    return name.is_integer() ? std::to_string(name.as_integer()) : name.as_string();
  }

  static const Json* given(const Json& object, std::string_view key) {
    const Json* member = object.find(key);
    return member == nullptr || member->is_null() ? nullptr : member;
  }

  void read_node(const std::string& id, const Json& json) {
    id_ = &id;
    const std::string eclass = name_of(json.at("eclass"));
    const auto [entry, is_new] = classes_.try_emplace(eclass, static_cast<std::uint32_t>(classes_.size()));
    if (is_new) graph_.classes.push_back({.id = eclass});
    if (!class_of_node_.try_emplace(id, entry->second).second) throw Error("it is defined twice");
    Serialized::Node node{.id = id, .op = name_of(json.at("op")), .eclass = entry->second};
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
      const auto entry = class_of_node_.find(name_of(child));
      if (entry == class_of_node_.end()) throw Error(fmt::format("child {} names no node", quote(name_of(child))));
      node.children.push_back(entry->second);
    }
  }

  void read_roots(const Json& roots) {
    part_ = "\"root_eclasses\"";
    for (const Json& root : roots.as_array()) {
      const auto entry = classes_.find(name_of(root));
      if (entry == classes_.end()) throw Error(fmt::format("root {} names no class", quote(name_of(root))));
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
