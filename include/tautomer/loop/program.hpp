#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tautomer/loop/value.hpp"

// A loop program: buffers, and nests of loops whose leaves are blocks. Each buffer that is no input has one block,
// which has its name and computes its elements. docs/schedules.md shows the text form.
namespace tautomer::loop {

enum class Role : std::uint8_t { input, output, temporary };
enum class Scope : std::uint8_t { global, shared, local };

struct Buffer {
  std::string name;
  ir::Type type;
  Role role = Role::temporary;
  Scope scope = Scope::global;
};

using Annotations = std::map<std::string, std::int64_t, std::less<>>;

struct Axis {
  std::string name;
  Size extent;
  bool reduces = false;
  /// In terms of the enclosing loops.
  Index binding;

  Index variable() const { return Index::variable(name, extent); }
};

/// The part of a buffer that one iteration of a consumer's loop needs, and that alone is stored.
struct Window {
  std::vector<Index> origin;
  ir::Shape shape;
};

struct Block {
  std::string name;
  /// Those of the buffer, and then those that `fold` combines over.
  std::vector<Axis> axes;
  /// Masks the iterations that overshoot.
  std::vector<Less> predicate;
  /// In terms of the axes. Change it with `set_value`.
  Value value;
  /// The names of the buffers that the value loads.
  std::vector<std::string> sources;
  /// Each element starts as the identity of the fold.
  std::optional<ir::Fold> fold;
  /// Set if it is computed under a consumer's loop.
  std::optional<Window> window;
  Annotations annotations;

  void set_value(Value new_value);
  bool reads(const std::string& buffer) const;
  /// Each axis by its name.
  Substitution bindings() const;
  /// The element that an iteration writes.
  std::vector<Index> target() const;
  /// Whether the loop of this variable runs over terms of the fold.
  bool reduces_over(const std::string& variable) const;
  bool varies_with(const std::string& variable) const;
};

enum class LoopKind : std::uint8_t { serial, parallel, vector, unrolled, gpu_block, gpu_thread };

struct Statement;

struct Loop {
  std::string name;
  Size extent;
  LoopKind kind = LoopKind::serial;
  std::vector<Statement> body;

  Index variable() const { return Index::variable(name, extent); }
};

struct Statement {
  std::variant<Loop, Block> content;

  Loop* loop() { return std::get_if<Loop>(&content); }
  const Loop* loop() const { return std::get_if<Loop>(&content); }
  Block* block() { return std::get_if<Block>(&content); }
  const Block* block() const { return std::get_if<Block>(&content); }
};

struct Program {
  std::vector<std::string> sizes;
  /// The program is defined where none of these is negative.
  std::vector<Size> requirements;
  /// The inputs, the outputs, and then the temporaries.
  std::vector<Buffer> buffers;
  /// Those of the root block.
  Annotations annotations;
  std::vector<Statement> nests;
  std::size_t loops_named = 0;

  /// Throws an `Error` if there is none.
  const Buffer& buffer(const std::string& name) const;
  std::string new_loop_name() { return "i" + std::to_string(loops_named++); }
  /// `stem`, with a number if a buffer has that name.
  std::string new_buffer_name(const std::string& stem) const;
};

/// The block under one new loop for each of its axes, which it binds.  With a window, it computes only that.
Statement nest_for(Block block, Program& program, const std::optional<Window>& window = {});

/// A block with the loops around it, the outermost first. The pointers last until the program changes.
struct Site {
  const Block* block = nullptr;
  std::vector<const Loop*> loops;

  /// The innermost loops, which hold nothing else.
  std::span<const Loop* const> own_loops() const;
  bool is_alone() const { return own_loops().size() == loops.size(); }
  /// Null if none runs over terms of the fold.
  const Loop* outermost_reduction() const;
  /// Null if there is none.
  const Loop* innermost_thread_loop() const;
};

/// In the order in which they run.
std::vector<Site> sites_of(const Statement& nest);
std::vector<Site> sites_of(const Program& program);
/// How many loops enclose all of some sites.
std::size_t common_depth(std::span<const Site> sites);

/// Where a block that has a window keeps it.
struct Home {
  /// Each iteration of this loop has a window of its own.
  const Loop* loop = nullptr;
  /// On a GPU, the threads of a block use one window together.
  bool is_shared = false;
};
/// `nest` holds `site`.
Home home_of(const Site& site, std::span<const Site> nest, Scope scope);

/// Throws an `Error` that says why, if a nest's loops cannot run as their kinds say.
void check_nest(const Statement& nest, const Program& program);

inline constexpr std::int64_t max_gpu_threads = 1024;

}  // namespace tautomer::loop
