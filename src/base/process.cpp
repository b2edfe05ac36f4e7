#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace wg {
namespace {

std::string signal_name(int number) {
  constexpr std::pair<int, std::string_view> kNames[] = {
      {SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"}, {SIGILL, "SIGILL"},   {SIGTRAP, "SIGTRAP"},
      {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},   {SIGKILL, "SIGKILL"}, {SIGSEGV, "SIGSEGV"},
      {SIGPIPE, "SIGPIPE"}, {SIGTERM, "SIGTERM"}, {SIGXCPU, "SIGXCPU"}, {SIGXFSZ, "SIGXFSZ"}};
  for (const auto& [known, name] : kNames) {
    if (known == number) return std::string(name);
  }
  return wg::format("signal {}", number);
}

std::vector<std::string> child_environment(const Launch& launch) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : launch.environment) {
    const std::string prefix = name + "=";
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (value) entries.push_back(prefix + *value);
  }
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Above any number that a caller would ask for in the child.
constexpr int kFirstSpareDescriptor = 64;

// Runs between fork and exec, so it allocates nothing. Returns only on failure, with errno set.
void become(const Launch& launch, char** arguments, char** variables, const std::vector<Descriptor>& sources,
            pid_t parent) {
  if (launch.isolated) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (dup2(sources[i].get(), launch.descriptors[i].first) < 0) return;
  }
  if (!launch.folder.empty() && chdir(launch.folder.c_str()) != 0) return;
  execvpe(arguments[0], arguments, variables);
}

Descriptor spare_copy(int fd) { return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, kFirstSpareDescriptor)); }

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == 0 ? std::nullopt : std::optional<std::string>(value);
}

std::vector<Path> environment_paths(const char* name) {
  const std::string list = environment(name).value_or("");
  std::vector<Path> paths;
  for (const std::string_view entry : split(list, ':')) {
    if (!entry.empty()) paths.emplace_back(entry);
  }
  return paths;
}

std::optional<Path> find_on_path(std::string_view program) {
  for (const Path& folder : environment_paths("PATH")) {
    Path candidate = folder / program;
    if (is_file(candidate) && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

Path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
}

Pipe make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw system_error("cannot create a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string ExitStatus::describe() const {
  return signal != 0 ? "was killed by " + signal_name(signal) : wg::format("exited with status {}", code);
}

ExitStatus decode_wait_status(int status) {
  return WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)} : ExitStatus{.code = WEXITSTATUS(status)};
}

Child::Child(const Launch& launch) : isolated_(launch.isolated) {
  const std::vector<std::string> variables = child_environment(launch);
  std::vector<char*> argument_pointers = null_terminated(launch.arguments);
  std::vector<char*> variable_pointers = null_terminated(variables);
  // Spare copies, so that placing one descriptor in the child cannot close the source of another.
  std::vector<Descriptor> sources;
  sources.reserve(launch.descriptors.size());
  for (const auto& [number, source] : launch.descriptors) sources.push_back(spare_copy(source));
  Pipe failure = make_pipe();
  failure.write_end = spare_copy(failure.write_end.get());

  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw system_error(wg::format("cannot start {}", launch.arguments.at(0)));
  if (pid_ == 0) {
    become(launch, argument_pointers.data(), variable_pointers.data(), sources, parent);
    const int code = errno;
    write_all(failure.write_end.get(), {reinterpret_cast<const char*>(&code), sizeof code});
    _exit(127);
  }
  failure.write_end = {};
  int code = 0;
  if (read_some(failure.read_end.get(), reinterpret_cast<char*>(&code), sizeof code) > 0) {
    wait();
    errno = code;
    throw system_error(wg::format("cannot start {}", launch.arguments.at(0)));
  }
}

Child::~Child() {
  send_signal(SIGKILL);
  wait();
}

void Child::send_signal(int number) const {
  if (!status_) kill(isolated_ ? -pid_ : pid_, number);
}

ExitStatus Child::wait() { return *reap(0); }
std::optional<ExitStatus> Child::try_wait() { return reap(WNOHANG); }

std::optional<ExitStatus> Child::reap(int flags) {
  if (status_) return status_;
  siginfo_t ended{};
  int result = 0;
  while ((result = waitid(P_PID, pid_, &ended, WEXITED | WNOWAIT | flags)) < 0 && errno == EINTR) {
  }
  if (result < 0) return status_ = ExitStatus{.code = 127};
  if (ended.si_pid == 0) return std::nullopt;
  // Until it is reaped its group's number cannot be reused, so this reaches only what it left behind.
  if (isolated_) send_signal(SIGKILL);
  int status = 0;
  waitpid(pid_, &status, 0);
  return status_ = decode_wait_status(status);
}

Captured run_and_capture(Launch launch, int64_t timeout_ns) {
  const Descriptor no_input = open_file("/dev/null", O_RDONLY);
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  launch.descriptors.insert(launch.descriptors.end(),
                            {{0, no_input.get()}, {1, output.write_end.get()}, {2, errors.write_end.get()}});
  launch.isolated = true;
  Child child(launch);
  output.write_end = {};
  errors.write_end = {};

  Captured captured;
  std::string* const texts[] = {&captured.output, &captured.errors};
  pollfd streams[] = {{output.read_end.get(), POLLIN, 0}, {errors.read_end.get(), POLLIN, 0}};
  const int64_t start = now_ns();
  for (bool open = true; open || !child.try_wait(); open = streams[0].fd >= 0 || streams[1].fd >= 0) {
    captured.timed_out = now_ns() - start > timeout_ns;
    if (captured.timed_out) break;
    if (poll(streams, 2, open ? 100 : 1) <= 0) continue;
    for (int i = 0; i < 2; ++i) {
      if (streams[i].revents == 0) continue;
      char buffer[1 << 14];
      const ssize_t count = read_some(streams[i].fd, buffer, sizeof buffer);
      if (count > 0) texts[i]->append(buffer, count);
      if (count <= 0) streams[i].fd = -1;
    }
  }
  child.send_signal(SIGKILL);
  captured.status = child.wait();
  return captured;
}

std::string shell_quote(const std::vector<std::string>& arguments) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || (c != 0 && std::strchr("_-+=:,./@%", c)); };
  std::vector<std::string> words;
  words.reserve(arguments.size());
  for (const std::string& argument : arguments) {
    const bool plain = !argument.empty() && std::ranges::all_of(argument, is_plain);
    words.push_back(plain ? argument : "'" + replace_all(argument, "'", "'\\''") + "'");
  }
  return join(words, " ");
}

}  // namespace wg
