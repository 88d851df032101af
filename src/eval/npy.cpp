#include "tautomer/eval/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "tautomer/support/file.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/text.hpp"
#include "tensor_kernels.hpp"

namespace tautomer::eval {
namespace {

using ir::ElementType;

constexpr std::string_view magic = "\x93NUMPY";
/// The header is a Python literal.
constexpr std::string_view spaces = " \t\n\r\f";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's name for a type, less the byte order.
std::string type_code(ElementType element) {
  const char integer_kind = ir::is_unsigned(element) ? 'u' : 'i';
  const char kind = ir::is_integer(element) ? integer_kind : (ir::is_float(element) ? 'f' : 'b');
  return kind + std::to_string(ir::byte_width(element));
}

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

/// The rest of the header, from the value of `key` on.
std::string_view field(std::string_view header, std::string_view key) {
  std::size_t at = header.find(fmt::format("'{}'", key));
  if (at == std::string_view::npos) at = header.find(fmt::format("\"{}\"", key));
  if (at == std::string_view::npos) throw Error(fmt::format("the header lacks '{}'", key));
  header.remove_prefix(at + key.size() + 2);
  skip(header, spaces);
  skip(header, ":");
  skip(header, spaces);
  return header;
}

/// The spellings that `numpy.dtype` takes on a 64-bit Linux.
ElementType parse_type(std::string_view code) {
  using enum ElementType;
  constexpr auto spellings = std::to_array<std::pair<ElementType, std::string_view>>({
      {f16, "f2 e float16 half"},
      {f32, "f4 f float32 single"},
      {f64, "f8 d float64 double float"},
      {i8, "i1 b int8 byte"},
      {i16, "i2 h int16 short"},
      {i32, "i4 i int32 intc"},
      {i64, "i8 l q n p int64 int int_ intp long longlong"},
      {u8, "u1 B uint8 ubyte"},
      {u16, "u2 H uint16 ushort"},
      {u32, "u4 I uint32 uintc"},
      {u64, "u8 L Q N P uint64 uint uintp ulong ulonglong"},
      {boolean, "b1 ? bool bool_"},
  });
  for (const auto& [element, names] : spellings) {
    if (std::ranges::count(split(names, ' '), code) != 0) return element;
  }
  throw Error(fmt::format("elements of type {} are not supported, only floats, integers and booleans", quote(code)));
}

ir::Extents parse_extents(std::string_view text) {
  if (!text.starts_with('(')) throw Error("the header's shape is malformed");
  text.remove_prefix(1);
  ir::Extents extents;
  for (skip(text, spaces); !text.starts_with(')'); skip(text, "L, \t\n\r\f")) {
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), extents.emplace_back());
    if (failure != std::errc() || extents.back() < 0) throw Error("the header's shape is malformed");
    if (extents.size() > ir::max_rank) throw Error(fmt::format("a tensor has at most {} axes", ir::max_rank));
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  }
  return extents;
}

/// Removes the header from `bytes` and returns it.
std::string_view take_header(std::string_view& bytes) {
  if (!bytes.starts_with(magic)) {
    throw Error(bytes.starts_with("PK") ? "an .npz archive, not an .npy file" : "not an .npy file");
  }
  const auto take = [&](std::size_t count) {
    if (bytes.size() < count) throw Error("the file ends within its header");
    const std::string_view part = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return part;
  };
  const int version = static_cast<unsigned char>(take(magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3) throw Error(fmt::format("version {} of the .npy format is not supported", version));
  std::size_t length = 0;
  for (int i = 0; i < (version == 1 ? 2 : 4); ++i) {
    length |= std::size_t{static_cast<unsigned char>(take(1)[0])} << (8 * i);
  }
  return take(length);
}

ir::Tensor parse_npy(std::string_view bytes) {
  const std::string_view header = take_header(bytes);
  std::string_view code = field(header, "descr");
  if (code.starts_with('[')) throw Error("structured arrays are not supported");
  skip(code, "'\"");
  const bool swapped = code.starts_with(native_order == '<' ? '>' : '<');
  skip(code, "<>|=");
  const ElementType element = parse_type(code.substr(0, code.find_first_of("'\"")));
  const ir::Extents extents = parse_extents(field(header, "shape"));

  const std::size_t width = ir::byte_width(element);
  const std::size_t count = ir::element_count(extents);
  if (bytes.size() % width != 0 || bytes.size() / width != count) {
    throw Error(fmt::format("the header announces {}, but {} bytes follow it",
                            to_string(ir::Type{element, ir::to_shape(extents)}), bytes.size()));
  }
  Storage storage = allocate(element, count);
  char* data = storage.fill_as<char>();
  std::ranges::copy(bytes, data);
  for (std::size_t i = 0; swapped && i < count; ++i) std::reverse(data + i * width, data + (i + 1) * width);
  if (element == ElementType::boolean) std::transform(data, data + count, data, [](char x) { return x != 0; });

  const std::string_view is_fortran = field(header, "fortran_order");
  if (!is_fortran.starts_with("True") && !is_fortran.starts_with("False")) {
    throw Error("the header's 'fortran_order' is neither True nor False");
  }
  if (is_fortran.starts_with("True")) {
    View<Storage> stored{storage, Layout::dense({extents.rbegin(), extents.rend()})};
    std::ranges::reverse(stored.layout.extents);
    std::ranges::reverse(stored.layout.strides);
    const Layout target = Layout::dense(extents);
    storage = TensorKernels::assemble({&stored, 1}, {&target, 1}, count);
  }
  return tensor_of(storage, extents);
}

}  // namespace

ir::Tensor read_npy(const std::string& path) {
  const MappedFile file(path);
  return at_place(path, [&] { return parse_npy(file.bytes()); });
}

void write_npy(const std::string& path, const ir::Tensor& tensor) {
  const ElementType element = tensor.element() == ElementType::bf16 ? ElementType::f32 : tensor.element();
  std::string shape;
  for (const std::int64_t extent : tensor.extents()) shape += fmt::format("{}{}", shape.empty() ? "" : ", ", extent);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   ir::byte_width(element) == 1 ? '|' : native_order, type_code(element), shape,
                                   tensor.extents().size() == 1 ? "," : "");
  // The format wants the data to start at a multiple of 64 bytes.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ') += '\n';

  AtomicFile file(path);
  file.write(magic);
  file.write(std::string{1, 0, static_cast<char>(header.size() & 0xffU), static_cast<char>(header.size() >> 8U)});
  file.write(header);
  file.write(tensor_of(convert(storage_of(tensor), element), tensor.extents()).bytes());
  file.commit();
}

}  // namespace tautomer::eval
