#include "triode/platform/system/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <iostream>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

constexpr int cannot_start = 127;

// Runs between fork and exec, so it makes only system calls.
[[noreturn]] void exec_child(const ProcessCommand& command, char* const* arguments, pid_t parent,
                             const Pipe& output, const Pipe& log) {
  sigset_t none{};
  sigemptyset(&none);
  // In a process group of its own, Ctrl-C reaches only the parent, which then ends it in order.
  const bool is_ready =
      ::setpgid(0, 0) == 0 && ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent &&
      ::pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0 &&
      (command.inside == nullptr ||
       ::setns(command.inside->descriptor().get(), CLONE_NEWNET) == 0) &&
      (command.input == nullptr || ::dup2(command.input->get(), STDIN_FILENO) >= 0) &&
      ::dup2(output.write_end.get(), STDOUT_FILENO) >= 0 &&
      ::dup2(log.write_end.get(), STDERR_FILENO) >= 0 &&
      (command.passes_on == nullptr || ::fcntl(command.passes_on->get(), F_SETFD, 0) == 0);
  if (is_ready) ::execvp(*arguments, arguments);
  const std::string_view cause = ::strerrordesc_np(errno);
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, cause.data(), cause.size());
  [[maybe_unused]] const ssize_t ended = ::write(STDERR_FILENO, "\n", 1);
  ::_exit(cannot_start);
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  read_end = Descriptor{ends[0]};
  write_end = Descriptor{ends[1]};
}

MemoryFile::MemoryFile(std::string_view text)
    : descriptor_{checked(::memfd_create("triode", MFD_CLOEXEC), "make a file in memory")} {
  while (!text.empty()) {
    text.remove_prefix(static_cast<std::size_t>(
        checked(::write(descriptor_.get(), text.data(), text.size()), "write a file in memory")));
  }
}

std::string MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor_.get()); }

Process::Process(const ProcessCommand& command, const SignalGuard& signals)
    : signals_{signals}, name_{fmt::format("{}", fmt::join(command.arguments, " "))} {
  std::vector<std::string> words = command.arguments;
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  Pipe output;
  Pipe log;
  const pid_t parent = ::getpid();
  id_ = checked(::fork(), "start a process");
  if (id_ == 0) exec_child(command, arguments.data(), parent, output, log);
  output_.pipe = std::move(output.read_end);
  log_.pipe = std::move(log.read_end);
  output_.is_shown = log_.is_shown = command.shows_output;
}

Process::~Process() {
  if (id_ == 0) return;
  ::kill(-id_, SIGKILL);  // its own children, such as a compiler's, are in its group
  ::kill(id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

bool Process::collect_output(std::span<Process* const> processes, const SignalGuard& signals,
                             const std::function<bool()>& done, Deadline deadline) {
  std::vector<Stream*> streams;
  for (Process* process : processes)
    streams.insert(streams.end(), {&process->output_, &process->log_});
  std::vector<pollfd> watched(streams.size() + 1,
                              {.fd = signals.descriptor().get(), .events = POLLIN});
  while (!done()) {
    const auto now = std::chrono::steady_clock::now();
    if (now >= deadline) return false;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        std::min<Duration>(deadline - now, std::chrono::hours{1}));
    for (std::size_t i = 0; i < streams.size(); ++i) watched[i].fd = streams[i]->pipe.get();
    if (::poll(watched.data(), watched.size(), static_cast<int>(left.count())) < 0) {
      if (errno == EINTR) continue;
      throw_system_error("wait for a process");
    }
    signals.throw_if_any();
    for (std::size_t i = 0; i < streams.size(); ++i) {
      if (watched[i].revents != 0) streams[i]->read_some();
    }
  }
  return true;
}

void Process::wait_until(const std::function<bool()>& done, Duration timeout) {
  if (collect_output(std::array{this}, signals_, done, std::chrono::steady_clock::now() + timeout))
    return;
  throw RunError{failure(fmt::format("took more than {}", to_string(timeout)))};
}

void Process::await_log(std::string_view text, Duration timeout) {
  wait_until([&] { return has_logged(text) || has_ended(); }, timeout);
  if (!has_logged(text)) throw RunError{failure("ended early")};
}

void Process::send_signal(int signal) const {
  if (id_ != 0) ::kill(id_, signal);
}

Process::Ending Process::end(Duration timeout) {
  wait_until([&] { return has_ended(); }, timeout);
  int status = 0;
  checked(::waitpid(std::exchange(id_, 0), &status, 0), "wait for a process");
  Ending ending{.output = std::move(output_.text)};
  if (WIFSIGNALED(status)) {
    ending.failure = failure(fmt::format("was killed by signal {}", WTERMSIG(status)));
  } else if (WEXITSTATUS(status) != 0) {
    ending.has_started = WEXITSTATUS(status) != cannot_start;
    ending.failure = failure(ending.has_started ? "failed" : "could not be started");
  }
  return ending;
}

std::string Process::finish(Duration timeout) {
  Ending ending = end(timeout);
  if (ending.failure) throw RunError{*ending.failure};
  return std::move(ending.output);
}

void Process::Stream::read_some() {
  std::array<char, 4096> chunk{};
  const ssize_t size =
      checked(::read(pipe.get(), chunk.data(), chunk.size()), "read a process's output");
  text.append(chunk.data(), static_cast<std::size_t>(size));
  if (is_shown) std::cerr << std::exchange(text, {});
  if (size == 0) pipe = {};
}

std::string Process::failure(std::string_view how) const {
  const std::string_view log =
      std::string_view{log_.text}.substr(0, log_.text.find_last_not_of('\n') + 1);
  return fmt::format("`{}` {}{}{}", name_, how, log.empty() ? "" : ":\n", log);
}

}  // namespace triode
