// A live switch's port that plays a capture in real time: `-i 3@replay:trace.pcap,speed=2,loop`.
#pragma once

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/time/clock.hpp"
#include "triode/pcap_io/files/capture_reader.hpp"

namespace triode {

struct Playback {
  static constexpr std::string_view prefix = "replay:";

  // Takes what follows the prefix. Throws an InputError.
  static Playback parse(std::string_view text);

  std::string path;
  double speed = 1;
  std::optional<BitRate> rate;              // in place of the capture's own pace
  std::optional<std::uint64_t> passes = 1;  // none for ever
};

// Each frame's time counts from the start, so one that is late does not delay the next. Frames that
// the switch sends to it are counted and discarded.
class CapturePort final : public PortDevice {
 public:
  // Throws an InputError.
  CapturePort(Clock& clock, FramePool& frames, LiveIngress& ingress, Port port, Playback playback);

  void start();
  Refused send(Frame /*frame*/) override {
    ++tally().frames_out;
    return std::nullopt;
  }

 private:
  using Seconds = std::chrono::duration<double>;

  void begin_pass();
  void play_due_frames();
  void advance();
  [[nodiscard]] Time due() const;

  Clock& clock_;
  FramePool& frames_;
  LiveIngress& ingress_;
  Port port_;
  Playback playback_;
  std::unique_ptr<CaptureReader> reader_;
  const CapturedFrame* next_ = nullptr;
  Time origin_;
  Time first_stamp_;
  Seconds earlier_passes_{};  // in the capture's time
  Duration in_pass_{};        // up to the next frame
  std::uint64_t frames_in_pass_ = 0;
  std::uint64_t passes_ = 0;
  std::uint64_t wire_bytes_ = 0;
  Alarm alarm_{clock_, [this] { play_due_frames(); }};
};

}  // namespace triode
