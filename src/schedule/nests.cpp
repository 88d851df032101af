#include "nests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tautomer/support/error.hpp"

namespace tautomer::schedule {

const loop::Statement* find_in(const loop::Statement& statement, const std::string& name, bool is_loop) {
  if (const loop::Block* block = statement.block()) return !is_loop && block->name == name ? &statement : nullptr;
  if (is_loop && statement.loop()->name == name) return &statement;
  for (const loop::Statement& inner : statement.loop()->body) {
    if (const loop::Statement* found = find_in(inner, name, is_loop)) return found;
  }
  return nullptr;
}

loop::Statement& statement_in(loop::Statement& nest, const std::string& name, bool is_loop) {
  const loop::Statement* found = find_in(nest, name, is_loop);
  if (found == nullptr) throw Error(fmt::format("{} is not in the same nest", quote(name)));
  return const_cast<loop::Statement&>(*found);
}

std::size_t nest_with(const Program& program, const std::string& name, bool is_loop) {
  for (std::size_t position = 0; position < program.nests.size(); ++position) {
    if (find_in(program.nests[position], name, is_loop) != nullptr) return position;
  }
  throw Error(fmt::format("there is no {} {}", is_loop ? "loop" : "block", quote(name)));
}

void for_each_block(loop::Statement& statement, const std::function<void(loop::Block&)>& visit) {
  if (loop::Block* block = statement.block()) return visit(*block);
  for (loop::Statement& inner : statement.loop()->body) for_each_block(inner, visit);
}

void commit(Program& program, std::size_t position, loop::Statement nest) {
  check_nest(nest, program);
  program.nests[position] = std::move(nest);
}

loop::Site site_of(const Program& program, const std::string& block) {
  const std::vector<loop::Site> sites = sites_of(program.nests[nest_with(program, block, false)]);
  return *std::ranges::find_if(sites, [&](const loop::Site& site) { return site.block->name == block; });
}

const loop::Loop& loop_named(const Program& program, const std::string& name) {
  return *find_in(program.nests[nest_with(program, name, true)], name, true)->loop();
}

namespace {

bool has_reader(const loop::Statement& statement, const std::string& buffer) {
  if (const loop::Block* block = statement.block()) return block->reads(buffer);
  return std::ranges::any_of(statement.loop()->body,
                             [&](const loop::Statement& inner) { return has_reader(inner, buffer); });
}

}  // namespace

std::vector<loop::Site> consumers_of(const Program& program, const std::string& block) {
  std::vector<loop::Site> consumers;
  for (const loop::Statement& nest : program.nests) {
    if (!has_reader(nest, block)) continue;
    std::ranges::copy_if(sites_of(nest), std::back_inserter(consumers),
                         [&](const loop::Site& site) { return site.block->reads(block); });
  }
  return consumers;
}

}  // namespace tautomer::schedule
