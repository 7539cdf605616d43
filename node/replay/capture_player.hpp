// Gives each captured frame to its port, and repeats what a recording notes beside its frames.
#pragma once

#include "triode/node/replay/conversation_splitter.hpp"
#include "triode/node/replay/replay.hpp"
#include "triode/node/replay/replay_clock.hpp"
#include "triode/node/replay/replay_ports.hpp"

namespace triode {

class CapturePlayer : Pinned {
 public:
  struct Stage {
    SwitchNode& node;
    ReplayPorts& devices;
    const RequestHandlers& handlers;
    ReplayClock& clock;
    FramePool& frames;
  };

  CapturePlayer(const ReplayOptions& options, const Stage& stage)
      : options_{options}, stage_{stage} {}

  // `index` is that of the frame's capture among the inputs.
  void play(std::size_t index, const CapturedFrame& captured);

  InputReport input;

 private:
  // Returns whether the frame is one that came in by a port.
  bool repeat_recorded(const CapturedFrame& captured);
  void repeat_change(const std::string& request);
  Port port_of(std::size_t index, const CapturedFrame& captured);
  Frame frame_of(const CapturedFrame& captured);
  EmulatedPort& port_at(Port port);

  const ReplayOptions& options_;
  Stage stage_;
  std::map<std::size_t, ConversationSplitter> splitters_;
  std::pair<std::optional<Port>, EmulatedPort*> last_port_;
  Time latest_;
  bool has_warned_of_change_ = false;
};

}  // namespace triode
