// The least that an all-reduce through a switch in user space can cost. It moves Triode's datagrams
// with the same kernel calls and vector code, but has no protocol: no joining, no checks, no loss
// recovery, no congestion control, and no work for each datagram beyond its values.
//
//   bare_all_reduce switch MTU INTERFACE...
//   bare_all_reduce worker MTU RANK RANKS SWITCH_ADDRESS     prints the milliseconds for 100 MB
#include <fmt/format.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <netinet/udp.h>
#include <poll.h>

#include <span>
#include <vector>

#include "triode/aggregation/wire/message.hpp"
#include "triode/emu_core/memory/vector_math.hpp"
#include "triode/emu_core/net/copy_bytes.hpp"
#include "triode/emu_core/net/segments.hpp"
#include "triode/pcap_io/live/interface.hpp"
#include "triode/pcap_io/live/virtio_header.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

constexpr std::size_t window = 8;  // bursts, which are as many bytes as a default job's window
constexpr ByteSize buffer_size = mebibytes(16);
constexpr Field<std::uint32_t> burst_number{0};

// The datagrams of one merged send.
struct Layout {
  explicit Layout(std::size_t mtu) : block{max_block(mtu)} {}

  [[nodiscard]] MutableBytes values_in(MutableBytes bytes, std::size_t index) const {
    return bytes.subspan((index * datagram) + header_size, block * bytes_per_value);
  }

  std::size_t block;
  std::size_t datagram = datagram_size(Format::full, block);
  std::size_t blocks = segments_in_one_send(datagram);
  std::size_t burst = blocks * datagram;
};

class BareSwitch {
 public:
  BareSwitch(const Layout& layout, std::span<char*> interfaces) : layout_{layout} {
    for (const char* interface : interfaces) {
      ports_.push_back({.socket = attach(interface)});
      polled_.push_back({.fd = ports_.back().socket.get(), .events = POLLIN});
    }
  }

  [[noreturn]] void run() {
    std::vector<std::uint8_t> frame(outer_size + layout_.burst);
    log_note("ready");
    for (;;) {
      checked(::poll(polled_.data(), polled_.size(), -1), "wait for a frame");
      for (std::size_t port = 0; port < ports_.size(); ++port) {
        while (polled_[port].revents != 0 &&
               std::cmp_equal(::recv(polled_[port].fd, frame.data(), frame.size(), MSG_DONTWAIT),
                              frame.size()))
          add(ports_[port], frame);
      }
    }
  }

 private:
  static constexpr std::size_t ethernet = sizeof(VirtioHeader);
  static constexpr std::size_t ip = ethernet + EthernetView::untagged_size;
  static constexpr std::size_t udp = ip + Ipv4View::min_size;
  static constexpr std::size_t outer_size = udp + UdpView::size;

  struct BarePort {
    Descriptor socket;
    std::array<std::uint8_t, outer_size> reply_headers{};
  };
  struct Sums {
    std::vector<std::uint8_t> burst;
    std::size_t terms = 0;
  };

  static Descriptor attach(const std::string& interface) {
    const auto state = InterfaceProbe{}.state_of(interface);
    if (!state) throw InputError{"there is no interface " + interface};
    Descriptor socket = open_packet_socket();
    checked(set_option(socket, SOL_PACKET, PACKET_VNET_HDR, 1), "use virtio headers");
    grow_receive_buffer(socket, buffer_size);
    grow_send_buffer(socket, buffer_size);
    const sockaddr_ll address{.sll_family = AF_PACKET,
                              .sll_protocol = network_order(std::uint16_t{ETH_P_IP}),
                              .sll_ifindex = state->index};
    checked(::bind(socket.get(), as_sockaddr(address), sizeof address), "bind to the interface");
    return socket;
  }

  // Swapping the addresses leaves the checksums as they are.
  static void turn_round(MutableBytes headers) {
    for (const auto& [first, size] : {std::pair{ethernet, sizeof(MacAddress)},
                                      {ip + Ipv4View::source_field.offset, sizeof(Ipv4Address)},
                                      {udp, sizeof(std::uint16_t)}}) {
      std::ranges::swap_ranges(headers.subspan(first, size), headers.subspan(first + size, size));
    }
  }

  void add(BarePort& sender, MutableBytes frame) {
    copy_bytes(sender.reply_headers, frame.first(outer_size));
    turn_round(sender.reply_headers);
    const MutableBytes burst = frame.subspan(outer_size);
    Sums& sums = sums_.at(burst_number.get(burst) % window);
    if (sums.terms++ == 0) {
      sums.burst.assign(burst.begin(), burst.end());
    } else {
      for (std::size_t i = 0; i < layout_.blocks; ++i)
        add_floats_in_network_order(layout_.values_in(sums.burst, i), layout_.values_in(burst, i));
    }
    if (sums.terms < ports_.size()) return;
    sums.terms = 0;
    for (const BarePort& port : ports_) {
      std::array pieces{as_iovec(port.reply_headers), as_iovec(sums.burst)};
      const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
      if (::sendmsg(port.socket.get(), &message, 0) < 0) throw_system_error("send a result");
    }
  }

  Layout layout_;
  std::vector<BarePort> ports_;
  std::vector<pollfd> polled_;
  std::array<Sums, window> sums_;
};

class BareWorker {
 public:
  BareWorker(const Layout& layout, Ipv4Address root) : layout_{layout} {
    checked(set_option(socket_, SOL_UDP, UDP_GRO, 1), "receive merged datagrams");
    checked(set_option(socket_, SOL_UDP, UDP_SEGMENT, static_cast<int>(layout.datagram)),
            "send merged datagrams");
    grow_receive_buffer(socket_, buffer_size);
    grow_send_buffer(socket_, buffer_size);
    const sockaddr_in address = socket_address(root, default_udp_port);
    checked(::connect(socket_.get(), as_sockaddr(address), sizeof address), "reach the switch");
  }

  // The tensor is a whole number of bursts.
  void all_reduce(std::span<float> tensor) {
    const std::size_t bursts = tensor.size() / (layout_.blocks * layout_.block);
    const auto block_of = [&](std::size_t burst, std::size_t index) {
      return bytes_of(
          tensor.subspan(((burst * layout_.blocks) + index) * layout_.block, layout_.block));
    };
    for (std::size_t sent = 0, summed = 0; summed < bursts;) {
      for (; sent < std::min(bursts, summed + window); ++sent) {
        for (std::size_t i = 0; i < layout_.blocks; ++i)
          copy_swapping_words(layout_.values_in(burst_, i), block_of(sent, i));
        burst_number.set(burst_, static_cast<std::uint32_t>(sent));
        if (::send(socket_.get(), burst_.data(), burst_.size(), 0) < 0) throw_system_error("send");
      }
      pollfd result{.fd = socket_.get(), .events = POLLIN};
      if (::poll(&result, 1, patience_ms) <= 0) throw RunError{"a burst was lost"};
      for (; summed < sent && ::recv(socket_.get(), burst_.data(), burst_.size(), 0) > 0;
           ++summed) {
        for (std::size_t i = 0; i < layout_.blocks; ++i)
          copy_swapping_words(block_of(summed, i), layout_.values_in(burst_, i));
      }
    }
  }

 private:
  static constexpr int patience_ms = 30'000;

  Layout layout_;
  Descriptor socket_ = open_udp_socket();
  std::vector<std::uint8_t> burst_ = std::vector<std::uint8_t>(layout_.burst);
};

double milliseconds_each(const Layout& layout, std::size_t rank, std::size_t ranks,
                         Ipv4Address root) {
  constexpr std::size_t values = 25'000'000;
  constexpr int repeats = 5;
  const std::size_t in_a_burst = layout.blocks * layout.block;
  std::vector<float> tensor(((values / in_a_burst) + 1) * in_a_burst, rank == 0 ? 1.0F : 0.0F);
  BareWorker worker{layout, root};
  worker.all_reduce(tensor);  // the ranks meet
  float expected = 1;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i, expected *= static_cast<float>(ranks))
    worker.all_reduce(tensor);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  if (std::cmp_not_equal(std::ranges::count(tensor, expected), tensor.size()))
    throw RunError{"a sum is wrong"};
  return taken.count() / repeats;
}

}  // namespace
}  // namespace triode

int main(int count, char** arguments) {
  try {
    const std::span words{arguments, static_cast<std::size_t>(count)};
    const bool is_switch = words.size() > 3 && words[1] == std::string_view{"switch"};
    if (!is_switch && words.size() != 6)
      throw triode::InputError{"give switch MTU INTERFACE..., or worker MTU RANK RANKS ADDRESS"};
    const triode::Layout layout{std::stoul(words[2])};
    if (is_switch) triode::BareSwitch{layout, words.subspan(3)}.run();
    fmt::print("{}\n", triode::milliseconds_each(layout, std::stoul(words[3]), std::stoul(words[4]),
                                                 triode::Ipv4Address::parse(words[5])));
    return 0;
  } catch (const std::exception& error) {
    triode::log_note(std::string{"error: "} + error.what());
    return 1;
  }
}
