#include "checkpoint.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "ranks.hpp"
#include "tautomer/rewrite/rule_file.hpp"
#include "tautomer/support/file.hpp"
#include "tautomer/support/random.hpp"

// A file holds a header, the rules as JSON, the lemmas and the candidates. It is a cache for one version of the library
// on one kind of machine, which the signature covers.
namespace tautomer::synth {
namespace {

struct Header {
  /// Of all the bytes after it.
  std::uint64_t checksum;
  std::uint64_t candidates;
  std::uint64_t classes;
  std::uint64_t conjectures;
  std::uint64_t refuted;
  std::uint64_t abandoned;
  std::uint64_t rule_bytes;
  std::uint64_t lemma_bytes;
  std::uint64_t has_candidates;
};

std::string path_of(const std::string& folder, std::uint64_t signature) {
  return (std::filesystem::path(folder) / fmt::format("{:016x}.level", signature)).string();
}

std::uint64_t checksum_of(std::string_view file) { return hash_text(file.substr(sizeof(Header::checksum))); }

}  // namespace

std::uint64_t level_signature(std::uint64_t previous, const Workload& workload, std::size_t ops) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {} {} {} {}", TAUTOMER_VERSION, sizeof(Candidate), to_string(workload.variables),
                  workload.max_rank, workload.compound, workload.max_rule_ops.value_or(ir::any_count),
                  workload.repeating_sides, workload.redundancy.depth, workload.redundancy.each_way, ops);
  for (const ir::Operator* op : workload.operators) text += " " + op->name;
  for (const std::int64_t constant : workload.constants) text += fmt::format(" {}", constant);
  text +=
      fmt::format(" {} {} {} {} {}", workload.general, workload.max_mentions.value_or(ir::any_count),
                  workload.max_smaller_side.value_or(ir::any_count), workload.outputs, to_string({}, workload.given));
  for (const double fraction : workload.fractions) text += fmt::format(" {}", fraction);
  for (const ir::Operator* op : workload.subjects) text += " about " + op->name;
  return mix(previous, hash_text(text));
}

void make_checkpoint_folder(const std::string& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) throw Error(folder, "cannot make the checkpoint folder: " + failure.message());
}

void save_level(const std::string& folder, std::uint64_t signature, const LevelResult& result) {
  const Level& level = result.statistics;
  const std::string rules = rewrite::write_rules_json(result.rules);
  Header header{0,
                level.candidates,
                level.classes,
                level.conjectures,
                level.refuted,
                level.abandoned,
                rules.size(),
                result.lemmas.size() * sizeof(Lemma),
                result.candidates ? 1U : 0U};
  std::string bytes;
  pack<Header>({&header, 1}, bytes);
  bytes += rules;
  pack<Lemma>(result.lemmas, bytes);
  if (result.candidates) pack<Candidate>(*result.candidates, bytes);
  header.checksum = checksum_of(bytes);
  std::memcpy(bytes.data(), &header, sizeof header);
  write_file(path_of(folder, signature), bytes);
}

std::optional<LevelResult> load_level(const std::string& folder, std::uint64_t signature,
                                      const ir::OperatorTable& operators) {
  const std::string path = path_of(folder, signature);
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return std::nullopt;
  const MappedFile file(path);
  std::string_view bytes = file.bytes();
  std::vector<Header> headers;
  unpack(bytes.substr(0, sizeof(Header)), headers);
  if (headers.empty() || headers[0].checksum != checksum_of(bytes) ||
      headers[0].rule_bytes + headers[0].lemma_bytes > bytes.size() - sizeof(Header)) {
    throw Error(path, "this checkpoint is damaged; delete it to search its level again");
  }
  const Header& header = headers[0];
  bytes.remove_prefix(sizeof header);
  LevelResult result{.statistics = {.candidates = header.candidates,
                                    .classes = header.classes,
                                    .conjectures = header.conjectures,
                                    .refuted = header.refuted,
                                    .abandoned = header.abandoned,
                                    .resumed = true},
                     .rules = rewrite::parse_rules_json(bytes.substr(0, header.rule_bytes), path, operators)};
  bytes.remove_prefix(header.rule_bytes);
  unpack(bytes.substr(0, header.lemma_bytes), result.lemmas);
  if (header.has_candidates != 0) unpack(bytes.substr(header.lemma_bytes), result.candidates.emplace());
  return result;
}

}  // namespace tautomer::synth
