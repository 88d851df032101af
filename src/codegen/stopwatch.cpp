#include "tautomer/codegen/stopwatch.hpp"

#include <fmt/core.h>

#include "compiler.hpp"
#include "runtime.hpp"
#include "tautomer/support/error.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/text.hpp"

namespace tautomer::codegen {
namespace {

std::string case_file(std::size_t number) { return fmt::format("case{}", number); }
std::string candidate_file(std::size_t number) { return fmt::format("./candidate{}.so", number); }

}  // namespace

Stopwatch::Stopwatch(const Machine& machine, int threads) : machine_(machine), threads_(threads) {
  compile_c(folder_, "stopwatch.c", fmt::format("{}{}{}", call_text(), threads_text(), stopwatch_text()),
            Instructions::baseline, {"-fopenmp", "-ldl", "-o", "stopwatch"});
}

void Stopwatch::set_cases(std::vector<Case> cases) {
  cases_ = std::move(cases);
  offsets_.assign(cases_.size(), {});
  for (std::size_t number = 0; number < cases_.size(); ++number) {
    const Case& one = cases_[number];
    std::vector<ir::Tensor> buffers = one.inputs;
    buffers.insert(buffers.end(), one.outputs.begin(), one.outputs.end());
    std::vector<std::int64_t> words{std::ssize(one.sizes), std::ssize(one.inputs), std::ssize(buffers)};
    words.insert(words.end(), one.sizes.begin(), one.sizes.end());
    for (const ir::Tensor& buffer : buffers) words.push_back(std::ssize(buffer.bytes()));
    std::string bytes(ir::Tensor::of_integers(ir::ElementType::i64, {std::ssize(words)}, words).bytes());
    for (std::size_t at = 0; at < buffers.size(); ++at) {
      bytes.resize((bytes.size() + 63) / 64 * 64);
      if (at >= one.inputs.size()) offsets_[number].push_back(bytes.size());
      bytes += buffers[at].bytes();
    }
    write_file(folder_.file(case_file(number)), bytes);
  }
}

void Stopwatch::build(std::size_t number, const std::string& source, double patience) const {
  compile_c(folder_, fmt::format("candidate{}.c", number), source, machine_.instructions,
            {"-shared", "-o", candidate_file(number), "-lm", "-ldl", "-pthread"}, patience);
}

double Stopwatch::time(std::size_t number, double seconds, double patience) const {
  std::vector<std::string> words{folder_.file("stopwatch"), candidate_file(number), std::to_string(threads_),
                                 std::to_string(seconds)};
  for (std::size_t at = 0; at < cases_.size(); ++at) words.push_back(case_file(at));
  const ProcessEnd outcome = run_process(words, folder_.path(), patience);
  const std::optional<double> least = to_number<double>(split(outcome.output, '\n').back());
  if (outcome.failure.empty() && least) return *least;
  throw Error(trimmed(outcome.output).empty() ? outcome.failure : abridged(trimmed(outcome.output), 2000));
}

std::vector<ir::Tensor> Stopwatch::outputs(std::size_t which_case) const {
  const auto file = std::make_shared<MappedFile>(folder_.file(case_file(which_case)));
  std::vector<ir::Tensor> all;
  for (const ir::Tensor& like : cases_[which_case].outputs)
    all.emplace_back(like.element(), like.extents(),
                     file->bytes().substr(offsets_[which_case][all.size()], like.bytes().size()), file);
  return all;
}

}  // namespace tautomer::codegen
