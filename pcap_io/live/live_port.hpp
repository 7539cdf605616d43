#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include "triode/emu_core/time/event_loop.hpp"
#include "triode/pcap_io/live/port_input.hpp"
#include "triode/pcap_io/live/port_output.hpp"
#include "triode/pcap_io/live/raw_receiver.hpp"

namespace triode {

// What a switch's live ports share.
struct LiveContext {
  EventLoop& loop;
  FramePool& frames;
  std::optional<Io> io;  // with none, each port takes the right one for its interface
  std::size_t port_count;
  InterfaceProbe probe;
  ReceiveBatch batch{frames};
};

// A port on a Linux interface. It follows the interface's MTU, carrier and offloads, and comes back
// unaided after the interface is deleted and made again.
//
// Opening and closing an interface make the kernel wait, so each gets an OS thread.
class LivePort final : public PortDevice {
 public:
  // It begins to open the interface. If that is absent or down, the port waits for it.
  LivePort(LiveContext& context, LiveIngress& ingress, Port port, std::string interface);

  // Waits until the interface is open, if it was there. Throws a RunError.
  void finish_opening();
  // The destructor waits for it.
  void begin_closing();

  // These two tell the switch of any change in the link.
  void follow_interface();
  // The news may be of any interface.
  void hear(const InterfaceState& news);

  Refused send(Frame frame) override;
  void flush() override;
  [[nodiscard]] std::optional<std::size_t> mtu() const override;
  [[nodiscard]] std::string_view io() const override;
  [[nodiscard]] bool needs_packet_socket() const {
    return interface_.offloads().right_io() == Io::raw;
  }

  // Brings the count of the kernel's drops up to date.
  void collect_kernel_drops();

 private:
  enum class LinkState : std::uint8_t { up, no_carrier, down, gone };

  struct Connection {
    int interface_index;
    PortInput input;
    PortOutput output;
  };

  static LinkState link_state_of(const std::optional<InterfaceState>& state);

  [[nodiscard]] Io wanted_io() const;
  void begin_opening(const InterfaceState& state);
  // Returns false while the interface is being opened, or if that has failed.
  bool settle_opening();
  void receive_batch();
  void set_link_state(LinkState state);

  LiveContext& context_;
  LiveIngress& ingress_;
  PortInterface interface_;
  LinkState link_state_ = LinkState::up;
  std::optional<Io> io_;  // once it has been open
  std::unique_ptr<Connection> connection_;
  std::optional<Watch> watch_;
  std::future<std::unique_ptr<Connection>> opening_;
  std::future<void> closing_;
  Alarm follow_again_;
  Alarm retry_;
};

}  // namespace triode
