#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/time/event_loop.hpp"
#include "triode/pcap_io/live/interface.hpp"
#include "triode/pcap_io/live/packet_sender.hpp"
#include "triode/pcap_io/live/receiver.hpp"

namespace triode {

// How ports receive.
enum class Io : std::uint8_t { pcap, raw };

// What a switch's live ports share.
struct LiveContext {
  EventLoop& loop;
  FramePool& frames;
  Io io = Io::pcap;
  bool has_advised_raw = false;
};

// A port on a Linux interface. It follows the interface's MTU, and comes back unaided after the
// link goes down, or the interface is deleted and made again.
class LivePort final : public PortDevice {
 public:
  // If the interface is absent or down, the port waits for it. Throws a RunError.
  LivePort(LiveContext& context, Ingress& ingress, Port port, std::string interface);

  Refused send(Frame frame) override;
  void flush() override;
  [[nodiscard]] std::optional<std::size_t> mtu() const override { return mtu_; }

  // Brings the count of the kernel's drops up to date.
  void collect_kernel_drops();

 private:
  struct Connection {
    Connection(Io io, const std::string& interface, int interface_index);

    int index;
    std::unique_ptr<Receiver> receiver;
    PacketSender sender;
  };

  void receive_batch();
  void admit(const Receiver::Arrival& arrival);
  bool exceeds_mtu(std::size_t frame_size);
  void read_mtu();
  std::optional<VirtioHeader> plan(const Frame& frame);
  void explain_too_big(const Frame& frame);
  DropReason refuse(DropReason reason);

  void supervise();
  void follow_interface();
  void connect(std::unique_ptr<Connection> connection);
  void disconnect();

  LiveContext& context_;
  Ingress& ingress_;
  Port port_;
  std::string interface_;
  InterfaceProbe probe_;
  std::optional<std::size_t> mtu_;
  std::unique_ptr<Connection> connection_;
  std::optional<Watch> watch_;
  // Opening and closing take the kernel a good part of a second, so they get an OS thread.
  std::future<std::unique_ptr<Connection>> opening_;
  std::future<void> closing_;
  std::vector<Frame> arrived_;
  bool has_warned_of_mtu_ = false;
  BoundedQueue<PlannedFrame> queue_;
  Alarm supervision_;
  Alarm retry_;
};

}  // namespace triode
