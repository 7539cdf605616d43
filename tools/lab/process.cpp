#include "triode/tools/lab/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

constexpr int cannot_start = 127;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
    read_end = Descriptor{ends[0]};
    write_end = Descriptor{ends[1]};
  }

  Descriptor read_end;
  Descriptor write_end;
};

// Runs between fork and exec, so it makes only system calls.
[[noreturn]] void become(const Command& command, char* const* arguments, pid_t parent,
                         const Pipe& output, const Pipe& log) {
  sigset_t none{};
  sigemptyset(&none);
  // In a process group of its own, Ctrl-C reaches only the parent, which then ends it in order.
  const bool is_ready =
      ::setpgid(0, 0) == 0 && ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent &&
      ::pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0 &&
      ::setns(command.inside.descriptor().get(), CLONE_NEWNET) == 0 &&
      ::dup2(output.write_end.get(), STDOUT_FILENO) >= 0 &&
      ::dup2(log.write_end.get(), STDERR_FILENO) >= 0 &&
      (command.passes_on == nullptr || ::fcntl(command.passes_on->get(), F_SETFD, 0) == 0);
  if (is_ready) ::execv(*arguments, arguments);
  ::_exit(cannot_start);
}

}  // namespace

Interruptions::Interruptions() {
  sigset_t wanted{};
  sigemptyset(&wanted);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&wanted, signal);
  signals_ =
      Descriptor{checked(::signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals")};
  ::pthread_sigmask(SIG_BLOCK, &wanted, &earlier_mask_);
}

Interruptions::~Interruptions() { ::pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr); }

void Interruptions::throw_if_any() const {
  signalfd_siginfo signal{};
  if (::read(signals_.get(), &signal, sizeof signal) > 0)
    throw Interrupted{static_cast<int>(signal.ssi_signo)};
}

Process::Process(const Command& command, const Interruptions& interruptions)
    : interruptions_{interruptions}, name_{fmt::format("{}", fmt::join(command.arguments, " "))} {
  std::vector<std::string> words = command.arguments;
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  Pipe output;
  Pipe log;
  const pid_t parent = ::getpid();
  id_ = checked(::fork(), "start a process");
  if (id_ == 0) become(command, arguments.data(), parent, output, log);
  output_.pipe = std::move(output.read_end);
  log_.pipe = std::move(log.read_end);
}

Process::~Process() {
  if (id_ == 0) return;
  ::kill(id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

void Process::await_log(std::string_view text, Duration patience) {
  const auto has_come = [&] { return log_.text.find(text) != std::string::npos; };
  collect(has_come, patience);
  if (!has_come()) fail("ended early");
}

void Process::terminate() const {
  if (id_ != 0) ::kill(id_, SIGTERM);
}

std::string Process::finish(Duration patience) {
  collect([] { return false; }, patience);
  int status = 0;
  checked(::waitpid(std::exchange(id_, 0), &status, 0), "wait for a process");
  if (WIFSIGNALED(status)) fail(fmt::format("was killed by signal {}", WTERMSIG(status)));
  if (WEXITSTATUS(status) == cannot_start) fail("could not be started");
  if (WEXITSTATUS(status) != 0) fail("failed");
  return std::move(output_.text);
}

void Process::collect(const std::function<bool()>& done, Duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!done() && (output_.pipe.is_open() || log_.pipe.is_open())) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) fail(fmt::format("took more than {}", to_string(patience)));
    const auto watch = [](const Descriptor& descriptor) {
      return pollfd{.fd = descriptor.get(), .events = POLLIN};
    };
    std::array watched{watch(output_.pipe), watch(log_.pipe), watch(interruptions_.descriptor())};
    if (::poll(watched.data(), watched.size(), static_cast<int>(left.count())) < 0 &&
        errno != EINTR) {
      throw_system_error("wait for a process");
    }
    interruptions_.throw_if_any();
    if (watched[0].revents != 0) output_.read_some();
    if (watched[1].revents != 0) log_.read_some();
  }
}

void Process::Stream::read_some() {
  std::array<char, 4096> chunk{};
  const ssize_t size =
      checked(::read(pipe.get(), chunk.data(), chunk.size()), "read a process's output");
  text.append(chunk.data(), static_cast<std::size_t>(size));
  if (size == 0) pipe = {};
}

void Process::fail(std::string_view how) const {
  const std::string_view log =
      std::string_view{log_.text}.substr(0, log_.text.find_last_not_of('\n') + 1);
  throw RunError{fmt::format("`{}` {}{}{}", name_, how, log.empty() ? "" : ":\n", log)};
}

}  // namespace triode
