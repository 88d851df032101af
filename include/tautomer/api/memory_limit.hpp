#pragma once

#include <cstdint>
#include <string>

namespace tautomer::api {

/// `512M`, `4GiB` or a number of bytes. An empty text means the machine's memory.
std::uint64_t parse_memory_limit(const std::string& text);

}  // namespace tautomer::api
