#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wg {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Opens with O_CLOEXEC added. Throws Error.
Descriptor open_file(const Path& path, int flags);
// Writes every byte; false leaves the reason in errno.
bool write_all(int fd, std::string_view bytes);
// Reads up to `size` bytes, retrying after signals; 0 at the end and -1 on an error.
ssize_t read_some(int fd, char* buffer, size_t size);

// The bytes of a file as they are, or nothing if it cannot be read. Users' files go through base/input.hpp instead.
std::optional<std::string> try_read_file(const Path& path);

// A file that appears whole under its name at commit(), or not at all. A pipe or device is written in place.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();

  Path path_;
  Path temporary_;
  Descriptor file_;
  std::string pending_;
};

// Creates missing parent folders, then writes through AtomicFile.
void write_file(const Path& path, std::string_view bytes);

void make_folders(const Path& path);
bool is_file(const Path& path);
bool is_folder(const Path& path);
// Under whatever names; false if either does not exist.
bool is_same_file(const Path& one, const Path& other);
// Entries whose names match a glob pattern, sorted; none if the folder cannot be read.
std::vector<Path> list_folder(const Path& folder, std::string_view pattern = "*");

// A folder that only its owner can enter, removed with its content.
class TemporaryFolder {
 public:
  // In $TMPDIR, or under `parent`.
  explicit TemporaryFolder(const Path& parent = {});
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// `name` as one harmless path component. Different names can give the same result.
std::string safe_file_name(std::string_view name);

}  // namespace wg
