// An app that sends a window of images to a `lightning` switch, and retransmits unanswered
// requests.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "triode/host/app.hpp"
#include "triode/photonics/files/arrays.hpp"
#include "triode/photonics/lightning/wire.hpp"

namespace triode::photonics {

struct ClientSettings {
  std::string model;
  std::size_t window = 1;                        // requests that may be unanswered
  Duration deadline = std::chrono::seconds{10};  // for the next answer
};

// Once for each image, in any order. The latency counts from its first request.
using AnswerHandler =
    std::function<void(std::size_t image, const Answer& answer, Duration latency)>;

struct ClientOutcome {
  struct Failure {
    std::string cause;
    bool is_rejection;  // the request was at fault; otherwise it timed out
  };

  std::uint64_t resent = 0;
  std::optional<Failure> failure;
};

class InferenceClient final : public App {
 public:
  // The images and the outcome must outlive it.
  InferenceClient(UdpAddress server, const ImageSet& images, ClientSettings settings,
                  AnswerHandler on_answer, ClientOutcome& outcome);

  void on_start(Host& host) override { note_progress(host); }
  void on_datagram(Host& host, const ReceivedDatagram& datagram) override;
  void on_timer(Host& host, TimerId timer) override;

 private:
  void resend(Host& host);
  void send(Host& host, std::size_t image) const;
  void note_progress(Host& host);

  UdpAddress server_;
  const ImageSet& images_;
  ClientSettings settings_;
  AnswerHandler on_answer_;
  ClientOutcome& outcome_;
  std::size_t next_image_ = 0;
  std::map<std::size_t, Time> unanswered_;  // each with the time of its first request
  Time give_up_at_;
  std::string last_rejection_;
};

}  // namespace triode::photonics
