// A command runs under a supervisor, a forked process that adopts all its descendants, daemons included. The
// supervisor kills them when the command ends, or when its socket to us closes.
#include "verif/sweep/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <system_error>

namespace tosakit::verif {
namespace {

constexpr size_t kKeptOutput = 2000;
constexpr int kLifeline = 3;
constexpr int kNotStarted = -1;  // In place of a wait status.

void expect_call(int result) {
  if (result < 0) fail("cannot start a process: {}", std::generic_category().message(errno));
}

struct DescriptorPair {
  DescriptorPair() = default;
  ~DescriptorPair() {
    for (const int end : {0, 1}) close(end);
  }
  DescriptorPair(const DescriptorPair&) = delete;
  DescriptorPair& operator=(const DescriptorPair&) = delete;

  void close(int end) {
    if (ends[end] >= 0) ::close(std::exchange(ends[end], -1));
  }

  int ends[2] = {-1, -1};
};

// The next three run in a fork of a process with threads, so they may not allocate or lock.

pid_t spawn_shell(const char* command) {
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const char* const arguments[] = {"sh", "-c", command, nullptr};
  pid_t shell = -1;
  return posix_spawn(&shell, "/bin/sh", nullptr, &attributes, const_cast<char**>(arguments), environ) == 0
             ? shell
             : -1;
}

// Each one that dies leaves its own children to us.
void kill_children() {
  while (::waitpid(-1, nullptr, WNOHANG) >= 0) {
    char list[32];
    const int file = ::open("/proc/thread-self/children", O_RDONLY);
    const ssize_t size = ::read(file, list, sizeof(list));
    ::close(file);
    pid_t child = 0;
    std::from_chars(list, list + std::max<ssize_t>(size, 0), child);
    if (child <= 0 || ::kill(child, SIGKILL) != 0) return;
    ::waitpid(child, nullptr, 0);
  }
}

[[noreturn]] void supervise(const char* command, int output, int lifeline) {
  sigset_t signals;
  sigfillset(&signals);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  ::setpgid(0, 0);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(output, stream);
  ::dup2(lifeline, kLifeline);
  ::fcntl(kLifeline, F_SETFD, FD_CLOEXEC);
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  ::closefrom(kLifeline + 1);

  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  pollfd events[] = {{kLifeline, POLLIN, 0}, {::signalfd(-1, &signals, SFD_CLOEXEC), POLLIN, 0}};
  const pid_t shell = spawn_shell(command);
  int status = kNotStarted;
  if (shell > 0) {
    // The shell is not reaped until its group is killed, so that its number cannot be another's by then.
    siginfo_t ended{};
    for (signalfd_siginfo signal{};
         ended.si_pid == 0 && ::poll(events, 2, -1) > 0 && events[0].revents == 0;) {
      if (::read(events[1].fd, &signal, sizeof(signal)) > 0)
        ::waitid(P_PID, shell, &ended, WEXITED | WNOHANG | WNOWAIT);
    }
    for (const pid_t target : {-shell, shell}) ::kill(target, SIGKILL);
    ::waitpid(shell, &status, 0);
    kill_children();
  }
  ::send(kLifeline, &status, sizeof(status), MSG_NOSIGNAL);
  ::_exit(0);
}

// Keeps the end of a stream, and counts all of it.
struct OutputTail {
  // False if there was nothing to read.
  bool read_from(int descriptor) {
    char chunk[65536];
    const ssize_t count = ::read(descriptor, chunk, sizeof(chunk));
    if (count <= 0) return false;
    total += count;
    kept.append(chunk, count);
    kept.erase(0, kept.size() - std::min(kept.size(), kKeptOutput));
    return true;
  }

  std::string kept;
  size_t total = 0;
};

}  // namespace

ProcessEnd run_shell(const std::string& command, const Deadline& deadline) {
  DescriptorPair output;
  DescriptorPair lifeline;
  expect_call(::pipe2(output.ends, O_CLOEXEC));
  expect_call(::fcntl(output.ends[0], F_SETFL, O_NONBLOCK));
  expect_call(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline.ends));
  const pid_t supervisor = ::fork();
  expect_call(supervisor);
  if (supervisor == 0) supervise(command.c_str(), output.ends[1], lifeline.ends[1]);
  lifeline.close(1);

  constexpr int kTickMilliseconds = 20;
  OutputTail tail;
  pollfd events[] = {{lifeline.ends[0], POLLIN, 0}, {output.ends[0], POLLIN, 0}};
  while (events[0].revents == 0 && !deadline.passed() && tail.total <= kMaxProcessOutput) {
    if (::poll(events, 2, kTickMilliseconds) > 0) tail.read_from(output.ends[0]);
  }
  const bool has_ended = events[0].revents != 0;
  ::shutdown(lifeline.ends[0], SHUT_WR);
  while (::waitpid(supervisor, nullptr, 0) < 0 && errno == EINTR) continue;
  int status = SIGKILL;  // Stands if the command killed its supervisor.
  ::recv(lifeline.ends[0], &status, sizeof(status), MSG_DONTWAIT);
  while (tail.total <= kMaxProcessOutput && tail.read_from(output.ends[0])) continue;

  using Kind = ProcessEnd::Kind;
  if (status == kNotStarted) fail("cannot start /bin/sh");
  if (tail.total > kMaxProcessOutput) return {Kind::flood, 0, tail.kept};
  if (!has_ended) return {Kind::timeout, 0, tail.kept};
  return WIFEXITED(status) ? ProcessEnd{Kind::exit, WEXITSTATUS(status), tail.kept}
                           : ProcessEnd{Kind::signal, WTERMSIG(status), tail.kept};
}

std::string shell_word(std::string_view word) {
  constexpr std::string_view kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+./,:@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == word.npos) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) letter == '\'' ? quoted.append("'\\''") : quoted.append(1, letter);
  return quoted + '\'';
}

}  // namespace tosakit::verif
