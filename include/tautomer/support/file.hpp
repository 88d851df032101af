#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Every function here throws an `Error` that names the file. The path "-" is standard input or output.
namespace tautomer {

/// The extension of `path` in lower case, with its dot; empty if there is none.
std::string extension_of(std::string_view path);

/// Whether two paths name one existing file, through links too.
bool same_file(const std::string& a, const std::string& b);

/// The absolute path without links at which a file is, or would be created.
std::string resolved_path(const std::string& path);

/// A file's bytes, mapped into memory where possible so that only the parts read are loaded.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }
  /// Lets the system drop the pages of `part` from this process. They stay readable.
  void release(std::string_view part) const;

 private:
  std::string_view bytes_;
  std::string buffer_;  // Holds what cannot be mapped, such as a pipe.
  bool mapped_ = false;
};

/// A text file without its UTF-8 byte-order mark, and with every line ending as "\n". Refuses UTF-16 and binary data.
std::string read_text(const std::string& path);

/// A file that appears whole on `commit`, or not at all, even if the power fails. Until then an existing file of that
/// name is untouched.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  std::uint64_t size() const { return size_; }
  void commit();

 private:
  void open_scratch();

  std::string path_;     // As the user wrote it.
  std::string target_;   // With links resolved; empty when writing straight to a pipe or device.
  std::string scratch_;  // Empty while the data has no name.
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

/// Writes a whole file through `AtomicFile`.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace tautomer
