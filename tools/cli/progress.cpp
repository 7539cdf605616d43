#include "triode/tools/cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <iostream>

namespace triode {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

Progress::Progress()
    : is_on_terminal_{::isatty(STDERR_FILENO) != 0},
      next_{steady_clock::now() + (is_on_terminal_ ? 500ms : 2s)} {}

Progress::~Progress() {
  if (has_drawn_) std::cerr << "\x1b[K";
}

void Progress::show(std::optional<double> share, const std::string& done) {
  const auto now = steady_clock::now();
  if (now < next_) return;
  next_ = now + (is_on_terminal_ ? 100ms : 5s);
  const std::string text = share ? fmt::format("{:.0f}%, {}", 100 * *share, done) : done;
  if (!is_on_terminal_) {
    log_note(text);
    return;
  }
  constexpr int width = 30;
  const auto filled = static_cast<std::size_t>(std::lround(share.value_or(0) * width));
  const std::string bar = share ? fmt::format("[{:<{}}] ", std::string(filled, '#'), width) : "";
  std::cerr << fmt::format("{}{}\x1b[K\r", bar, text);
  has_drawn_ = true;
}

void Progress::show_frames(MergedCaptures::Progress progress) {
  show(progress.share, fmt::format("{} frames read", progress.frames));
}

}  // namespace triode
