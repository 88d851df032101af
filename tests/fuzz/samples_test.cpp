#include <set>

#include "readers.hpp"
#include "tautomer/support/file.hpp"
#include "testing.hpp"

using namespace tautomer;
namespace fs = std::filesystem;

TEST_CASE("each sample is read and written back, or is refused if its name says so") {
  for (const testing::Reader& reader : testing::readers()) {
    const std::set<fs::path> samples(fs::directory_iterator(fs::path(SAMPLES) / reader.name), {});
    CHECK_FALSE(samples.empty());
    for (const fs::path& sample : samples) {
      const std::string error = testing::error_of([&] { reader.read(MappedFile(sample).bytes()); });
      INFO(sample.string(), ": ", error);
      CHECK(error.empty() != sample.filename().string().starts_with("bad-"));
    }
  }
}
