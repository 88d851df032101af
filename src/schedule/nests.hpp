#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "tautomer/schedule/primitives.hpp"

// What the edits share. Each works on a copy of one nest, which replaces the original once it has passed the checks.
namespace tautomer::schedule {

/// The statement of this loop or block within `statement`; null if there is none.
const loop::Statement* find_in(const loop::Statement& statement, const std::string& name, bool is_loop);
loop::Statement& statement_in(loop::Statement& nest, const std::string& name, bool is_loop);
/// The position of the nest that holds it. Throws an `Error` if there is none.
std::size_t nest_with(const Program& program, const std::string& name, bool is_loop);

void for_each_block(loop::Statement& statement, const std::function<void(loop::Block&)>& visit);
void commit(Program& program, std::size_t position, loop::Statement nest);

}  // namespace tautomer::schedule
