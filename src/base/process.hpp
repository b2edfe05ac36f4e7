#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/files.hpp"

namespace wg {

// An environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);
// The non-empty entries of a colon-separated variable such as PATH.
std::vector<Path> environment_paths(const char* name);
std::optional<Path> find_on_path(std::string_view program);
Path own_executable();
// Cores this process may run on.
int usable_cores();

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};
Pipe make_pipe();

struct ExitStatus {
  int code = 0;
  int signal = 0;

  bool ok() const { return code == 0 && signal == 0; }
  // As a shell reports it: 128 + signal for a killed process.
  int shell_code() const { return signal != 0 ? 128 + signal : code; }
  // "exited with status 3", "was killed by SIGSEGV".
  std::string describe() const;
};
ExitStatus decode_wait_status(int status);

struct Launch {
  // Never goes through a shell. The first word is looked up on the PATH.
  std::vector<std::string> arguments;
  // Changes to our own environment; no value removes the variable.
  std::vector<std::pair<std::string, std::optional<std::string>>> environment;
  // {number in the child, our descriptor}. Standard streams not listed are inherited.
  std::vector<std::pair<int, int>> descriptors;
  Path folder;
  // In a process group of its own: Ctrl-C does not reach it, signals reach all it started, and it dies with us.
  bool isolated = false;
};

// A started program. Destroying it while it runs kills it.
class Child {
 public:
  // Throws Error if the program cannot be started.
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void send_signal(int number) const;
  ExitStatus wait();
  std::optional<ExitStatus> try_wait();

 private:
  std::optional<ExitStatus> reap(int flags);

  pid_t pid_ = -1;
  bool isolated_;
  std::optional<ExitStatus> status_;
};

struct Captured {
  ExitStatus status;
  bool timed_out = false;
  std::string output;
  std::string errors;
};

// Runs a program to its end with no input, and kills it after `timeout_ns`.
Captured run_and_capture(Launch launch, int64_t timeout_ns);

// The arguments as a user would type them into a shell.
std::string shell_quote(const std::vector<std::string>& arguments);

}  // namespace wg
