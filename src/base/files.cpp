#include "base/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace wg {
namespace {

constexpr size_t kWriteBufferBytes = 1 << 18;
// The build gives the program's name, so that a user can tell whose temporary files these are.
constexpr std::string_view kTemporaryPrefix = TEMPORARY_PREFIX;

Error write_error(const Path& path) { return system_error(wg::format("cannot write {}", path.string())); }

// A process id means something only on one host, and in one container.
std::string own_temporary_prefix() {
  utsname system{};
  uname(&system);
  struct stat pid_space{};
  stat("/proc/self/ns/pid", &pid_space);
  return wg::format("{}-{}-", kTemporaryPrefix,
                    content_hash(wg::format("{} {}", +system.nodename, pid_space.st_ino)).substr(0, 8));
}

// Those of our processes that were killed. What such a process started may go on using its folder for some hours.
void remove_abandoned_folders(const Path& parent, const std::string& prefix) {
  constexpr time_t kDay = 86'400;
  for (const Path& folder : list_folder(parent, prefix + "*-??????")) {
    const std::string name = folder.filename();
    const auto pid = parse_integer(split(std::string_view(name).substr(prefix.size()), '-').front());
    struct stat status{};
    const bool is_ours = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    if (!is_ours || time(nullptr) - status.st_mtime < kDay || pid <= 0) continue;
    std::error_code ignored;
    if (kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH) std::filesystem::remove_all(folder, ignored);
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Descriptor open_file(const Path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (file) return file;
  throw(flags & O_ACCMODE) == O_RDONLY ? system_error(wg::format("cannot read {}", path.string())) : write_error(path);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno == EAGAIN) {
      // Another program that shares the stream has made it non-blocking, as Node.js and ssh do.
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (written < 0 && errno != EINTR) {
      return false;
    }
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

ssize_t read_some(int fd, char* buffer, size_t size) {
  ssize_t count = 0;
  while ((count = read(fd, buffer, size)) < 0 && errno == EINTR) {
  }
  return count;
}

std::optional<std::string> try_read_file(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string content;
  char buffer[1 << 14];
  ssize_t count = 0;
  while ((count = read_some(file.get(), buffer, sizeof buffer)) > 0) content.append(buffer, count);
  return count < 0 ? std::nullopt : std::optional(std::move(content));
}

AtomicFile::AtomicFile(const Path& path) : path_(path) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    file_ = open_file(path, O_WRONLY);
    return;
  }
  std::error_code error;
  if (exists && std::filesystem::is_symlink(path, error)) path_ = std::filesystem::canonical(path);
  make_folders(path_.parent_path());
  static std::atomic<int> sequence = 0;
  // Process ids repeat between containers that share a folder, so a taken name means trying the next.
  do {
    temporary_ = path_.parent_path() / wg::format(".{}-{}-{}.tmp", kTemporaryPrefix, getpid(), sequence++);
    file_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  } while (!file_ && errno == EEXIST);
  if (!file_) throw write_error(path_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (pending_.size() + bytes.size() > kWriteBufferBytes) flush();
  if (bytes.size() <= kWriteBufferBytes) {
    pending_ += bytes;
  } else if (!write_all(file_.get(), bytes)) {
    throw write_error(path_);
  }
}

void AtomicFile::flush() {
  if (!write_all(file_.get(), pending_)) throw write_error(path_);
  pending_.clear();
}

void AtomicFile::commit() {
  flush();
  if (temporary_.empty()) return;
  // Network file systems report a full disk only when a descriptor is closed.
  if (close(dup(file_.get())) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) throw write_error(path_);
  temporary_.clear();
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void make_folders(const Path& path) {
  std::error_code error;
  if (!path.empty()) std::filesystem::create_directories(path, error);
  errno = error.value();
  if (error) throw system_error(wg::format("cannot create the folder {}", path.string()));
}

bool is_file(const Path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_same_file(const Path& one, const Path& other) {
  std::error_code absent;
  return std::filesystem::equivalent(one, other, absent);
}

bool is_folder(const Path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<Path> list_folder(const Path& folder, std::string_view pattern) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (glob_match(pattern, entry->path().filename().native())) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  const Path base = parent.empty() ? Path(environment("TMPDIR").value_or("/tmp")) : parent;
  const std::string prefix = own_temporary_prefix();
  remove_abandoned_folders(base, prefix);
  std::string name = std::filesystem::absolute(base) / wg::format("{}{}-XXXXXX", prefix, getpid());
  if (mkdtemp(name.data()) == nullptr) {
    const Error error = system_error(wg::format("cannot create a folder in {}", base.string()));
    throw Error(error.what(),
                parent.empty() ? "Set TMPDIR to a folder that exists, has room and can be written." : error.remedy());
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string safe_file_name(std::string_view name) {
  constexpr size_t kLongestBytes = 180;
  std::string safe;
  while (!name.empty() && safe.size() < kLongestBytes) {
    const size_t length = std::max<size_t>(1, utf8_length(name));
    const char c = name[0];
    const bool inner_mark = !safe.empty() && (c == '.' || c == '-' || c == '=' || c == '+');
    safe += length > 1 || is_letter(c) || is_digit(c) || inner_mark ? name.substr(0, length) : "_";
    name.remove_prefix(length);
  }
  return safe.empty() ? "_" : safe;
}

}  // namespace wg
