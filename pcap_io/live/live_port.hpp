// A switch port on a Linux interface.
#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include "triode/pcap_io/live/port_input.hpp"
#include "triode/pcap_io/live/port_output.hpp"
#include "triode/pcap_io/live/raw_receiver.hpp"
#include "triode/platform/system/event_loop.hpp"

namespace triode {

// What a switch's live ports share.
struct LiveContext {
  EventLoop& loop;
  FramePool& frames;
  std::optional<Io> io;  // if empty, each port uses its interface's preferred_io()
  std::size_t port_count;
  InterfaceProbe probe;
  ReceiveBatch batch{frames};
};

// It tracks the interface's MTU, carrier and offloads, and reopens it if it is deleted and made
// again. Opening and closing an interface block in the kernel, so each runs on an OS thread of its
// own.
class LivePort final : public PortDevice {
 public:
  // Begins to open the interface. If that is absent or down, the port waits for it.
  LivePort(LiveContext& context, LiveIngress& ingress, Port port, std::string interface);

  // Waits until the interface is open, if it was there. Throws a RunError.
  void finish_opening();
  // Closes the interface in the background. The destructor waits for that to end.
  void begin_closing();
  // In place of finish_opening(), for a switch that is running: the link is down until it is open.
  // Returns whether it is being opened.
  bool open_in_background();
  // Closes it for good, and then lets go of `held`. Once is_closed(), the destructor will not wait.
  void retire(std::shared_ptr<void> held);
  [[nodiscard]] bool is_closed() const;

  // Reads the interface's state again, reopens it if need be, and tells the switch of any change in
  // the link.
  void follow_interface();
  // The same after a netlink event, which is ignored if it is about another interface.
  void on_link_event(const InterfaceState& event);

  Refused send(Frame frame) override;
  [[nodiscard]] bool takes_merged(std::size_t packet_size) const override;
  Refused send_merged(Segments datagrams) override;
  void flush() override;
  [[nodiscard]] std::optional<std::size_t> mtu() const override;
  [[nodiscard]] std::string_view io() const override;
  [[nodiscard]] bool needs_packet_socket() const {
    return interface_.offloads().preferred_io() == Io::raw;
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
  bool poll_opening();
  void receive_batch();
  void set_link_state(LinkState state);

  LiveContext& context_;
  LiveIngress& ingress_;
  PortInterface interface_;
  LinkState link_state_ = LinkState::up;
  std::optional<Io> io_;  // once it has been open
  std::unique_ptr<Connection> connection_;
  std::optional<DescriptorWatch> watch_;
  std::future<std::unique_ptr<Connection>> opening_;
  std::future<void> closing_;
  Alarm follow_again_;
  Alarm retry_;
};

}  // namespace triode
