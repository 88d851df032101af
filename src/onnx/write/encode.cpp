#include "write/encode.hpp"

#include <algorithm>
#include <array>

#include "tautomer/target/onnx_forms.hpp"
#include "tautomer/target/onnxruntime_bugs.hpp"

namespace tautomer::onnx {
namespace {

using ir::Shape;
using ir::Size;

struct AttributeName {
  std::string_view operation;
  std::string_view ours;
  const char* theirs;
  bool is_left_out_at_default = false;
};

/// The attributes that ONNX has too.
constexpr auto attribute_names = std::to_array<AttributeName>({
    {"leaky_relu", "alpha", "alpha"},
    {"elu", "alpha", "alpha"},
    {"selu", "alpha", "alpha"},
    {"selu", "gamma", "gamma"},
    {"hard_sigmoid", "alpha", "alpha"},
    {"hard_sigmoid", "beta", "beta"},
    {"einsum", "equation", "equation"},
    {"gemm", "alpha", "alpha"},
    {"gemm", "beta", "beta"},
    {"gemm", "trans_a", "transA"},
    {"gemm", "trans_b", "transB"},
    {"softmax", "axis", "axis"},
    {"log_softmax", "axis", "axis"},
    {"layer_norm", "axis", "axis"},
    {"layer_norm", "epsilon", "epsilon"},
    {"rms_norm", "axis", "axis"},
    {"rms_norm", "epsilon", "epsilon"},
    {"batch_norm", "epsilon", "epsilon"},
    {"conv", "dilations", "dilations"},
    {"conv", "group", "group"},
    {"conv", "pads", "pads"},
    {"conv", "strides", "strides"},
    {"avg_pool", "count_pads", "count_include_pad"},
    {"avg_pool", "kernel", "kernel_shape"},
    {"avg_pool", "pads", "pads"},
    {"avg_pool", "strides", "strides"},
    {"transpose", "perm", "perm"},
    {"concat", "axis", "axis"},
    {"gather", "axis", "axis"},
    {"gather_elements", "axis", "axis"},
    {"scatter_elements", "axis", "axis"},
    {"pad_from", "mode", "mode"},
    {"triangle", "upper", "upper"},
    {"argmax", "axis", "axis"},
    {"argmax", "keepdims", "keepdims"},
    {"argmin", "axis", "axis"},
    {"argmin", "keepdims", "keepdims"},
    {"cumsum", "exclusive", "exclusive"},
    {"cumsum", "reverse", "reverse"},
    {"instance_norm", "epsilon", "epsilon"},
    {"group_norm", "epsilon", "epsilon"},
    {"group_norm", "groups", "num_groups"},
    {"normalize", "axis", "axis"},
    {"normalize", "order", "p"},
    {"local_response_norm", "alpha", "alpha"},
    {"local_response_norm", "beta", "beta"},
    {"local_response_norm", "bias", "bias"},
    {"local_response_norm", "size", "size"},
    {"conv_transpose", "dilations", "dilations"},
    {"conv_transpose", "group", "group"},
    {"conv_transpose", "output_pads", "output_padding"},
    {"conv_transpose", "pads", "pads"},
    {"conv_transpose", "strides", "strides"},
    {"max_pool", "kernel", "kernel_shape"},
    {"max_pool", "pads", "pads"},
    {"max_pool", "strides", "strides"},
    {"resize", "coordinates", "coordinate_transformation_mode"},
    {"resize", "cubic", "cubic_coeff_a"},
    {"resize", "exclude_outside", "exclude_outside"},
    {"resize", "mode", "mode"},
    {"resize", "rounding", "nearest_mode"},
    {"attention", "scale", "scale"},
    {"attention", "heads", "q_num_heads", true},
    {"attention", "key_heads", "kv_num_heads", true},
    {"multi_head_attention", "scale", "scale"},
    {"multi_head_attention", "heads", "num_heads"},
    {"rotary_embedding", "heads", "num_heads", true},
    {"rotary_embedding", "interleaved", "interleaved"},
    // Older opsets lack these.
    {"argmax", "last", "select_last_index", true},
    {"argmin", "last", "select_last_index", true},
    {"gather_nd", "batch_axes", "batch_dims", true},
    {"scatter_elements", "reduction", "reduction", true},
    {"scatter_nd", "reduction", "reduction", true},
});

bool is_at_default(const ir::Operation& operation, std::string_view name) {
  return operation.attribute(name) ==
         std::ranges::find(operation.op().attributes, name, &ir::AttributeSpec::name)->fallback;
}

WireId cast_sizes(WireId sizes, ir::ElementType element, Draft& draft) {
  return element == ir::ElementType::i64
             ? sizes
             : draft.add_node("Cast", {sizes}, {{"to", std::int64_t{data_type_of(element)}}});
}

/// One node under construction.
class NodeEncoder {
 public:
  NodeEncoder(const target::OnnxNode& node, std::string_view op, std::vector<WireId> inputs, Draft& draft)
      : node_(node), operation_(node.operation), op_(op), inputs_(std::move(inputs)), draft_(draft) {}

  /// A list that is an attribute before opset `moved_in`, and the next input from then on.
  NodeEncoder& list(const char* name, std::int64_t moved_in, const Integers& values) {
    if (node_.opset < moved_in) {
      attributes_.emplace_back(name, values);
    } else {
      inputs_.push_back(draft_.add_list(values));
    }
    return *this;
  }

  void translate(SizeWires& sizes) {
    copy_attributes();
    if (op_.starts_with("Reduce")) reduction();
    if (operation_.is("reshape")) reshape(sizes);
    if (op_ == "Slice") slice(sizes);
    if (op_ == "Expand") inputs_.push_back(sizes.vector(target::expansion(shape(0), operation_.sizes("shape"))));
    if (operation_.is("expand_dims")) list("axes", 13, {operation_.integer("axis")});
    if (op_ == "Pad") pad(sizes);
    if (operation_.is("tile")) inputs_.push_back(sizes.vector(operation_.sizes("repeats")));
    if (operation_.is("triangle")) inputs_.push_back(sizes.scalar(operation_.size("diagonal")));
    if (operation_.is("cumsum")) inputs_.push_back(sizes.scalar(operation_.size("axis")));
    if (operation_.is("arange")) range(sizes);
    if (operation_.is("resize")) resize(sizes);
    if (operation_.is("fmod")) attributes_.emplace_back("fmod", std::int64_t{1});
    if (operation_.is("max_pool") && node_.opset >= 10)
      attributes_.emplace_back("dilations", operation_.integers("dilations"));
    if (op_ == "Gelu" && operation_.flag("approximate")) attributes_.emplace_back("approximate", "tanh");
    if (operation_.is("cast")) cast();
    if (op_.starts_with("Conv")) {
      if (const auto kernel = ir::constant_extents({shape(1).begin() + 2, shape(1).end()}))
        attributes_.emplace_back("kernel_shape", *kernel);
    }
    if (operation_.is("matmul")) matmul(sizes);
    if (op_ == "MultiHeadAttention" && inputs_.size() == 4) inputs_.insert(inputs_.end() - 1, 2, WireId());
    if (op_ == "RotaryEmbedding" && !target::extension_name(node_).empty())
      std::rotate(inputs_.begin() + 1, inputs_.end() - 1, inputs_.end());
  }

  WireId add() { return draft_.add_node(std::string(op_), std::move(inputs_), std::move(attributes_)); }

 private:
  const Shape& shape(std::size_t operand) const { return node_.operands[operand].shape; }

  void copy_attributes() {
    for (const auto& [operation, ours, theirs, is_left_out_at_default] : attribute_names) {
      if (!operation_.is(operation) || (is_left_out_at_default && is_at_default(operation_, ours))) continue;
      const ir::Attribute& value = operation_.attribute(ours);
      if (const auto* size = std::get_if<Size>(&value)) attributes_.emplace_back(theirs, size->constant_part());
      if (const auto* real = std::get_if<double>(&value)) attributes_.emplace_back(theirs, static_cast<float>(*real));
      if (const auto* text = std::get_if<std::string>(&value)) attributes_.emplace_back(theirs, *text);
      if (const auto* list = std::get_if<Shape>(&value); list != nullptr && !list->empty()) {
        attributes_.emplace_back(theirs, operation_.integers(ours));
      }
    }
  }

  void cast() {
    const ir::ElementType to = ir::parse_element_type(operation_.text("to"));
    if (target::is_refused_cast(node_)) {
      op_ = "Identity";
    } else {
      attributes_.emplace_back("to", std::int64_t{data_type_of(to)});
    }
  }

  void reduction() {
    const Integers axes = operation_.integers("axis");
    if (axes.empty()) {
      op_ = "Identity";
      return;
    }
    if (target::runs_as_global_pool(node_)) {
      op_ = "GlobalAveragePool";
      return;
    }
    list("axes", operation_.is("sum") ? 13 : 18, axes);
    attributes_.emplace_back("keepdims", operation_.integer("keepdims"));
  }

  void reshape(SizeWires& sizes) {
    const target::ReshapeForm form = target::reshape_form(node_);
    op_ = form.op;
    if (form.allows_zero) attributes_.emplace_back("allowzero", std::int64_t{1});
    if (op_ == "Reshape") {
      inputs_.push_back(sizes.vector(form.sizes));
    } else {
      list("axes", 13, *ir::constant_extents(form.sizes));
    }
  }

  void slice(SizeWires& sizes) {
    const bool is_strided = operation_.is("strided_slice");
    const target::SliceBounds bounds = is_strided ? *target::strided_bounds(node_) : target::slice_bounds(node_);
    for (const auto& [theirs, bound] : {std::pair("starts", bounds.start), std::pair("ends", bounds.stop)}) {
      if (bound.is_constant()) {
        list(theirs, 10, {bound.constant_part()});
      } else {
        inputs_.push_back(sizes.vector({bound}));
      }
    }
    list("axes", 10, {operation_.integer("axis")});
    if (is_strided) list("steps", 10, {operation_.integer("step")});
  }

  void pad(SizeWires& sizes) {
    if (node_.opset < 11) {
      attributes_.emplace_back("pads", operation_.integers("pads"));
    } else {
      inputs_.insert(inputs_.begin() + 1, sizes.vector(operation_.sizes("pads")));
    }
  }

  void range(SizeWires& sizes) {
    const ir::ElementType element = ir::parse_element_type(operation_.text("type"));
    const Size& start = operation_.size("start");
    const Size& step = operation_.size("step");
    for (const Size& bound : {start, start + (step * operation_.sizes("shape").front()), step}) {
      inputs_.push_back(bound.is_constant() ? draft_.add_scalar(bound.constant_part(), element)
                                            : cast_sizes(sizes.scalar(bound), element, draft_));
    }
  }

  void resize(SizeWires& sizes) {
    if (inputs_.size() == 1) inputs_.insert(inputs_.end(), {WireId(), sizes.vector(operation_.sizes("shape"))});
    inputs_.insert(inputs_.begin() + 1, WireId());
  }

  void matmul(SizeWires& sizes) {
    if (target::needs_einsum(node_)) {
      op_ = "Einsum";
      attributes_.emplace_back("equation", target::vector_product_equation(shape(0).size()));
    }
    if (shape(0).size() < 2 || shape(1).size() < 2 || node_.opset < 8) return;
    const std::array safe = target::safe_operand_shapes(shape(0), shape(1), node_.ranges);
    for (std::size_t i = 0; i < safe.size(); ++i) {
      if (safe[i] == shape(i)) continue;
      inputs_[i] = draft_.add_node("Expand", {inputs_[i], sizes.vector(target::expansion(shape(i), safe[i]))});
    }
  }

  const target::OnnxNode& node_;
  const ir::Operation& operation_;
  std::string_view op_;
  std::vector<WireId> inputs_;
  std::vector<DraftAttribute> attributes_;
  Draft& draft_;
};

WireId encode_sizes(const ir::Operation& operation, Draft& draft, SizeWires& sizes) {
  const ir::ElementType element = ir::parse_element_type(operation.text("type"));
  const Integers extents = operation.integers("shape");
  if (const std::optional<Integers> numbers = ir::constant_extents(operation.sizes("values"))) {
    if (!is_float(element)) return draft.add_weight(ir::Tensor::of_integers(element, extents, *numbers));
    return draft.add_weight(
        ir::Tensor::of_reals(element, extents, std::vector<double>(numbers->begin(), numbers->end())));
  }
  if (extents.empty()) return cast_sizes(sizes.scalar(operation.sizes("values").front()), element, draft);
  const WireId list = sizes.vector(operation.sizes("values"));
  return cast_sizes(extents.size() == 1 ? list : draft.add_node("Reshape", {list, draft.add_list(extents)}), element,
                    draft);
}

}  // namespace

WireId encode(const target::OnnxNode& node, std::vector<WireId> inputs, Draft& draft, SizeWires& sizes) {
  if (node.operation.is("sizes")) return encode_sizes(node.operation, draft, sizes);
  const std::string_view extension = target::extension_name(node);
  NodeEncoder encoder(node, extension.empty() ? target::onnx_name(node.operation) : extension, std::move(inputs),
                      draft);
  encoder.translate(sizes);
  const WireId result = encoder.add();
  if (!extension.empty()) draft.nodes.back().domain = "com.microsoft";
  const std::optional<Size> guarded = target::size_to_guard(node);
  if (!guarded) return result;
  const ir::Type type = ir::apply(node.operation, node.operands).type();
  const WireId zeros = draft.add_node("Expand", {draft.add_scalar(0, type.element), sizes.vector(type.shape)});
  return encode_conditional(sizes.scalar(*guarded), {result, zeros}, {{type}}, draft).front();
}

std::vector<WireId> encode_conditional(WireId size, std::vector<WireId> results, DraftConditional conditional,
                                       Draft& draft) {
  results.insert(results.begin(), draft.add_node("Greater", {size, draft.add_scalar(0)}));
  DraftNode node{.op = "If", .inputs = std::move(results), .conditional = std::move(conditional)};
  while (node.outputs.size() < node.conditional->result_types.size()) node.outputs.push_back(draft.add_wire());
  return draft.nodes.emplace_back(std::move(node)).outputs;
}

WireId encode_from_front(const ir::Tensor& indices, const Size& length, Draft& draft, SizeWires& sizes) {
  Integers offsets;
  Integers wraps;
  for (std::size_t i = 0; i < indices.element_count(); ++i) {
    wraps.push_back(indices.integer_at(i) < 0 ? 1 : 0);
    offsets.push_back(indices.integer_at(i) + (length.is_constant() ? wraps.back() * length.constant_part() : 0));
  }
  const auto stored = [&](const Integers& values) {
    return draft.add_weight(ir::Tensor::of_integers(ir::ElementType::i64, indices.extents(), values));
  };
  if (length.is_constant()) return stored(offsets);
  WireId shift = sizes.scalar(length);
  if (std::ranges::count(wraps, 0) != 0) shift = draft.add_node("Mul", {shift, stored(wraps)});
  return draft.add_node("Add", {shift, stored(offsets)});
}

WireId encode_through_column(const target::OnnxNode& node, std::vector<WireId> inputs, Draft& draft) {
  inputs[1] = NodeEncoder(node, "Unsqueeze", {inputs[1]}, draft).list("axes", 13, {1}).add();
  const WireId product = draft.add_node("MatMul", std::move(inputs));
  return NodeEncoder(node, "Squeeze", {product}, draft)
      .list("axes", 13, {std::ssize(node.operands[0].shape) - 1})
      .add();
}

}  // namespace tautomer::onnx
