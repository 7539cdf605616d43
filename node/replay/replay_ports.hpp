// The ports of a switch in a replay. What leaves by them goes to a sink.
#pragma once

#include "triode/node/switch/switch_requests.hpp"
#include "triode/pcap_io/live/offload.hpp"

namespace triode {

using FrameSink = std::function<void(Port, const Frame&)>;

class ReplayPort final : public PortDevice {
 public:
  // Given a recorded port's MTU, it refuses the same frames as that port did.
  ReplayPort(Port port, std::optional<std::size_t> mtu, const FrameSink& sink)
      : port_{port}, mtu_{mtu}, sink_{sink} {}

  Refused send(Frame frame) override {
    if (!is_up) return refuse("link_down");
    if (mtu_ && !plan_offload(frame, *mtu_)) return refuse("too_big");
    if (sink_) pending_.push_back(std::move(frame));
    ++tally().frames_out;
    return std::nullopt;
  }

  // Frames are written here and not on the program's thread, so that a full disk is not blamed on
  // the program.
  void flush() override {
    for (const Frame& frame : pending_) sink_(port_, frame);
    pending_.clear();
  }

  [[nodiscard]] std::optional<std::size_t> mtu() const override { return mtu_; }

  bool is_up = true;

 private:
  DropReason refuse(DropReason reason) {
    tally().dropped_out.add(reason);
    return reason;
  }

  Port port_;
  std::optional<std::size_t> mtu_;
  const FrameSink& sink_;
  std::vector<Frame> pending_;
};

class ReplayPorts final : public PortProvider {
 public:
  explicit ReplayPorts(const FrameSink& sink) : sink_{sink} {}

  void serve(SwitchNode& node) { node_ = &node; }
  ReplayPort& make(Port port, std::optional<std::size_t> mtu) {
    return devices_.try_emplace(port, port, mtu, sink_).first->second;
  }
  ReplayPort* find(Port port) { return devices_.contains(port) ? &devices_.at(port) : nullptr; }

  // The recording says when its link came up.
  AddedPort add(AddPort& request) override {
    node_->add_port(request.port, request.source, [&](EmulatedPort& /*emulated*/) -> PortDevice& {
      ReplayPort& device = make(request.port, request.mtu);
      device.is_up = false;
      return device;
    });
    return {.port = request.port};
  }

  void remove(Port port) override {
    node_->remove_port(port);
    devices_.erase(port);
  }

 private:
  const FrameSink& sink_;
  SwitchNode* node_ = nullptr;
  std::map<Port, ReplayPort> devices_;
};

}  // namespace triode
