#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "triode/emu_core/pinned.hpp"
#include "triode/emu_core/time/units.hpp"
#include "triode/tools/lab/namespaces.hpp"

namespace triode {

class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal) : std::runtime_error{"interrupted"}, signal_{signal} {}
  [[nodiscard]] int signal() const { return signal_; }

 private:
  int signal_;
};

// While it lives, SIGINT, SIGTERM and SIGHUP do not end this process. They make the next wait for
// a Process throw Interrupted, so that destructors clear everything away first.
class Interruptions : Pinned {
 public:
  Interruptions();
  ~Interruptions();

  [[nodiscard]] const Descriptor& descriptor() const { return signals_; }
  void throw_if_any() const;

 private:
  sigset_t earlier_mask_{};
  Descriptor signals_;
};

struct Command {
  std::vector<std::string> arguments;  // the first names the program
  const NetworkNamespace* inside = nullptr;
  const Descriptor* passes_on = nullptr;
  const Descriptor* input = nullptr;
};

struct Pipe {
  Pipe();

  Descriptor read_end;
  Descriptor write_end;
};

// Text that a child can read as a file, if it is passed on, and that is never on a disk.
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
  };

  Process(const Command& command, const Interruptions& interruptions);
  ~Process();

  // Collects the output of them all until `done` or the deadline, and returns whether it is done.
  static bool attend(std::span<Process* const> processes, const Interruptions& interruptions,
                     const std::function<bool()>& done, Deadline deadline = Deadline::max());

  [[nodiscard]] bool has_logged(std::string_view text) const {
    return log_.text.find(text) != std::string::npos;
  }
  [[nodiscard]] bool has_ended() const { return !output_.pipe.is_open() && !log_.pipe.is_open(); }

  // Waits for text on its standard error.
  void await_log(std::string_view text, Duration patience);
  void send_signal(int signal) const;
  // Waits for it to end. Call one of these, once.
  Ending end(Duration patience);
  // This one returns its standard output. Failure is a RunError.
  std::string finish(Duration patience);

 private:
  struct Stream {
    Descriptor pipe;
    std::string text;

    void read_some();
  };

  void wait_until(const std::function<bool()>& done, Duration patience);
  [[nodiscard]] std::string failure(std::string_view how) const;

  const Interruptions& interruptions_;
  std::string name_;
  pid_t id_ = 0;
  Stream output_;
  Stream log_;
};

}  // namespace triode
