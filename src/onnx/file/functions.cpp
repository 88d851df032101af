#include "file/functions.hpp"

#include <algorithm>

#include "file/scopes.hpp"
#include "tautomer/support/error.hpp"

namespace tautomer::onnx {
namespace {

// The schema in use is older than these fields.
constexpr int node_overload_field = 8;
constexpr int function_defaults_field = 11;
constexpr int function_value_info_field = 12;
constexpr int function_overload_field = 13;

std::vector<std::string> newer_field(const google::protobuf::UnknownFieldSet& fields, int number) {
  std::vector<std::string> found;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      found.push_back(field.length_delimited());
    }
  }
  return found;
}

std::string overload_in(const google::protobuf::UnknownFieldSet& fields, int number) {
  const std::vector<std::string> found = newer_field(fields, number);
  return found.empty() ? std::string() : found.back();
}

std::string plain_domain(const std::string& domain) { return is_default_domain(domain) ? std::string() : domain; }

using Arguments = std::map<std::string, pb::AttributeProto>;

/// An attribute that refers to one that was not given is left out.
void put_in(const Arguments& arguments, pb::GraphProto& graph) {
  for (pb::NodeProto& node : *graph.mutable_node()) {
    for (int i = node.attribute_size(); i-- > 0;) {
      pb::AttributeProto& attribute = *node.mutable_attribute(i);
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) put_in(arguments, *attribute.mutable_g());
        for (pb::GraphProto& inner : *attribute.mutable_graphs()) put_in(arguments, inner);
      } else if (const auto given = arguments.find(attribute.ref_attr_name()); given != arguments.end()) {
        if (given->second.has_g() || given->second.graphs_size() > 0) throw Error("a graph is passed to a function");
        const std::string name = attribute.name();
        (attribute = given->second).set_name(name);
      } else {
        node.mutable_attribute()->DeleteSubrange(i, 1);
      }
    }
  }
}

}  // namespace

Functions::Functions(const pb::ModelProto& model) : model_(model) {
  for (const pb::FunctionProto& function : model.functions()) {
    const std::string overload = overload_in(function.unknown_fields(), function_overload_field);
    by_key_.try_emplace({plain_domain(function.domain()), function.name(), overload}, &function);
  }
}

const pb::FunctionProto* Functions::called_by(const pb::NodeProto& node) const {
  if (empty()) return nullptr;
  const auto found = by_key_.find(
      {plain_domain(node.domain()), node.op_type(), overload_in(node.unknown_fields(), node_overload_field)});
  return found == by_key_.end() ? nullptr : found->second;
}

bool Functions::shares_opsets(const pb::FunctionProto& function) const {
  return std::ranges::all_of(function.opset_import(), [&](const pb::OperatorSetIdProto& own) {
    return std::ranges::any_of(model_.opset_import(), [&](const pb::OperatorSetIdProto& opset) {
      return plain_domain(opset.domain()) == plain_domain(own.domain()) && opset.version() == own.version();
    });
  });
}

std::set<const pb::FunctionProto*> Functions::reached_from(std::vector<const pb::NodeProto*> nodes) const {
  std::set<const pb::FunctionProto*> reached;
  for (std::size_t at = 0; at < nodes.size() && !empty(); ++at) {
    for_each_node(*nodes[at], [&](const pb::NodeProto& node) {
      const pb::FunctionProto* function = called_by(node);
      if (function == nullptr || !reached.insert(function).second) return;
      nodes.insert(nodes.end(), function->node().pointer_begin(), function->node().pointer_end());
    });
  }
  return reached;
}

void clear_body(pb::FunctionProto& function) {
  function.clear_node();
  function.mutable_unknown_fields()->DeleteByNumber(function_value_info_field);
}

void instantiate(const pb::FunctionProto& function, const pb::NodeProto& call, pb::GraphProto& body) {
  Arguments arguments;
  for (const std::string& bytes : newer_field(function.unknown_fields(), function_defaults_field)) {
    pb::AttributeProto fallback;
    if (!fallback.ParseFromString(bytes)) throw Error("a default attribute is malformed");
    arguments[fallback.name()] = fallback;
  }
  for (const pb::AttributeProto& attribute : call.attribute()) arguments[attribute.name()] = attribute;
  *body.mutable_node() = function.node();
  for (const std::string& name : function.output()) body.add_output()->set_name(name);
  put_in(arguments, body);
}

}  // namespace tautomer::onnx
