// A switch's port, with the rate, delay, loss and MTU that its config gives it.
#pragma once

#include "triode/node/config/port_config.hpp"
#include "triode/node/switch/aggregation_queue.hpp"

namespace triode {

// Sees each frame where it meets the switch's port: on the way in, one datagram at a time.
class FrameObserver : public Interface {
 public:
  // It may be called on a program's thread, and must not throw.
  virtual void observe(Port port, Direction direction, const Frame& frame) = 0;
  virtual void observe_link(Port port, bool is_up) = 0;
  // A control request that has changed the switch.
  virtual void observe_change(std::string_view request) = 0;
  // Called before the frames that it has seen are sent.
  virtual void flush() = 0;
};

// What lies between a switch's port and its device: links that limit, delay and lose frames, and a
// place to observe them. The device delivers to it, and the switch sends to it.
class EmulatedPort final : public PortDevice, public LiveIngress {
 public:
  struct Context {
    Clock& clock;
    FramePool& frames;
    Switch& core;
    AggregationQueue* queue = nullptr;
    FrameObserver* observer = nullptr;
    std::uint64_t seed = 1;
    bool marks_ecn = true;
  };

  EmulatedPort(const Context& context, Port port, PortConfig config, std::string source);

  // The device must be there for as long as the clock runs.
  void plug(PortDevice& device) {
    device_ = &device;
    is_unlimited_ = !config_.mtu && !device.may_have_mtu();
  }

  // These two are for a switch that is running. The counts outlast the device. A port that is
  // plugged in again is down until its device says otherwise.
  void unplug();
  void replug(PortDevice& device, const PortConfig& config, std::string source);
  [[nodiscard]] bool is_plugged() const { return device_ != nullptr; }

  // While the port is down, frames are dropped both ways, with those that were on its links.
  void reconfigure(const PortConfig& config);
  [[nodiscard]] const PortConfig& config() const { return config_; }
  [[nodiscard]] bool is_up() const { return config_.is_up && is_device_up_; }

  Refused send(Frame frame) override;
  [[nodiscard]] bool takes_merged(std::size_t packet_size) const override;
  Refused send_merged(Segments datagrams) override;
  void flush() override;
  [[nodiscard]] std::optional<std::size_t> mtu() const override;
  [[nodiscard]] ByteSize queue_depth() const override {
    return outbound_ ? outbound_->backlog() : ByteSize{};
  }
  [[nodiscard]] std::string_view io() const override { return is_plugged() ? device_->io() : ""; }

  void receive(Port port, Frame frame) override;
  void receive_merged(Port port, Segments datagrams) override;
  void refuse(Port port, DropReason reason) override { core_.ingress().refuse(port, reason); }
  void end_batch() override;
  std::size_t datagram_size_in(const Frame& frame) override;
  void change_link(bool is_up) override;
  // Delivers a frame without the inbound link, which a recorded frame has crossed already.
  void arrive(Frame&& frame);

  // Drops the frames that are still on their way.
  void cut_links(DropReason reason);

  // A frame that the program is being asked to cut, and that no observer has seen yet; or null.
  [[nodiscard]] const Frame* frame_being_cut() const { return being_cut_.get(); }

  // When the last frame that is on its way will have arrived.
  [[nodiscard]] std::optional<Time> last_arrival(Direction direction) const;
  [[nodiscard]] const std::optional<Link>& link(Direction direction) const {
    return direction == Direction::in ? inbound_ : outbound_;
  }
  [[nodiscard]] const std::string& source() const { return source_; }
  // The device's counters, with this port's own drops added.
  [[nodiscard]] DeviceCounters totals() const;
  [[nodiscard]] std::uint64_t bytes(Direction direction) const {
    return direction == Direction::in ? bytes_in_ : bytes_out_;
  }

 private:
  void lay_link(Direction direction);
  void report_link();
  [[nodiscard]] std::vector<Frame> datagrams_in(const Frame& frame);
  [[nodiscard]] std::vector<Frame> tcp_segments_in(const Frame& frame) const;
  Refused send_whole(Frame&& frame);
  Refused send_what_fits(Frame&& frame);
  Refused count(Refused refusal);
  Refused hand_to_device(Frame&& frame);
  void hand_to_switch(Frame&& frame);

  Clock& clock_;
  Switch& core_;
  FramePool& frames_;
  AggregationQueue* queue_;
  FrameObserver* observer_;
  Port port_;
  std::string source_;
  std::uint64_t seed_;
  bool marks_ecn_;
  PortConfig config_;
  bool is_device_up_ = true;
  PortDevice* device_ = nullptr;
  std::uint64_t bytes_in_ = 0;
  std::uint64_t bytes_out_ = 0;
  bool is_unlimited_ = false;
  CurrentWork<const Frame*> being_cut_;
  std::optional<Link> inbound_;
  std::optional<Link> outbound_;
};

}  // namespace triode
