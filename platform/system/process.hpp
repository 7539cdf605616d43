// Starts child processes, collects their output, and waits for them with timeouts.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "triode/emu_core/time/units.hpp"
#include "triode/platform/system/namespaces.hpp"
#include "triode/platform/system/signal_guard.hpp"

namespace triode {

struct ProcessCommand {
  std::vector<std::string> arguments;  // the first names the program
  const NetworkNamespace* inside = nullptr;
  const Descriptor* passes_on = nullptr;
  const Descriptor* input = nullptr;
  bool shows_output = false;  // copy its output to our standard error, and do not collect it
};

struct Pipe {
  Pipe();

  Descriptor read_end;
  Descriptor write_end;
};

// Text in a memfd, never on disk. A child can read it at path(), if ProcessCommand::passes_on names
// its descriptor.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text);
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }
  [[nodiscard]] std::string path() const;

 private:
  Descriptor descriptor_;
};

// A child process, whose output is collected. It dies with this object, or with this process.
// Waits that run out of time are RunErrors.
class Process : Pinned {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  struct Ending {
    std::string output;
    std::optional<std::string> failure;  // how it failed, with its log
    bool has_started = true;
  };

  Process(const ProcessCommand& command, const SignalGuard& signals);
  ~Process();

  // Reads the output of all the processes until `done` holds or the deadline passes. Returns false
  // at the deadline.
  static bool collect_output(std::span<Process* const> processes, const SignalGuard& signals,
                             const std::function<bool()>& done,
                             Deadline deadline = Deadline::max());

  [[nodiscard]] bool has_logged(std::string_view text) const {
    return log_.text.find(text) != std::string::npos;
  }
  [[nodiscard]] bool has_ended() const { return !output_.pipe.is_open() && !log_.pipe.is_open(); }

  // Waits for text on its standard error.
  void await_log(std::string_view text, Duration timeout);
  void send_signal(int signal) const;
  // Waits for the process to end. Call either this or finish(), once.
  Ending end(Duration timeout);
  // Like end(), but returns the standard output, and throws a RunError if the process failed.
  std::string finish(Duration timeout);

 private:
  struct Stream {
    Descriptor pipe;
    std::string text;
    bool is_shown = false;

    void read_some();
  };

  void wait_until(const std::function<bool()>& done, Duration timeout);
  [[nodiscard]] std::string failure(std::string_view how) const;

  const SignalGuard& signals_;
  std::string name_;
  pid_t id_ = 0;
  Stream output_;
  Stream log_;
};

}  // namespace triode
