#include "triode/tools/cli/crash_notice.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>

namespace triode {
namespace {

void announce(int signal) {
  constexpr std::string_view notice =
      "triode: error: the switch crashed while it had your program loaded. A bad pointer, a "
      "division by zero, or over 256 KiB of local variables will do that; to see where, run the "
      "same command after `gdb -ex run -ex bt --args`\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, notice.data(), notice.size());
  std::raise(signal);
}

}  // namespace

void announce_crashes() {
  // A thread that has overflowed its stack has no room for the handler.
  static std::array<char, 1U << 16U> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  ::sigaltstack(&stack, nullptr);

  struct sigaction once{};
  once.sa_handler = announce;
  once.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction earlier{};
    ::sigaction(signal, nullptr, &earlier);
    if (earlier.sa_handler == SIG_DFL)
      ::sigaction(signal, &once, nullptr);  // a sanitizer says more
  }
}

}  // namespace triode
