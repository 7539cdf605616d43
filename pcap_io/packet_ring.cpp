#include "triode/pcap_io/packet_ring.hpp"

#include <fmt/core.h>
#include <linux/if_packet.h>
#include <pcap/pcap.h>
#include <sys/socket.h>

#include <exception>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {
namespace {

// With offloads on, each frame takes 64 KiB of the ring; the default size would hold only 32.
constexpr int ring_bytes = 32 << 20;

struct Delivery {
  pcap* handle;
  const PacketRing::Receiver& receiver;
  std::exception_ptr failure;
};

// An exception must not unwind through libpcap.
void deliver(std::uint8_t* context, const pcap_pkthdr* header, const std::uint8_t* bytes) {
  auto& delivery = *reinterpret_cast<Delivery*>(context);
  try {
    delivery.receiver({bytes, header->caplen}, header->caplen == header->len);
  } catch (...) {
    delivery.failure = std::current_exception();
    pcap_breakloop(delivery.handle);
  }
}

}  // namespace

PacketRing::PacketRing(const std::string& interface) {
  std::array<char, PCAP_ERRBUF_SIZE> problem{};
  const auto failure = [&](const char* cause) {
    return RunError{fmt::format("cannot open interface '{}': {}", interface, cause)};
  };
  handle_.reset(pcap_create(interface.c_str(), problem.data()));
  if (!handle_) throw failure(problem.data());

  pcap* handle = handle_.get();
  pcap_set_snaplen(handle, max_frame_size);
  pcap_set_promisc(handle, 1);
  pcap_set_immediate_mode(handle, 1);  // otherwise the kernel holds frames back, to batch them
  pcap_set_buffer_size(handle, ring_bytes);
  if (pcap_activate(handle) < 0 || pcap_setdirection(handle, PCAP_D_IN) < 0) {
    throw failure(pcap_geterr(handle));
  }
  if (pcap_setnonblock(handle, 1, problem.data()) < 0) throw failure(problem.data());

  // libpcap discards outgoing frames only after the kernel has copied them into the ring.
  const int on = 1;
  ::setsockopt(descriptor(), SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof on);
}

int PacketRing::descriptor() const { return pcap_get_selectable_fd(handle_.get()); }

bool PacketRing::receive(std::size_t most, const Receiver& receiver) {
  Delivery delivery{.handle = handle_.get(), .receiver = receiver};
  const int status = pcap_dispatch(handle_.get(), static_cast<int>(most), deliver,
                                   reinterpret_cast<std::uint8_t*>(&delivery));
  if (delivery.failure) std::rethrow_exception(delivery.failure);
  return status >= 0;
}

std::uint64_t PacketRing::take_kernel_drops() {
  pcap_stat totals{};
  if (pcap_stats(handle_.get(), &totals) < 0) return 0;
  return totals.ps_drop - std::exchange(drops_reported_, totals.ps_drop);
}

}  // namespace triode
