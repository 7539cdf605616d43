// Sends a window of images to a `lightning` switch, and retransmits unanswered requests. The caller
// supplies the clock and the link, so the same code runs live and in virtual time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "triode/emu_core/time/clock.hpp"
#include "triode/photonics/files/arrays.hpp"
#include "triode/photonics/lightning/wire.hpp"

namespace triode::photonics {

struct ClientSettings {
  std::string model;
  std::size_t window = 1;                        // requests that may be unanswered
  Duration deadline = std::chrono::seconds{10};  // for the next answer
};

class InferenceClient : Pinned {
 public:
  struct Hooks {
    std::function<void(Bytes datagram)> send;
    // Once for each image, in any order. The latency counts from its first request.
    std::function<void(std::size_t image, const Answer& answer, Duration latency)> on_answer;
    std::function<void()> on_end;
  };

  struct Failure {
    std::string cause;
    bool is_rejection;  // the request was at fault; otherwise it timed out
  };

  // It starts when the clock runs. The images must outlive it.
  InferenceClient(Clock& clock, const Images& images, ClientSettings settings, Hooks hooks);

  void receive(Bytes datagram);

  [[nodiscard]] bool has_ended() const { return !resend_.is_set(); }
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
  [[nodiscard]] std::uint64_t resent() const { return resent_; }

 private:
  void fill_window();
  void resend();
  void send(std::size_t image) const;
  void note_progress();
  void end(std::optional<Failure> failure);

  Clock& clock_;
  const Images& images_;
  ClientSettings settings_;
  Hooks hooks_;
  std::size_t next_image_ = 0;
  std::map<std::size_t, Time> unanswered_;  // each with the time of its first request
  Time give_up_at_;
  std::string last_rejection_;
  std::uint64_t resent_ = 0;
  std::optional<Failure> failure_;
  Alarm fill_{clock_, [this] { fill_window(); }};
  Alarm resend_{clock_, [this] { resend(); }};
};

}  // namespace triode::photonics
