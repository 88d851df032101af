#pragma once

#include <map>
#include <string>

#include "tautomer/schedule/trace.hpp"

namespace tautomer::tune {

/// The best schedule that tuning found.
struct Record {
  schedule::Trace trace;
  double seconds = 0;
};

/// By a key for the program, its sizes, the machine and the threads: the `tautomer-tuning-records` format.
using Records = std::map<std::string, Record, std::less<>>;

/// Empty if there is no such file. Throws an `Error` located in it.
Records read_records(const std::string& path);
void write_records(const std::string& path, const Records& records);

/// Where those for a library are kept, unless the user names a file.
inline std::string records_beside(const std::string& library) { return library + ".tuning.json"; }

/// 16 hexadecimal digits.
std::string digest_of(std::string_view text);

}  // namespace tautomer::tune
