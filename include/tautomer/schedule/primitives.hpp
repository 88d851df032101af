#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tautomer/loop/program.hpp"

// Queries and edits of a loop program, which name loops and blocks. An edit keeps what the program computes. One that
// cannot throws an `Error` with the reason, and leaves the program as it was.
namespace tautomer::schedule {

using loop::Program;
using Names = std::vector<std::string>;

loop::Site site_of(const Program& program, const std::string& block);
const loop::Loop& loop_named(const Program& program, const std::string& name);
/// In the order in which they run.
std::vector<loop::Site> consumers_of(const Program& program, const std::string& block);

/// Loops of which each holds only the next become one.
std::string fuse(Program& program, const Names& loops);
/// One loop for each factor, the outermost first. One factor is `inferred`, and rounds up.
Names split(Program& program, const std::string& loop, std::span<const std::int64_t> factors);
inline constexpr std::int64_t inferred = -1;
/// The loops take each other's places, in this order. Those between them stay.
void reorder(Program& program, const Names& loops);
void bind(Program& program, const std::string& loop, loop::LoopKind kind);
/// Around the nest of a block.
std::string add_unit_loop(Program& program, const std::string& block);

/// The block's consumers compute its elements for themselves. A reduction must have a few terms, which are written out.
void inline_block(Program& program, const std::string& block);
bool can_inline(const Program& program, const std::string& block);
/// Moves a block under a loop that encloses its consumers, to compute just what each iteration needs.
void compute_at(Program& program, const std::string& block, const std::string& loop);
/// What that would give the block as its window; nothing if it would be refused.
std::optional<loop::Window> window_at(const Program& program, const std::string& block, const std::string& loop);
void set_scope(Program& program, const std::string& block, loop::Scope scope);
/// `block` may be "root".
void annotate(Program& program, const std::string& block, const std::string& key, std::int64_t value);

/// A new block that copies a buffer, and that `block` then reads in its place.
std::string cache_read(Program& program, const std::string& block, const std::string& buffer);
/// A new block that does the work of `block`, which then only copies the result.
std::string cache_write(Program& program, const std::string& block);

}  // namespace tautomer::schedule
