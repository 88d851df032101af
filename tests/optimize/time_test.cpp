#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "outcome.hpp"
#include "tautomer/ir/term.hpp"
#include "tautomer/prove/prove.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/target/targets.hpp"
#include "testing.hpp"

using namespace tautomer;
using namespace tautomer::optimize;
using namespace tautomer::testing;

namespace {

target::Profile profile_of(const std::string& text) {
  const std::string path = std::filesystem::temp_directory_path() / fmt::format("profile-{}.json", getpid());
  write_file(path, text);
  const std::shared_ptr<void> removal(nullptr, [&](void*) { std::filesystem::remove(path); });
  return target::Profile::read(path);
}

target::Profile with_kernels(const std::string& kernels) {
  return profile_of(R"({"format": "tautomer-profile", "version": 1, "node": 1000, "kernels": {)" + kernels + "}}");
}

/// Optimizes `term` by time, and proves that the result is equal to it. Variables after the first are parameters.
std::string proved_form(const std::string& shapes, const std::string& term, const target::Profile& profile) {
  rewrite::Identity identity{.shapes = ir::parse_declarations(shapes, {})};
  std::string text;
  for (const ir::Declaration& variable : identity.shapes)
    text += fmt::format("{} {}: f32{}\n", text.empty() ? "input" : "param", variable.name, to_string(variable.shape));
  const target::OnnxRuntime runtime(0, std::nullopt, profile);
  const Outcome outcome = optimized(text + "output y = " + term, {.target = &runtime});
  identity.lhs = ir::parse_term(term, identity.shapes, {});
  std::string form = outcome.term();
  // A term has no notation for the constant gain and bias of an `instance_norm`.
  if (const std::size_t at = form.find(R"("", "")"); at != std::string::npos)
    form.replace(at, 6, "broadcast_to(1, shape=[1]), broadcast_to(0, shape=[1])");
  identity.rhs = ir::parse_term(form, identity.shapes, {});
  CHECK_MESSAGE(prove::holds_for_all_sizes(identity), outcome.term());
  return outcome.term();
}

}  // namespace

TEST_CASE("fewer FLOPs are refused where they would take longer") {
  for (const char* text : {
           "input x: f32[1, 512]\ninput i: i64[3000]\nparam w: f32[512, 4096]\noutput y = gather(matmul(x, w), i, "
           "axis=1)",
           "input x: f32[65536, 4]\ninput z: f32[65536, 4]\ninput u: f32[65536, 4]\n"
           "output y = slice(mul(add(x, z), u), axis=1, start=0, stop=3)",
           "input x: f32[1, 64, 8192]\nparam w: f32[4, 64, 1]\noutput y = avg_pool(conv(x, w), kernel=[2], "
           "strides=[2])",
       }) {
    CAPTURE(text);
    const Outcome outcome = optimized(text);
    CHECK(outcome.is_unchanged());
    REQUIRE(outcome.report.declined.size() == 1);
    CHECK(outcome.report.declined.front().cause == Declined::Cause::time);
    CHECK(outcome.report.declined.front().detail.c_str() == doctest::Contains("times as long"));
  }
}

TEST_CASE("two equal transposes before a broadcast take as long as one after it") {
  const auto seconds = [](const std::string& term) {
    const std::string inputs = "input a: f32[1, 50, 60, 70]\ninput b: f32[40, 50, 60, 1]\noutput y = ";
    return optimized(inputs + term).report.seconds_before.value_or(0);
  };
  const double after = seconds("transpose(mul(a, b), perm=[0,3,2,1])");
  CHECK(after > 0);
  CHECK(seconds("mul(transpose(a, perm=[0,3,2,1]), transpose(b, perm=[0,3,2,1]))") > 0.9 * after);
}

TEST_CASE("a transpose is not put before a sum to escape a slow kernel, since the run-time moves it back") {
  const Outcome outcome =
      optimized("input x: f32[2, 16, 512]\nparam w: f32[512, 4]\noutput y = sum(matmul(x, w), axis=0, keepdims=true)");
  CHECK(outcome.term().find("transpose") == std::string::npos);
}

TEST_CASE("a reduction leaves a kernel whose walk down a column misses the cache, and never moves to it") {
  const target::OnnxRuntime runtime(0);
  for (const char* shape : {"4096, 128", "128, 1024", "16384, 64"}) {
    CAPTURE(shape);
    const std::string maximum = fmt::format("input x: f32[{}]\noutput y = max(x, axis=0, keepdims=true)", shape);
    CHECK(optimized(maximum).is_unchanged());
    CHECK(optimized(maximum, {.target = &runtime}).is_unchanged());
  }
  const Report report = optimized("input x: f32[1, 4096, 128]\noutput y = sum(x, axis=1)", {.target = &runtime}).report;
  REQUIRE(report.applied.size() == 1);
  CHECK(report.applied.front().effect == "An operator gets the layout of a faster kernel");
}

TEST_CASE("an axis of size 1 does not keep a transpose from its fast kernel") {
  const Report report = optimized("input x: f32[160, 1, 1000]\noutput y = transpose(x, perm=[2,1,0])").report;
  CHECK(report.seconds_after.value_or(1) < report.seconds_before.value_or(0) / 2);
}

TEST_CASE("a batch of matrices is not transposed to make one product of it, which the run-time would not do") {
  const target::OnnxRuntime runtime(0, std::nullopt, target::Profile::shipped());
  CHECK(optimized("input x: f32[16, 197, 32]\ninput w: f32[384, 197]\noutput y = matmul(w, x)", {.target = &runtime})
            .is_unchanged());
}

TEST_CASE("no product is left to the kernel that takes its operands one element at a time") {
  const Outcome by_vector = optimized("input x: f32[512, 128]\ninput v: f32[128]\noutput y = matmul(x, v)");
  CHECK(*by_vector.report.seconds_after < *by_vector.report.seconds_before / 5);
  const target::OnnxRuntime runtime(0);
  const Outcome squares = optimized("input x: f32[128, 6000]\noutput y = sum(mul(x, x), axis=1)", {.target = &runtime});
  CHECK(squares.is_unchanged());
}

TEST_CASE("a few microseconds are no reason for a form that is no cheaper") {
  CHECK(optimized("input x: f32[16]\nparam w: f32[32, 16]\noutput y = matmul(w, x)").is_unchanged());
}

TEST_CASE("a row becomes a column by a reshape, which the product does not take in") {
  const Outcome outcome = optimized(
      "input x: f32[1, 512]\ninput i: i64[500]\nparam w: f32[512, 4096]\noutput y = gather(matmul(x, w), i, axis=1)");
  CHECK(to_string(outcome.report.after->flops) == "512000");
  CHECK(outcome.term().find("transpose(x") == std::string::npos);
  CHECK(outcome.term().find("broadcast_to") == std::string::npos);
}

TEST_CASE("an order that is slow as it is first written is taken in a form that is not") {
  const Outcome outcome = optimized(
      "dim r = 1..8\ninput x: f32[b,16,1]\ninput p: f32[32,r]\ninput q: f32[r,16]\noutput y = matmul(matmul(p, q), x)");
  CHECK(to_string(outcome.report.after->flops) == "96*b*r");
  CHECK(outcome.report.after->operators > 2);
}

TEST_CASE("a repeated operand is folded into the other's rows, however it is repeated") {
  for (const char* repeated : {"reshape(broadcast_to(expand_dims(v, axis=2), shape=[b,3,4,t,64]), shape=[b,12,t,64])",
                               "reshape(tile(expand_dims(v, axis=2), repeats=[1,1,4,1,1]), shape=[b,12,t,64])",
                               "tile(v, repeats=[1,4,1,1])"}) {
    const Outcome outcome =
        optimized(fmt::format("input w: f32[b,12,1,t]\ninput v: f32[b,3,t,64]\noutput y = matmul(w, {})", repeated),
                  {.assumed = {{"b", 1}, {"t", 2048}}});
    CAPTURE(outcome.term());
    CHECK(outcome.term().find("tile") == std::string::npos);
    CHECK(outcome.term().find("broadcast") == std::string::npos);
    CHECK(outcome.report.after->flops == outcome.report.before->flops);
    CHECK(*outcome.report.seconds_after < *outcome.report.seconds_before);
  }
}

TEST_CASE("the profile alone decides the form of a layer, and each form is provably the layer") {
  const target::Profile slow = with_kernels(R"("conv": {"flop": 1e4}, "conv_transpose_1d": {"flop": 1e6},
      "conv_transpose": {"flop": 1e6}, "layer_norm": {"byte": 1e4}, "pow": {"flop": 1e5})");
  const target::Profile fast =
      with_kernels(R"("conv": {}, "conv_transpose_1d": {}, "conv_transpose": {}, "layer_norm": {}, "pow": {})");
  struct Layer {
    const char* shapes;
    const char* term;
    const char* sign;
  };
  for (const auto& [shapes, term, sign] : {
           Layer{"x=[b,16,t+9] w=[32,16,3] c=[32]", "conv(x, w, c, pads=[2,1], dilations=[2])", "pads=[0,2,0,1]"},
           Layer{"x=[b,16,t+1] w=[16,8,4] c=[8]", "conv_transpose(x, w, c, strides=[2], pads=[1,1])", "conv("},
           Layer{"x=[b,16,t+1] w=[16,8,5]", "conv_transpose(x, w, strides=[3], output_pads=[1])", "conv("},
           Layer{"x=[b,16,5,7] w=[16,8,2,4]", "conv_transpose(x, w, strides=[2,2], pads=[0,1,0,1])", "conv("},
           Layer{"x=[b,t,64] g=[64] c=[64]", "layer_norm(x, g, c)", "instance_norm("},
           Layer{"x=[b,64]", "pow(x, 4)", "mul("},
       }) {
    CAPTURE(term);
    CHECK(proved_form(shapes, term, slow).c_str() == doctest::Contains(sign));
    CHECK(proved_form(shapes, term, fast).find(sign) == std::string::npos);
  }
}

TEST_CASE("an assumption that is dear at other sizes is reported") {
  const std::string adapter =
      "input x: f32[b, 64]\ninput p: f32[64, 48]\ninput q: f32[48, 64]\noutput y = matmul(x, matmul(p, q))";
  const Outcome outcome = optimized(adapter, {.assumed = {{"b", 2}}});
  REQUIRE(outcome.report.regrets.size() == 1);
  CHECK(outcome.report.regrets.front().sizes == ir::SizeValues{{"b", 1024}});
  CHECK(outcome.report.regrets.front().factor > 1.4);
  CHECK(optimized("dim b = 1..64\n" + adapter, {.assumed = {{"b", 2}}}).report.regrets.empty());
}

TEST_CASE("a bad profile is refused with its place") {
  CHECK_THROWS_WITH(profile_of("[]"), doctest::Contains("not a profile"));
  CHECK_THROWS_WITH(profile_of(R"({"format": "tautomer-profile", "version": 2})"), doctest::Contains("version 2"));
  CHECK_THROWS_WITH(with_kernels(R"("conv": {"flop": -1})"), doctest::Contains("kernel 'conv': expected picoseconds"));
  CHECK_THROWS_WITH(with_kernels(R"("conv": {"flops": 1})"), doctest::Contains("unknown term 'flops'"));
}

TEST_CASE("a profile names only kernels that there are") {
  CHECK_ERROR(with_kernels(R"("matmull": {"flop": 1})"), "did you mean 'matmul'");
}

TEST_CASE("transposes in a row, and those inside a softmax, are timed as the run-time does them") {
  const auto seconds = [](const std::string& term) {
    return optimized("input x: f32[2, 128, 12, 32]\noutput y = " + term).report.seconds_before.value();
  };
  const double general = seconds("transpose(x, perm=[2, 1, 3, 0])");
  CHECK(seconds("transpose(transpose(x, perm=[2, 1, 0, 3]), perm=[0, 1, 3, 2])") / general == doctest::Approx(1));
  CHECK(seconds("softmax(x, axis=1)") > general);
  CHECK(seconds("softmax(x, axis=2)") < general);
}

TEST_CASE("a size that only moves data leaves the time open") {
  CHECK_FALSE(optimized("input x: f32[m, n]\noutput y = transpose(x)").report.seconds_before.has_value());
}
