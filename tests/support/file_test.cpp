#include "tautomer/support/file.hpp"

#include <iterator>

#include "testing.hpp"

using namespace tautomer;

TEST_CASE("a file that is not committed leaves the old one whole, and nothing beside it") {
  const testing::TempFolder folder;
  write_file(folder / "out", "old");
  {
    AtomicFile file(folder / "out");
    file.write("half of the new");
  }
  CHECK(read_text(folder / "out") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
  write_file(folder / "out", "new");
  CHECK(read_text(folder / "out") == "new");
}

TEST_CASE("writing through a link replaces the file that it names") {
  const testing::TempFolder folder;
  write_file(folder / "real", "old");
  std::filesystem::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  CHECK(read_text(folder / "real") == "new");
  CHECK(same_file(folder / "real", folder / "link"));
}

TEST_CASE("text loses its byte-order mark and foreign line endings") {
  const testing::TempFolder folder;
  write_file(folder / "a", "\xef\xbb\xbfone\r\ntwo\rthree\n");
  CHECK(read_text(folder / "a") == "one\ntwo\nthree\n");
  write_file(folder / "a", "\xff\xfeo");
  CHECK_ERROR(read_text(folder / "a"), "UTF-16");
}

TEST_CASE("file errors name the file and the cause") {
  const testing::TempFolder folder;
  CHECK_ERROR(read_text(folder / "gone"), "gone: cannot read: No such file");
  CHECK_ERROR(read_text(folder.path()), "Is a directory");
  CHECK_ERROR(write_file(folder / "no/where", ""), "no/where: cannot write");
}
