#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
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
  std::vector<std::string> arguments;  // the first is the program's path
  const NetworkNamespace& inside;
  const Descriptor* passes_on = nullptr;
};

// A child process, whose output is collected. It dies with this object, or with this process.
// Waits that run out of time are RunErrors.
class Process : Pinned {
 public:
  Process(const Command& command, const Interruptions& interruptions);
  ~Process();

  // Waits for text on its standard error.
  void await_log(std::string_view text, Duration patience);
  void terminate() const;
  // Waits for it to end, and returns its standard output. Failure is a RunError that quotes its
  // log.
  std::string finish(Duration patience);

 private:
  struct Stream {
    Descriptor pipe;
    std::string text;

    void read_some();
  };

  // Returns when `done`, or when the child has closed its output.
  void collect(const std::function<bool()>& done, Duration patience);
  [[noreturn]] void fail(std::string_view how) const;

  const Interruptions& interruptions_;
  std::string name_;
  pid_t id_ = 0;
  Stream output_;
  Stream log_;
};

}  // namespace triode
