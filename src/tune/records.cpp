#include "tautomer/tune/records.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "tautomer/support/file.hpp"
#include "tautomer/support/place.hpp"
#include "tautomer/support/random.hpp"

namespace tautomer::tune {

Records read_records(const std::string& path) {
  Records records;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return records;
  const Json json = read_json(path);
  at_place(path, [&] {
    if (json.at("format").as_string() != "tautomer-tuning-records") throw Error("these are no tuning records");
    if (json.at("version").as_integer() != 1) throw Error("this program knows version 1 of tuning records");
    for (const auto& [key, entry] : json.at("records").as_object())
      records[key] = {schedule::trace_from_json(entry.at("trace")), entry.at("seconds").as_number()};
  });
  return records;
}

void write_records(const std::string& path, const Records& records) {
  Json::Object all;
  for (const auto& [key, record] : records)
    all.emplace_back(key, Json::Object{{"seconds", record.seconds}, {"trace", to_json(record.trace)}});
  write_file(
      path,
      Json(Json::Object{{"format", "tautomer-tuning-records"}, {"version", 1}, {"records", std::move(all)}}).dump(3));
}

std::string digest_of(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char letter : text) hash = mix(hash, static_cast<unsigned char>(letter));
  return fmt::format("{:016x}", hash);
}

}  // namespace tautomer::tune
