#include "tautomer/ir/graph_text.hpp"
#include "tautomer/loop/lower.hpp"
#include "tautomer/loop/text.hpp"
#include "tautomer/schedule/schedule.hpp"
#include "testing.hpp"

using namespace tautomer;

namespace {

/// The loops are i0 and i1 of `exp`, i2 and i3 of `sum`, and i4 of `y`.
schedule::Schedule row_sums() {
  const ir::Graph graph = ir::parse_graph("input a: f32[n,24]\noutput y = sqrt(sum(exp(a), axis=1))", "test");
  return schedule::Schedule(loop::lower(graph, graph.outputs()).program);
}

}  // namespace

TEST_CASE("an illegal edit gives its reason, and changes nothing") {
  schedule::Schedule schedule = row_sums();
  const std::string before = to_string(schedule.program());
  CHECK_ERROR(schedule.run("bind", {"i2", "vector"}), "must hold one block and no loop");
  CHECK_ERROR(schedule.run("bind", {"i1", "parallel"}), "not outermost");
  CHECK_ERROR(schedule.run("bind", {"i0", "thread"}), "needs a fixed extent");
  CHECK_ERROR(schedule.run("bind", {"i0", "sideways"}), "none of its choices");
  CHECK_ERROR(schedule.run("fuse", {"i2", "i3"}), "cannot be fused with a spatial one");
  CHECK_ERROR(schedule.run("fuse", {"i1", "i0"}), "is not all that loop i1 holds");
  CHECK_ERROR(schedule.run("split", {"i1", 0, -1}), "positive factors");
  CHECK_ERROR(schedule.run("reorder", {"i0", "i3"}), "not in the same nest");
  CHECK_ERROR(schedule.run("reorder", {"i0", "i0"}), "listed twice");
  CHECK_ERROR(schedule.run("inline", {"sum"}), "is a reduction");
  CHECK_ERROR(schedule.run("inline", {"y"}), "is an output");
  CHECK_ERROR(schedule.run("compute_at", {"exp", "i4"}), "no loop around all consumers");
  CHECK_ERROR(schedule.run("compute_at", {"y", "i0"}), "has no consumer");
  CHECK_ERROR(schedule.run("set_scope", {"y", "shared"}), "stays global");
  CHECK_ERROR(schedule.run("cache_read", {"y", "a"}), "does not read");
  CHECK_ERROR(schedule.run("annotate", {"root", "a*/b", 1}), "no name for an annotation");
  CHECK_ERROR(schedule.run("block", {"nowhere"}), "there is no block");
  CHECK_ERROR(schedule.run("split", {}), "an argument is missing");
  CHECK(to_string(schedule.program()) == before);
  CHECK(schedule.trace().empty());
}

TEST_CASE("the terms of a reduction are not shared out") {
  schedule::Schedule schedule = row_sums();
  schedule.run("reorder", {"i3", "i2"});
  CHECK_ERROR(schedule.run("bind", {"i3", "parallel"}), "would race");
  CHECK_ERROR(schedule.run("bind", {"i3", "thread"}), "must lie outside");
}

TEST_CASE("a reduction of a few terms can be inlined") {
  const ir::Graph graph = ir::parse_graph("input a: f32[n,3]\noutput y = sqrt(sum(a, axis=1))", "test");
  schedule::Schedule schedule(loop::lower(graph, graph.outputs()).program);
  schedule.run("inline", {"sum"});
  CHECK(to_string(schedule.program()).ends_with("y[v0] = sqrt(add(add(a[v0, 0], a[v0, 1]), a[v0, 2]))\n"));
}

TEST_CASE("a mistake in a program's text is located") {
  const std::string start =
      "loops 1\ninput a: f32[4]\noutput y: f32[4]\nblock root\n  for i0 < 4\n    block y(v0 < 4 = i0)\n";
  CHECK_ERROR(loop::parse_program(start + "      y[v0] = a[v1]", "p"), "p:7:19: 'v1' is no size");
  CHECK_ERROR(loop::parse_program(start + "      y[v0] = y[v0]", "p"), "is not written before this");
  CHECK_ERROR(loop::parse_program(start + "      y[v0] = add(a[v0], i64(1))", "p"), "types differ");
  CHECK_ERROR(loop::parse_program("loops 2", "p"), "version 1");
}
