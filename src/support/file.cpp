#include "tautomer/support/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "tautomer/support/error.hpp"

namespace tautomer {
namespace {

constexpr mode_t new_file_mode = 0666;
constexpr std::size_t most_streamed_bytes = std::size_t{2} << 30U;

[[noreturn]] void fail(const std::string& path, std::string_view action, int code = errno) {
  throw Error(path, fmt::format("cannot {}: {}", action, std::generic_category().message(code)));
}

std::string read_stream(std::FILE* stream, const std::string& path) {
  std::string bytes;
  std::array<char, 65536> block{};
  while (std::feof(stream) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), stream));
    if (std::ferror(stream) != 0 && errno != EINTR) fail(path, "read");
    if (std::ferror(stream) != 0) std::clearerr(stream);
    if (bytes.size() > most_streamed_bytes) throw Error(path, "a pipe or device may hold at most 2 GiB");
  }
  return bytes;
}

/// Calls `create` with unused names beside `target` until it succeeds, and returns that name.
template <class Create>
std::string create_beside(const std::string& target, const std::string& path, const Create& create) {
  const std::filesystem::path folder = std::filesystem::path(target).parent_path();
  for (int attempt = 0;; ++attempt) {
    std::string name = (folder / fmt::format(".tautomer-{}-{}.tmp", getpid(), attempt)).string();
    if (create(name.c_str())) return name;
    if (errno != EEXIST) fail(path, "write");
  }
}

/// Makes a rename last before whatever follows it. Some file systems cannot, and the file is in place all the same.
void sync_folder_of(const std::string& file) {
  const int folder = open(std::filesystem::path(file).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

std::string extension_of(std::string_view path) {
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

bool same_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return std::filesystem::equivalent(a, b, missing);
}

std::string resolved_path(const std::string& path) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;
  std::error_code error;
  fs::path full = fs::absolute(path, error);
  // `weakly_canonical` stops at a link whose target does not exist yet.
  for (int links = 0; links < most_links && fs::is_symlink(full, error); ++links) {
    full = full.parent_path() / fs::read_symlink(full, error);
  }
  full = fs::weakly_canonical(full, error);
  if (error) fail(path, "find", error.value());
  return full.string();
}

MappedFile::MappedFile(const std::string& path) {
  const auto close_own = [](std::FILE* stream) { return stream == stdin ? 0 : std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close_own)> file(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail(path, "read");
  if (S_ISDIR(status.st_mode)) fail(path, "read", EISDIR);
  if (S_ISREG(status.st_mode) && status.st_size > 0 && path != "-") {
    const auto size = static_cast<std::size_t>(status.st_size);
    if (const void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0); data != MAP_FAILED) {
      bytes_ = {static_cast<const char*>(data), size};
      mapped_ = true;
      return;
    }
    if (errno == ENOMEM) fail(path, "read");
  }
  buffer_ = read_stream(file.get(), path);
  bytes_ = buffer_;
}

MappedFile::~MappedFile() {
  if (mapped_) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::string_view part) const {
  if (!mapped_ || part.empty()) return;
  const auto into_page = static_cast<std::size_t>((part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE));
  madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

std::string read_text(const std::string& path) {
  const MappedFile file(path);
  std::string_view bytes = file.bytes();
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    throw Error(path, "the file is UTF-16; save it as UTF-8");
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  if (const std::size_t at = bytes.find('\0'); at != std::string_view::npos) {
    throw Error(locate(path, bytes, at), "a NUL byte: this is not UTF-8 text");
  }
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = bytes.find('\r'); at != std::string_view::npos; at = bytes.find('\r')) {
    text.append(bytes.substr(0, at)) += '\n';
    bytes.remove_prefix(at + (bytes.substr(at).starts_with("\r\n") ? 2 : 1));
  }
  text.append(bytes);
  return text;
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) throw Error("cannot write: the name of the file is empty");
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (path_ == "-") {
    descriptor_ = dup(STDOUT_FILENO);
  } else if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    target_ = resolved_path(path_);
    open_scratch();
    if (exists) fchmod(descriptor_, status.st_mode & 0777U);
  }
  if (descriptor_ < 0) fail(path_, "write");
}

void AtomicFile::open_scratch() {
#ifdef O_TMPFILE
  // A file without a name leaves nothing behind when the process is killed. Naming it later needs /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    const std::filesystem::path folder = std::filesystem::path(target_).parent_path();
    descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode);
    if (descriptor_ >= 0) return;
  }
#endif
  scratch_ = create_beside(target_, path_, [this](const char* name) {
    descriptor_ = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode);
    return descriptor_ >= 0;
  });
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!scratch_.empty()) unlink(scratch_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  constexpr std::size_t block = std::size_t{4} << 20U;
  while (!bytes.empty()) {
    const ssize_t count =
        ::write(descriptor_, bytes.data(), std::min<std::size_t>(bytes.size(), block - (size_ % block)));
    if (count < 0 && errno != EINTR) fail(path_, "write");
    if (count <= 0) continue;
    bytes.remove_prefix(static_cast<std::size_t>(count));
    size_ += static_cast<std::size_t>(count);
#ifdef SYNC_FILE_RANGE_WRITE
    // The disk then works while the rest is written, and `commit` has little left to wait for.
    if (!target_.empty() && size_ % block == 0) {
      sync_file_range(descriptor_, static_cast<off_t>(size_ - block), block, SYNC_FILE_RANGE_WRITE);
    }
#endif
  }
}

void AtomicFile::commit() {
  if (!target_.empty() && fsync(descriptor_) != 0) fail(path_, "write");
  if (!target_.empty() && scratch_.empty()) {
    const std::string nameless = fmt::format("/proc/self/fd/{}", descriptor_);
    scratch_ = create_beside(target_, path_, [&](const char* name) {
      return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail(path_, "write");
  if (!target_.empty() && rename(scratch_.c_str(), target_.c_str()) != 0) fail(path_, "write");
  scratch_.clear();
  if (!target_.empty()) sync_folder_of(target_);
}

void write_file(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace tautomer
